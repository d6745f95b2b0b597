// Memory that is allocated once a task.
#pragma once

#include <cstdlib>
#include <memory>
#include <vector>

#include "vectors.h"

// After a rewind, the n-th request gets the n-th block again. So a backward pass finds what its forward
// pass left by making the same requests in the same order.
class Workspace {
  public:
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
    struct Free {
        void operator()(void* memory) const { std::free(memory); }
    };
    struct Block {
        std::unique_ptr<void, Free> memory;
        float* floats = nullptr;
        Index capacity = -1;
    };
    std::vector<Block> blocks;
    std::size_t next = 0;
};
