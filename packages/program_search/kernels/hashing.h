// Values are told apart by a 64-bit hash.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>
#include <vector>

inline uint64_t mixed(uint64_t a, uint64_t b) {
    const __uint128_t product = __uint128_t(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd6e8feb86659fd93);
    return uint64_t(product) ^ uint64_t(product >> 64);
}

inline uint64_t hash_of(const void* data, size_t size, uint64_t seed) {
    const char* bytes = static_cast<const char*>(data);
    uint64_t first = mixed(seed, size), second = ~first, words[4];
    for (; size >= sizeof words; size -= sizeof words, bytes += sizeof words) {
        std::memcpy(words, bytes, sizeof words);
        first = mixed(words[0], words[1] ^ first), second = mixed(words[2], words[3] ^ second);
    }
    std::memset(words, 0, sizeof words);
    std::memcpy(words, bytes, size);
    return mixed(mixed(words[0], words[1] ^ first), mixed(words[2], words[3] ^ second));
}

// Numbers hashes from 0, in the order in which they are first seen.
class Numbering {
  public:
    // Gives the hash's number, and whether it is new.
    std::pair<int32_t, bool> add(uint64_t hash) {
        if (2 * size_t(count_) >= slots_.size()) grow();
        Slot& slot = find(hash);
        if (slot.number >= 0) return {slot.number, false};
        slot = {hash, count_};
        return {count_++, true};
    }

  private:
    struct Slot {
        uint64_t hash = 0;
        int32_t number = -1;
    };

    Slot& find(uint64_t hash) {
        for (uint64_t place = hash;; ++place) {
            Slot& slot = slots_[place & (slots_.size() - 1)];
            if (slot.number < 0 || slot.hash == hash) return slot;
        }
    }

    void grow() {
        for (const Slot& slot : std::exchange(slots_, std::vector<Slot>(4 * slots_.size()))) {
            if (slot.number >= 0) find(slot.hash) = slot;
        }
    }

    std::vector<Slot> slots_ = std::vector<Slot>(256);
    int32_t count_ = 0;
};
