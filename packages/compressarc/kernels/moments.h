// Means and variances over all the positions of a tensor: in float within a tile, in double across tiles.
#pragma once

#include "vectors.h"

constexpr double NORM_EPSILON = 1e-8;

// What `norm` does to each lane of N vectors.
template <int N>
struct Normaliser {
    Vecs<N> mean, scale;
    Vecs<N> remainder;  // what rounding the mean left, scaled: the backward pass would magnify it

    INLINE Vecs<N> operator()(const Vecs<N>& x) const { return (x - mean) * scale - remainder; }
};

// The backward pass of n = norm(x), given the means of dn and of dn·n.
template <int N>
struct NormGradient {
    Vecs<N> scale, mean, correlation;

    INLINE Vecs<N> operator()(const Vecs<N>& dn, const Vecs<N>& n) const {
        return (dn - mean - n * correlation) * scale;
    }
};

template <int N>
class Moments {
  public:
    // Each value(i) counts `weight` times. A tile is centred on its first value, so that nothing cancels.
    template <class Value>
    INLINE void add(Index values, Value value, double weight = 1) {
        for_tiles(values, [&](Index first, Index length) INLINED {
            const Vecs<N> centre = value(first);
            const auto found = sum_of(length, [&](Index i) INLINED {
                const Vecs<N> deviation = value(first + i) - centre;
                return Several<Vecs<N>, 2>{deviation, deviation * deviation};
            });
            add_tile({centre, found[0], found[1]}, length, weight);
        });
    }

    void operator+=(const Moments& more) {
        count += more.count;
        for (int l = 0; l < SIZE; ++l) sums[l] += more.sums[l], squares[l] += more.squares[l];
    }

    // Lanes of one vector that are `Channels` apart are the same channel.
    template <int Channels>
    Normaliser<N> normaliser() const {
        Normaliser<N> result;
        float* floats = reinterpret_cast<float*>(&result);
        double all_sums[SIZE] = {}, all_squares[SIZE] = {};
        unrolled<LANES / Channels>([&](int n) INLINED {
            for (int l = 0; l < SIZE; ++l)
                all_sums[l] += sums[l ^ n * Channels], all_squares[l] += squares[l ^ n * Channels];
        });
        const double share = Channels / (LANES * count);
        for (int l = 0; l < SIZE; ++l) {
            const double mean = all_sums[l] * share, variance = all_squares[l] * share - mean * mean;
            const double scale = 1 / std::sqrt(std::abs(variance) + NORM_EPSILON);
            floats[l] = mean, floats[SIZE + l] = scale, floats[2 * SIZE + l] = (mean - float(mean)) * scale;
        }
        return result;
    }

  private:
    static constexpr int SIZE = N * LANES;
    double sums[SIZE], squares[SIZE], count;

    // From the centre, the sum of the deviations and that of their squares.
    void add_tile(const Several<Vecs<N>, 3>& tile, Index length, double weight) {
        const float* floats = reinterpret_cast<const float*>(&tile);
        for (int l = 0; l < SIZE; ++l) {
            const double centre = floats[l], deviations = floats[SIZE + l],
                         sum = length * centre + deviations;
            sums[l] += weight * sum;
            squares[l] += weight * (floats[2 * SIZE + l] + centre * (deviations + sum));
        }
        count += weight * length;
    }
};
