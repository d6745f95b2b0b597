// The most arithmetic that this build can get from the processor, for benchmarks/limits.py.
#include "plan.h"

// Makes 2 · 12 · NATIVE operations a round, in twelve chains that don't wait for each other. Gives their
// count.
EXPORT double multiply_and_add(std::int64_t rounds, float factor, float* result) {
    auto sums = Several<Native, 12>::of([=](int n) INLINED { return Native{} + n * factor; });
    for (std::int64_t round = 0; round < rounds; ++round) sums = sums * factor + 1.0f;
    *result = added_up(sums)[0];
    return 2.0 * 12 * NATIVE * rounds;
}
