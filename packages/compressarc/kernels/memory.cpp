#include "memory.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

namespace {

constexpr std::size_t CACHE_LINE = 64, HUGE_PAGE = 2 << 20, MAPPING = 32 << 20;

// Keeps arrays that are walked together out of each other's cache sets, and lets a sanitizer see an overrun.
constexpr std::size_t GAP = 3 * CACHE_LINE;

constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
    return (value + unit - 1) / unit * unit;
}

}  // namespace

Arena::~Arena() {
    for (const auto& [memory, bytes] : mappings) {
        ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
        munmap(memory, bytes);
    }
}

void* Arena::allocate(std::size_t wanted) {
    const std::lock_guard lock(mutex);
    const std::size_t bytes = GAP + round_up(wanted, CACHE_LINE);
    if (std::size_t(end - next) < bytes + GAP) {
        const std::size_t size =
            std::max(MAPPING, 4 * round_up(bytes, HUGE_PAGE));  // untouched pages are free
        mappings.reserve(mappings.size() + 1);
        void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory == MAP_FAILED) throw std::bad_alloc();
        mappings.emplace_back(memory, size);
#ifdef MADV_HUGEPAGE
        madvise(memory, size, MADV_HUGEPAGE);
#endif
        ASAN_POISON_MEMORY_REGION(memory, size);
        next = reinterpret_cast<char*>(round_up(reinterpret_cast<std::size_t>(memory), HUGE_PAGE));
        end = static_cast<char*>(memory) + size;
    }
    char* block = next + GAP;
    next += bytes;
    ASAN_UNPOISON_MEMORY_REGION(block, wanted);
    return block;
}

void* Blocks::take_bytes(int number, std::size_t bytes) {
    Block& block = blocks[number];
    if (!block.memory || block.capacity < bytes) block = {arena.allocate(bytes), bytes};
    ASAN_UNPOISON_MEMORY_REGION(block.memory, bytes);
    ASAN_POISON_MEMORY_REGION(static_cast<char*>(block.memory) + bytes, block.capacity - bytes);
    return block.memory;
}
