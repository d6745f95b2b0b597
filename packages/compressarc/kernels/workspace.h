// Memory that is allocated once a task.
#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "vectors.h"

// Hands out memory from a few large mappings, and frees it all at the end. They are on huge pages where the
// system has them: a step walks more memory than a processor can keep the addresses of small pages for.
class Arena {
  public:
    Arena() = default;
    Arena(const Arena&) = delete;
    ~Arena();

    float* allocate(Index floats);

  private:
    std::vector<std::pair<void*, std::size_t>> mappings;
    char *next = nullptr, *end = nullptr;
};

// After a rewind, the n-th request gets the n-th block again. So a backward pass finds what its forward
// pass left by making the same requests in the same order.
class Workspace {
  public:
    explicit Workspace(Arena& arena) : arena(arena) {}

    float* take(Index floats);
    float* take_zeros(Index floats);
    void rewind() { next = 0; }

    // Hands back, when it ends, the blocks that were taken while it lived.
    class Scope {
      public:
        explicit Scope(Workspace& workspace) : workspace(workspace), mark(workspace.next) {}
        ~Scope() { workspace.next = mark; }

      private:
        Workspace& workspace;
        std::size_t mark;
    };

  private:
    struct Block {
        float* floats = nullptr;
        Index capacity = -1;
    };
    Arena& arena;
    std::vector<Block> blocks;
    std::size_t next = 0;
};
