// The twins of `best_conjunctions` and `count_within` in conjunctions.py, which says what is searched for.
#include <array>
#include <cstdint>
#include <tuple>

#include "arena.h"

namespace {

constexpr int kDepth = 3;

struct Weights {
    int64_t unit, broken, clean, complete, least_share, kept, shortlist;
};

struct Conjunction {
    int64_t score = 0, good = 0, bad = 0, bits = 0;
    int64_t order = 0;  // of its depth, its parent and its literal, which breaks a tie
    std::array<int64_t, kDepth> literals = {-1, -1, -1};

    bool beats(const Conjunction& other) const {
        return std::tie(other.score, order) < std::tie(score, other.order);
    }
};

// The highest scores so far, best first.
struct Best {
    size_t capacity;
    bool distinct;  // whether to keep only one conjunction for each pair of counts
    std::vector<Conjunction> kept = {};
    int64_t least = INT64_MIN;  // that could still get in

    void add(const Conjunction& found) {
        auto twin = std::find_if(kept.begin(), kept.end(), [&](const Conjunction& other) {
            return distinct && other.good == found.good && other.bad == found.bad;
        });
        if (twin != kept.end()) {
            if (twin->beats(found)) return;
            kept.erase(twin);
        }
        kept.insert(std::find_if(kept.begin(), kept.end(),
                                 [&](const Conjunction& other) { return found.beats(other); }),
                    found);
        if (kept.size() > capacity) kept.pop_back();
        if (kept.size() == capacity) least = kept.back().score;
    }
};

// Some cells, as those words of a bit set that aren't empty.
struct Cells {
    std::vector<std::pair<uint64_t, int64_t>> words;

    Cells(const uint64_t* cells, const uint64_t* masks, int64_t length, const Conjunction& within = {}) {
        for (int64_t w = 0; w < length; ++w) {
            uint64_t word = cells[w];
            for (int64_t literal : within.literals)
                if (literal >= 0)
                    word &= literal % 2 ? ~masks[literal / 2 * length + w] : masks[literal / 2 * length + w];
            if (word) words.emplace_back(word, w);
        }
    }

    int64_t count_in(const uint64_t* mask) const {
        int64_t count = 0;
        for (const auto& [word, place] : words) count += __builtin_popcountll(word & mask[place]);
        return count;
    }
};

// It never holds more of a parent's good cells than of all, nor leaves out more of its bad ones.
struct Literal {
    int32_t number, bits, good, bad_left_out;
};

// Keeps so many of the shortest, and as many with most merit.
template <class Merit>
void shorten(std::vector<Literal>& literals, size_t count, Merit merit) {
    if (literals.size() <= count) return;
    std::vector<std::pair<int64_t, size_t>> order(literals.size());
    std::vector<bool> kept(literals.size());
    for (bool by_merit : {false, true}) {
        for (size_t n = 0; n < literals.size(); ++n)
            order[n] = {by_merit ? -merit(literals[n]) : literals[n].bits, n};
        std::nth_element(order.begin(), order.begin() + count, order.end());
        for (size_t n = 0; n < count; ++n) kept[order[n].second] = true;
    }
    size_t end = 0;
    for (size_t n = 0; n < literals.size(); ++n)
        if (kept[n]) literals[end++] = literals[n];
    literals.resize(end);
}

}  // namespace

EXPORTED void count_within(const uint64_t* rows, int64_t count, int64_t length, const uint64_t* cells,
                           int64_t* counts) {
    const Cells within(cells, nullptr, length);
    for (int64_t n = 0; n < count; ++n) counts[n] = within.count_in(rows + n * length);
}

// Writes a row of (score, literals) for each conjunction, and returns their number.
EXPORTED int64_t best_conjunctions(const uint64_t* masks, const int64_t* bits, const uint64_t* good,
                                   const uint64_t* bad, int64_t count, int64_t length, int64_t worth,
                                   int64_t needed, int64_t width, const Weights* given, int64_t* rows) {
    const Weights weights = *given;
    Conjunction all;
    all.good = Cells(good, masks, length).count_in(good), all.bad = Cells(bad, masks, length).count_in(bad);
    const auto score_of = [&](int64_t fixed, int64_t broken, int64_t cost) {
        const int64_t bonus = broken ? 0 : weights.clean + (fixed == needed ? weights.complete : 0);
        return worth * (fixed - weights.broken * broken) + weights.unit * (bonus - cost);
    };
    const auto breadth_of = [&](int64_t fixed, int64_t broken, int64_t cost) {
        return worth * (3 * fixed - 2 * all.good) - weights.unit * cost -
               worth * fixed * broken / (2 * all.bad);
    };
    Best best{size_t(weights.kept), false};
    all.score = score_of(all.good, all.bad, 0), best.add(all);
    const int64_t fewest = std::max<int64_t>((all.good + weights.least_share - 1) / weights.least_share, 1);

    std::vector<Literal> useful;
    const Cells all_good(good, masks, length), all_bad(bad, masks, length);
    for (int64_t m = 0; m < count && all.bad; ++m) {
        const int64_t goods = all_good.count_in(masks + m * length),
                      bads = all_bad.count_in(masks + m * length);
        if (goods >= fewest && bads < all.bad)
            useful.push_back({int32_t(2 * m), int32_t(bits[m]), int32_t(goods), int32_t(all.bad - bads)});
        if (all.good - goods >= fewest && bads)
            useful.push_back(
                {int32_t(2 * m + 1), int32_t(bits[m] + 1), int32_t(all.good - goods), int32_t(bads)});
    }

    std::vector<Conjunction> beam(all.bad ? 1 : 0, all);
    for (int depth = 0; depth < kDepth; ++depth) {
        Best precise{size_t(width), true}, broad{size_t(width), true};
        const bool goes_on = depth + 1 < kDepth;
        for (size_t place = 0; place < beam.size(); ++place) {
            const Conjunction& parent = beam[place];
            const Cells goods(good, masks, length, parent), bads(bad, masks, length, parent);
            for (const Literal& literal : useful) {
                const int64_t cost = parent.bits + literal.bits, price = weights.unit * cost;
                // Each score rises with `fixed` and falls with `broken`, so bounds on them rule most literals
                // out.
                const auto may_enter = [&](int64_t fixed, int64_t broken) {
                    const int64_t gain = worth * fixed, hope = gain - 2 * worth * (all.good - fixed) - price;
                    if (score_of(fixed, broken, cost) >= best.least) return true;
                    if (!goes_on) return false;
                    if (precise.least == INT64_MIN ||
                        gain * fixed >= (precise.least + price) * (fixed + broken))
                        return true;
                    return broad.least == INT64_MIN ||
                           (hope >= broad.least && gain * broken < (hope - broad.least + 1) * 2 * all.bad);
                };
                const int64_t least_broken = std::max<int64_t>(parent.bad - literal.bad_left_out, 0);
                int64_t fixed = std::min<int64_t>(parent.good, literal.good), broken = least_broken;
                if (!may_enter(fixed, broken)) continue;
                if (depth) {
                    const uint64_t* mask = masks + literal.number / 2 * length;
                    fixed = literal.number % 2 ? parent.good - goods.count_in(mask) : goods.count_in(mask);
                    if (fixed < fewest || !may_enter(fixed, broken)) continue;
                    broken = literal.number % 2 ? parent.bad - bads.count_in(mask) : bads.count_in(mask);
                    if (broken == parent.bad || !may_enter(fixed, broken)) continue;
                }
                Conjunction child{0,
                                  fixed,
                                  broken,
                                  cost,
                                  ((depth + 1) * 256 + int64_t(place)) << 32 | literal.number,
                                  parent.literals};
                child.literals[depth] = literal.number;
                const auto offer = [&](Best& to, int64_t score) {
                    if (score >= to.least) child.score = score, to.add(child);
                };
                offer(best, score_of(fixed, broken, cost));
                if (!broken || !goes_on) continue;
                const int64_t gain = worth * fixed;
                offer(precise, gain * fixed / (fixed + broken) - price);
                offer(broad, breadth_of(fixed, broken, cost));
            }
        }
        if (!depth)
            shorten(useful, size_t(weights.shortlist), [&](const Literal& each) {
                return breadth_of(each.good, all.bad - each.bad_left_out, each.bits);
            });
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
