#include "workspace.h"

#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <new>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#else
#define ASAN_POISON_MEMORY_REGION(start, bytes)
#define ASAN_UNPOISON_MEMORY_REGION(start, bytes)
#endif

namespace {

constexpr std::size_t CACHE_LINE = 64, PAGE = 4096, HUGE_PAGE = 2 << 20;

// Arrays that are walked together would fight over the same cache sets if they all began on a page.
std::size_t stagger() {
    static std::atomic<unsigned> count;
    return count++ * 11 * CACHE_LINE % PAGE;
}

}  // namespace

float* Workspace::take(Index floats) {
    if (next == blocks.size()) blocks.emplace_back();
    Block& block = blocks[next];
    if (block.capacity < floats) {
        const std::size_t bytes = floats * sizeof(float), skip = bytes > 4 * PAGE ? stagger() : 0;
        void* memory;
        if (posix_memalign(&memory, bytes > HUGE_PAGE ? HUGE_PAGE : CACHE_LINE, skip + bytes))
            throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
        if (bytes > HUGE_PAGE) madvise(memory, bytes, MADV_HUGEPAGE);
#endif
        ASAN_POISON_MEMORY_REGION(memory, skip);
        block.memory.reset(memory);
        block.floats = static_cast<float*>(memory) + skip / sizeof(float);
        block.capacity = floats;
    }
    ASAN_POISON_MEMORY_REGION(block.floats, block.capacity * sizeof(float));
    ASAN_UNPOISON_MEMORY_REGION(block.floats, floats * sizeof(float));
    ++next;
    return block.floats;
}

float* Workspace::take_zeros(Index floats) {
    float* block = take(floats);
    std::fill_n(block, floats, 0.0f);
    return block;
}
