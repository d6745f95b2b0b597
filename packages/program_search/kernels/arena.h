// Memory that is handed out in order, and given back all at once.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <vector>

// Marks the functions that native.py calls.
#define EXPORTED extern "C" __attribute__((visibility("default")))

class Arena {
  public:
    template <class T>
    T* take(size_t count) {
        const size_t bytes = (count * sizeof(T) + 15) / 16 * 16 + 16;
        while (block_ < blocks_.size() && used_ + bytes > blocks_[block_].size) ++block_, used_ = 0;
        if (block_ == blocks_.size()) {
            const size_t size = std::max(bytes, kLeastBlock << std::min<size_t>(block_, 7));
            blocks_.push_back({std::unique_ptr<char[]>(new char[size]), size});
        }
        used_ += bytes;
        return reinterpret_cast<T*>(blocks_[block_].bytes.get() + used_ - bytes);
    }

    // What is taken during a mark's life is given back at its end, unless it is kept.
    struct Mark {
        explicit Mark(Arena& arena) : arena(arena), block(arena.block_), used(arena.used_) {}
        ~Mark() {
            if (!kept) arena.block_ = block, arena.used_ = used;
        }
        Arena& arena;
        size_t block, used;
        bool kept = false;
    };

  private:
    static constexpr size_t kLeastBlock = 1 << 16;
    struct Block {
        std::unique_ptr<char[]> bytes;
        size_t size;
    };
    std::vector<Block> blocks_;
    size_t block_ = 0, used_ = 0;
};

// For an operation's result, and for whatever it needs on the way.
inline thread_local Arena scratch;
