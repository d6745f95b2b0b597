// Memory that is allocated once a task.
#pragma once

#include <array>
#include <mutex>
#include <vector>

#include "vectors.h"

// Hands out memory from a few large mappings, and frees it all at the end. They are on huge pages where the
// system has them: a step walks more memory than a processor can keep the addresses of small pages for.
class Arena {
  public:
    Arena() = default;
    Arena(const Arena&) = delete;
    ~Arena();

    void* allocate(std::size_t bytes);

  private:
    std::mutex mutex;
    std::vector<std::pair<void*, std::size_t>> mappings;
    char *next = nullptr, *end = nullptr;
};

// A few numbered blocks. One that is asked for again is the same memory, unless it has to grow.
class Blocks {
  public:
    explicit Blocks(Arena& arena) : arena(arena) {}

    template <class T>
    T* take(int number, Index count = 1) {
        return static_cast<T*>(take_bytes(number, count * sizeof(T)));
    }
    template <class T>
    T* take_zeros(int number, Index count = 1) {
        return static_cast<T*>(std::memset(take_bytes(number, count * sizeof(T)), 0, count * sizeof(T)));
    }
    // Of one that was taken before.
    template <class T>
    const T& read(int number) const {
        return *static_cast<const T*>(blocks[number].memory);
    }

  private:
    struct Block {
        void* memory = nullptr;
        std::size_t capacity = 0;
    };
    Arena& arena;
    std::array<Block, 8> blocks;

    void* take_bytes(int number, std::size_t bytes);
};
