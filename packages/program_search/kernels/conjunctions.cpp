// The twin of `best_conjunctions` in conjunctions.py, which says what is searched for.
#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "exported.h"

namespace {

constexpr int kDepth = 3, kKept = 4;
constexpr int64_t kUnit = 256, kBrokenWeight = 2, kCleanBonus = 6, kCompleteBonus = 24;

struct Conjunction {
    int64_t score = 0, good = 0, bad = 0, bits = 0;
    std::array<int64_t, kDepth> literals = {-1, -1, -1};
};

// The highest scores so far, best first. A tie goes to the earlier one.
struct Best {
    size_t capacity;
    bool distinct;  // whether to keep only one conjunction for each pair of counts
    std::vector<Conjunction> kept = {};

    bool admits(int64_t score) const { return kept.size() < capacity || score > kept.back().score; }

    void add(Conjunction found, int64_t score) {
        found.score = score;
        auto twin = std::find_if(kept.begin(), kept.end(), [&](const Conjunction& other) {
            return distinct && other.good == found.good && other.bad == found.bad;
        });
        if (twin != kept.end()) {
            if (twin->score >= score) return;
            kept.erase(twin);
        }
        auto worse = [&](const Conjunction& other) { return other.score < score; };
        kept.insert(std::find_if(kept.begin(), kept.end(), worse), found);
        if (kept.size() > capacity) kept.pop_back();
    }
};

struct Masks {
    const uint64_t* words;  // [length][count]
    int64_t length, count;

    // How many of the `cells` that meet the conjunction are in each mask.
    void tally(const uint64_t* cells, const Conjunction& within, std::vector<int64_t>& counts) const {
        std::fill(counts.begin(), counts.end(), 0);
        for (int64_t w = 0; w < length; ++w) {
            const uint64_t* __restrict row = words + w * count;
            int64_t* __restrict sums = counts.data();
            uint64_t word = cells[w];
            for (int64_t literal : within.literals) {
                if (literal >= 0) word &= literal % 2 ? ~row[literal / 2] : row[literal / 2];
            }
            if (!word) continue;
            for (int64_t m = 0, end = count; m < end; ++m) sums[m] += __builtin_popcountll(word & row[m]);
        }
    }
};

}  // namespace

// Writes a row of (score, literals) for each conjunction, and returns their number.
EXPORTED int64_t best_conjunctions(const uint64_t* words, const int64_t* bits, const uint64_t* good,
                                   const uint64_t* bad, int64_t length, int64_t count, int64_t worth,
                                   int64_t needed, int64_t width, int64_t* rows) {
    const Masks masks{words, length, count};
    Conjunction all;
    for (int64_t w = 0; w < length; ++w) {
        all.good += __builtin_popcountll(good[w]);
        all.bad += __builtin_popcountll(bad[w]);
    }
    auto score_of = [&](int64_t fixed, int64_t broken, int64_t cost) {
        const int64_t bonus = broken ? 0 : kCleanBonus + (fixed == needed ? kCompleteBonus : 0);
        return worth * (fixed - kBrokenWeight * broken) + kUnit * (bonus - cost);
    };
    Best best{kKept, false};
    best.add(all, score_of(all.good, all.bad, 0));
    std::vector<Conjunction> beam(all.bad ? 1 : 0, all);
    std::vector<int64_t> goods(count), bads(count);
    for (int depth = 0; depth < kDepth; ++depth) {
        Best precise{size_t(width), true}, broad{size_t(width), true};
        for (const Conjunction& parent : beam) {
            masks.tally(good, parent, goods);
            masks.tally(bad, parent, bads);
            for (int64_t literal = 0; literal < 2 * count; ++literal) {
                const int64_t m = literal / 2;
                const int64_t fixed = literal % 2 ? parent.good - goods[m] : goods[m];
                const int64_t broken = literal % 2 ? parent.bad - bads[m] : bads[m];
                if (8 * fixed < all.good || !fixed || broken == parent.bad) continue;
                const int64_t cost = parent.bits + bits[m] + literal % 2;
                auto offer = [&](Best& to, int64_t score) {
                    if (!to.admits(score)) return;
                    Conjunction child{0, fixed, broken, cost, parent.literals};
                    child.literals[depth] = literal;
                    to.add(child, score);
                };
                offer(best, score_of(fixed, broken, cost));
                if (!broken || depth + 1 == kDepth) continue;
                const int64_t gain = worth * fixed, price = kUnit * cost;
                if (precise.admits(gain - price)) offer(precise, gain * fixed / (fixed + broken) - price);
                const int64_t hope = gain - 2 * worth * (all.good - fixed) - price;
                if (broad.admits(hope)) offer(broad, hope - gain * broken / (2 * all.bad));
            }
        }
        beam = precise.kept;
        for (const Conjunction& other : broad.kept) {
            auto same = [&](const Conjunction& kept) { return kept.literals == other.literals; };
            if (std::none_of(beam.begin(), beam.end(), same)) beam.push_back(other);
        }
    }
    for (const Conjunction& found : best.kept) {
        *rows++ = found.score;
        rows = std::copy(found.literals.begin(), found.literals.end(), rows);
    }
    return int64_t(best.kept.size());
}
