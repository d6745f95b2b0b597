// muon.orthogonalised, and the update that is made with it. A lane holds one matrix, so any shape fills them.
#include "plan.h"

namespace {

constexpr int MOST_ROWS = 16, MOST_COLUMNS = 32, ITERATIONS = 3;
constexpr float LINEAR = 3.4445f, CUBIC = -4.775f, QUINTIC = 2.0315f;

using Entry = Row<HAS_WIDE ? 16 : 8>;

// a @ aᵀ. It is symmetric, so half of it is worked out.
void products_of_rows(const Entry* a, int rows, int columns, Entry* result) {
    for (int i = 0; i < rows; ++i)
        for (int j = 0; j <= i; ++j) {
            Entry sum = Entry::zero();
            for (int k = 0; k < columns; ++k) sum = sum + a[i * columns + k] * a[j * columns + k];
            result[i * rows + j] = result[j * rows + i] = sum;
        }
}

void orthogonalise(Entry* x, int rows, int columns) {
    Entry squares = Entry::zero(), gram[MOST_ROWS * MOST_ROWS], mixing[MOST_ROWS * MOST_ROWS];
    for (int k = 0; k < rows * columns; ++k) squares = squares + x[k] * x[k];
    float scales[Entry::size];
    squares.put(scales);
    for (float& scale : scales) scale = 1 / (std::sqrt(scale) + 1e-12f);
    for (int k = 0; k < rows * columns; ++k) x[k] = x[k] * Entry::at(scales);

    for (int iteration = 0; iteration < ITERATIONS; ++iteration) {
        products_of_rows(x, rows, columns, gram);
        products_of_rows(gram, rows, rows, mixing);
        for (int k = 0; k < rows * rows; ++k) mixing[k] = gram[k] * CUBIC + mixing[k] * QUINTIC;
        for (int j = 0; j < columns; ++j) {
            Entry column[MOST_ROWS];
            for (int i = 0; i < rows; ++i) column[i] = x[i * columns + j];
            for (int i = 0; i < rows; ++i) {
                Entry sum = column[i] * LINEAR;
                for (int k = 0; k < rows; ++k) sum = sum + mixing[i * rows + k] * column[k];
                x[i * columns + j] = sum;
            }
        }
    }
}

}  // namespace

// matrices −= rate · orthogonalised(moments), for `count` of one shape. Returns 1 if they are too large.
EXPORT int muon_update(float* matrices, const float* moments, int count, int rows, int columns, float rate) {
    if (rows > MOST_ROWS || columns > MOST_COLUMNS) return 1;
    const int size = rows * columns;
    for_tiles(
        count,
        [&](Index first, Index lanes) {
            Entry x[MOST_ROWS * MOST_COLUMNS];
            float values[MOST_ROWS * MOST_COLUMNS][Entry::size];
            for (int k = 0; k < size; ++k) Entry::zero().put(values[k]);
            for (int lane = 0; lane < lanes; ++lane)
                for (int k = 0; k < size; ++k) values[k][lane] = moments[(first + lane) * size + k];
            for (int k = 0; k < size; ++k) x[k] = Entry::at(values[k]);
            orthogonalise(x, rows, columns);
            for (int k = 0; k < size; ++k) x[k].put(values[k]);
            for (int lane = 0; lane < lanes; ++lane)
                for (int k = 0; k < size; ++k) matrices[(first + lane) * size + k] -= rate * values[k][lane];
        },
        Entry::size);
    return 0;
}
