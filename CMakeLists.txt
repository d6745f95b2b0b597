cmake_minimum_required(VERSION 3.18)
project(arclab LANGUAGES NONE)

option(ARCLAB_SANITIZE "Build the kernels under AddressSanitizer and UndefinedBehaviorSanitizer" OFF)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER AND NOT WIN32)
  enable_language(CXX)
endif()
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang")
  message(WARNING "Found neither GCC nor Clang, so arclab will run on its slower torch back end.")
  return()
endif()

find_package(Threads REQUIRED)

file(GLOB sources CONFIGURE_DEPENDS packages/compressarc/kernels/*.cpp)
file(GLOB search_sources CONFIGURE_DEPENDS packages/program_search/kernels/*.cpp)

# With these checksums, arc_tasks/code.py notices a source that was edited after the build.
file(GLOB headers CONFIGURE_DEPENDS packages/*/kernels/*.h)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources} ${search_sources} ${headers})
foreach(source IN LISTS sources search_sources headers)
  file(SHA256 ${source} checksum)
  string(APPEND checksums "${checksum}\n")
endforeach()
file(WRITE ${CMAKE_BINARY_DIR}/kernels.sha256 ${checksums})
install(FILES ${CMAKE_BINARY_DIR}/kernels.sha256 DESTINATION compressarc/fused)
install(FILES ${CMAKE_BINARY_DIR}/kernels.sha256 DESTINATION program_search)

function(add_kernels name sources destination)
  add_library(${name} MODULE ${sources})
  set_target_properties(${name} PROPERTIES PREFIX "kernels_" SUFFIX ".so" CXX_VISIBILITY_PRESET hidden)
  target_compile_features(${name} PRIVATE cxx_std_17)
  target_compile_options(${name} PRIVATE -O3 -fno-math-errno -ffp-contract=fast -Wall -Wextra -Wno-psabi ${ARGN})
  target_link_libraries(${name} PRIVATE Threads::Threads)
  if(ARCLAB_SANITIZE)
    target_compile_options(${name} PRIVATE -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_link_options(${name} PRIVATE -fsanitize=address,undefined)
  endif()
  install(TARGETS ${name} DESTINATION ${destination})
endfunction()

# A library for each vector path, so that the linker can never mix their copies of an inline function.
function(add_vector_path name)
  add_kernels(${name} "${sources}" compressarc/fused ${ARGN})
  # GCC then orders the halves of a wide operation so that fewer registers spill.
  target_compile_options(${name} PRIVATE "$<$<CXX_COMPILER_ID:GNU>:-fschedule-insns;-fsched-pressure>")
endfunction()

add_vector_path(portable)
add_kernels(search "${search_sources}" program_search)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  target_compile_options(search PRIVATE -mpopcnt)
  add_vector_path(avx2 -mavx2 -mfma)
  add_vector_path(avx512 -mavx2 -mfma -mavx512f -mavx512vl)
endif()
