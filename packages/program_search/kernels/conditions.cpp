// The twin of `plain_conditions` in conditions.py, which says what is gathered.
#include <algorithm>
#include <climits>
#include <numeric>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "arena.h"
#include "hashing.h"

namespace {

enum Kind { kPlane, kMask, kNumbers, kObjects, kColour, kCount };
enum Test { kIsColour, kIsTrue, kIsEnd, kIsNumber, kIsAtLeast, kIsCount, kIsMultiple, kIsAfterMultiple };
using Bits = std::vector<uint64_t>;

struct Subject {
    int64_t kind, bits;
    const void* values;
};

// `Request` in conditions.py. The canvas follows the colours that a plane is compared with.
struct Request {
    const Subject *subjects, *colours, *counts;
    const int64_t *lengths, *number_bits;
    const int8_t* target;
    int64_t subject_count, colour_count, count_count, examples, shown, erases, capacity;
    int64_t most_values, least_code, end_bits, even_bits, third_bits;
};

struct Condition {
    int32_t subject, test, operand, bits;
};

struct Gathered {
    Bits masks, hits, misses;
    std::vector<Condition> conditions;
    std::vector<int32_t> sources;  // twice the subject, and one more if it is opaque
    int64_t subjects = 0, comparisons = 0, operands = 0;
};

// Which of 64 cells have the value.
template <class T>
uint64_t equal_bits(const T* cells, T value) {
    uint64_t bits = 0;
#ifdef __SSE2__
    const auto* vectors = reinterpret_cast<const __m128i*>(cells);
    const auto equal = [&](int n) {
        return sizeof(T) == 1 ? _mm_cmpeq_epi8(_mm_loadu_si128(vectors + n), _mm_set1_epi8(char(value)))
                              : _mm_cmpeq_epi32(_mm_loadu_si128(vectors + n), _mm_set1_epi32(value));
    };
    for (int n = 0; n < 4; ++n) {
        const __m128i bytes = sizeof(T) == 1
                                  ? equal(n)
                                  : _mm_packs_epi16(_mm_packs_epi32(equal(4 * n), equal(4 * n + 1)),
                                                    _mm_packs_epi32(equal(4 * n + 2), equal(4 * n + 3)));
        bits |= uint64_t(_mm_movemask_epi8(bytes)) << 16 * n;
    }
#else
    for (int i = 0; i < 64; ++i) bits |= uint64_t(cells[i] == value) << i;
#endif
    return bits;
}

// A row of cells, as a bit plane for each value that it has.
struct Planes {
    int words;
    std::vector<std::pair<int32_t, int>> places = {};  // each value, rising, and where its plane starts
    Bits planes = {};

    void clear() { places.clear(), planes.assign(words, 0); }  // the first plane stays empty

    auto place_of(int32_t value) const {
        return std::lower_bound(places.begin(), places.end(), std::pair(value, 0));
    }

    const uint64_t* of(int32_t value) const {
        const auto place = place_of(value);
        return &planes[place != places.end() && place->first == value ? place->second : 0];
    }

    uint64_t* plane_for(int32_t value) {
        auto place = place_of(value);
        if (place == places.end() || place->first != value) {
            place = places.insert(place, {value, int(planes.size())});
            planes.resize(planes.size() + words);
        }
        return &planes[place->second];
    }

    template <class T>
    void split(const T* row, int length) {
        clear();
        T last[64] = {};
        for (int word = 0; 64 * word < length; ++word) {
            const int count = std::min(64, length - 64 * word);
            const T* cells = row + 64 * word;
            if (count < 64) std::copy_n(cells, count, last), cells = last;
            for (uint64_t left = ~uint64_t{0} >> (64 - count); left;) {
                const T value = cells[__builtin_ctzll(left)];
                left ^= plane_for(value)[word] = equal_bits(cells, value) & left;
            }
        }
    }
};

class Gatherer {
  public:
    Gatherer(const Request& request, Gathered& found) : request(request), found(found) {
        for (int n = 0; n < request.examples; ++n) starts.push_back(starts.back() + int(request.lengths[n]));
        std::vector<int8_t> owners(starts.back());
        for (int n = 0; n < request.examples; ++n)
            std::fill(&owners[starts[n]], owners.data() + starts[n + 1], n);
        examples.split(owners.data(), starts.back());
        target.split(request.target, int(request.shown));
        for (const auto& [colour, place] : target.places) add(shown, &target.planes[place]);
        for (int n = 0; n < request.colour_count; ++n)
            split(request.colours[n], colours.emplace_back(Planes{words}));
        for (int n = 0; n < request.count_count; ++n)
            split(request.counts[n], counts.emplace_back(Planes{words}));
    }

    void gather() {
        for (; found.subjects < request.subject_count; ++found.subjects) {
            if (int64_t(found.conditions.size() + 2 * found.sources.size()) > request.capacity) break;
            const Subject& subject = request.subjects[found.subjects];
            split(subject, own);
            if (subject.kind == kMask) {
                ++found.comparisons, offer(own.of(1), kIsTrue, 0, 0);
            } else if (subject.kind == kPlane || subject.kind == kColour) {
                add_sources(subject.kind == kPlane);
                add_equalities(colours, request.colours, kIsColour);
            } else {
                add_numbers(subject);
            }
        }
    }

  private:
    void add(Bits& to, const uint64_t* plane) const {
        for (int w = 0; w < words; ++w) to[w] |= plane[w];
    }

    void split(const Subject& subject, Planes& to) const {
        const auto* numbers = static_cast<const int32_t*>(subject.values);
        if (subject.kind == kNumbers) return to.split(numbers, starts.back());
        if (subject.kind < kColour)
            return to.split(static_cast<const int8_t*>(subject.values), starts.back());
        to.clear();
        for (int n = 0; n < request.examples; ++n) {
            uint64_t* plane = to.plane_for(numbers[n]);
            const uint64_t* cells = examples.of(n);
            for (int w = 0; w < words; ++w) plane[w] |= cells[w];
        }
    }

    // The cells where the subject equals the other.
    const uint64_t* equal_to(const Planes& other) {
        std::fill(mask.begin(), mask.end(), 0);
        for (const auto& [value, place] : other.places) {
            const uint64_t *ours = own.of(value), *theirs = &other.planes[place];
            for (int w = 0; w < words && ours != own.planes.data(); ++w) mask[w] |= ours[w] & theirs[w];
        }
        return mask.data();
    }

    void offer(const uint64_t* cells, Test test, int operand, int64_t operand_bits) {
        const Condition condition{int(found.subjects), test, operand,
                                  int(request.subjects[found.subjects].bits + operand_bits)};
        const auto [number, is_new] = seen_masks.add(hash_of(cells, 8 * words, 0));
        ++found.operands;
        if (is_new)
            found.conditions.push_back(condition),
                found.masks.insert(found.masks.end(), cells, cells + shown_words);
        else if (condition.bits < found.conditions[number].bits) found.conditions[number] = condition;
    }

    void add_equalities(const std::vector<Planes>& others, const Subject* operands, Test test) {
        found.comparisons += !others.empty();
        for (size_t n = 0; n < others.size(); ++n) offer(equal_to(others[n]), test, int(n), operands[n].bits);
    }

    void add_sources(bool is_plane) {
        const uint64_t *right = equal_to(target), *black = own.of(0);
        for (int opaque = !is_plane; opaque <= (request.erases || !is_plane); ++opaque) {
            for (int w = 0; w < shown_words; ++w) {
                const uint64_t painted = shown[w] & ~(opaque ? 0 : black[w]);
                both[w] = painted & right[w], both[shown_words + w] = painted & ~right[w];
            }
            if (!seen_sources.add(hash_of(both.data(), 16 * shown_words, 0)).second) continue;
            found.hits.insert(found.hits.end(), both.begin(), both.begin() + shown_words);
            found.misses.insert(found.misses.end(), both.begin() + shown_words, both.end());
            found.sources.push_back(2 * int(found.subjects) + opaque);
        }
    }

    void add_ends(const int32_t* row) {
        int32_t ends[2][64];
        for (int n = 0; n < request.examples; ++n) {
            int32_t most = 0;
            uint32_t least = UINT_MAX;  // without a sign, NONE is above every number
            for (int i = starts[n], end = starts[n + 1]; i < end; ++i)
                most = std::max(most, row[i]), least = std::min<uint32_t>(least, row[i]);
            ends[0][n] = most, ends[1][n] = std::max(int32_t(least), 0);
        }
        ++found.comparisons;
        for (int end : {0, 1})
            split({kCount, 0, ends[end]}, other), offer(equal_to(other), kIsEnd, end, request.end_bits);
    }

    template <class Predicate>
    const uint64_t* where(Predicate holds) {
        std::fill(mask.begin(), mask.end(), 0);
        for (const auto& [value, place] : own.places)
            if (holds(value)) add(mask, &own.planes[place]);
        return mask.data();
    }

    void add_numbers(const Subject& subject) {
        const bool varies = subject.kind == kNumbers;
        if (varies) add_ends(static_cast<const int32_t*>(subject.values));
        values.clear();
        for (const auto& [value, place] : own.places) {
            const bool is_shown = std::inner_product(shown.begin(), shown.end(), &own.planes[place],
                                                     uint64_t{0}, std::bit_or(), std::bit_and());
            if (value >= 0 && is_shown && int64_t(values.size()) < request.most_values)
                values.push_back(value);
        }
        const auto bits = [&](int32_t value) {
            return request.number_bits[value ? 32 - __builtin_clz(value) : 0];
        };
        ++found.comparisons;
        for (int32_t value : values) offer(own.of(value), kIsNumber, value, bits(value));
        if (values.empty() || values.back() >= request.least_code) return;
        ++found.comparisons, where([](int32_t) { return true; });
        auto below = own.places.begin();
        for (int32_t value : values) {
            for (; below->first < value; ++below)
                for (int w = 0; w < words; ++w) mask[w] &= ~own.planes[below->second + w];
            offer(mask.data(), kIsAtLeast, value, bits(value));
        }
        if (varies) add_equalities(counts, request.counts, kIsCount);
        if (values.size() <= 2) return;
        found.comparisons += 2;
        offer(where([](int32_t n) { return n % 2 == 0; }), kIsMultiple, 2, request.even_bits);
        offer(where([](int32_t n) { return n % 3 == 0; }), kIsMultiple, 3, request.third_bits);
        offer(where([](int32_t n) { return n % 3 == 1; }), kIsAfterMultiple, 3, request.third_bits);
    }

    const Request& request;
    Gathered& found;
    const int words =
                  int(std::accumulate(request.lengths, request.lengths + request.examples, int64_t{63}) / 64),
              shown_words = int(request.shown + 63) / 64;
    std::vector<int> starts = {0};
    Planes examples{words}, target{words}, own{words}, other{words};
    std::vector<Planes> colours, counts;
    Bits shown = Bits(words), mask = Bits(words), both = Bits(2 * shown_words);
    std::vector<int32_t> values;
    Numbering seen_masks, seen_sources;
};

struct Report {
    const void *masks, *hits, *misses, *conditions, *sources;
    int64_t condition_count, source_count, subjects, comparisons, operands;
};

}  // namespace

// The report's arrays last until the result is freed. It is null if the memory ran out.
EXPORTED Gathered* gather_conditions(const Request* request, Report* report) try {
    auto found = std::make_unique<Gathered>();
    Gatherer(*request, *found).gather();
    *report = {found->masks.data(),
               found->hits.data(),
               found->misses.data(),
               found->conditions.data(),
               found->sources.data(),
               int64_t(found->conditions.size()),
               int64_t(found->sources.size()),
               found->subjects,
               found->comparisons,
               found->operands};
    return found.release();
} catch (const std::bad_alloc&) {
    return nullptr;
}

EXPORTED void free_conditions(Gathered* found) { delete found; }
