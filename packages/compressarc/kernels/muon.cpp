// muon.orthogonalised, and the update that is made with it. A lane holds one matrix, so any shape fills them.
#include "plan.h"

namespace {

constexpr int MOST_ROWS = 16, MOST_COLUMNS = 32, ITERATIONS = 3;
constexpr float LINEAR = 3.4445f, CUBIC = -4.775f, QUINTIC = 2.0315f;

// a @ aᵀ. It is symmetric, so half of it is worked out.
void products_of_rows(const Vec* a, int rows, int columns, Vec* result) {
    for (int i = 0; i < rows; ++i)
        for (int j = 0; j <= i; ++j) {
            Vec sum = Vec{};
            for (int k = 0; k < columns; ++k) sum = sum + a[i * columns + k] * a[j * columns + k];
            result[i * rows + j] = result[j * rows + i] = sum;
        }
}

void orthogonalise(Vec* x, int rows, int columns) {
    Vec squares = Vec{}, gram[MOST_ROWS * MOST_ROWS], mixing[MOST_ROWS * MOST_ROWS];
    for (int k = 0; k < rows * columns; ++k) squares = squares + x[k] * x[k];
    float scales[LANES];
    store(scales, squares);
    for (float& scale : scales) scale = 1 / (std::sqrt(scale) + 1e-12f);
    for (int k = 0; k < rows * columns; ++k) x[k] = x[k] * load(scales);

    for (int iteration = 0; iteration < ITERATIONS; ++iteration) {
        products_of_rows(x, rows, columns, gram);
        products_of_rows(gram, rows, rows, mixing);
        for (int k = 0; k < rows * rows; ++k) mixing[k] = gram[k] * CUBIC + mixing[k] * QUINTIC;
        for (int j = 0; j < columns; ++j) {
            Vec column[MOST_ROWS];
            for (int i = 0; i < rows; ++i) column[i] = x[i * columns + j];
            for (int i = 0; i < rows; ++i) {
                Vec sum = column[i] * LINEAR;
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
            Vec x[MOST_ROWS * MOST_COLUMNS];
            float values[MOST_ROWS * MOST_COLUMNS][LANES];
            for (int k = 0; k < size; ++k) store(values[k], Vec{});
            for (int lane = 0; lane < lanes; ++lane)
                for (int k = 0; k < size; ++k) values[k][lane] = moments[(first + lane) * size + k];
            for (int k = 0; k < size; ++k) x[k] = load(values[k]);
            orthogonalise(x, rows, columns);
            for (int k = 0; k < size; ++k) store(values[k], x[k]);
            for (int lane = 0; lane < lanes; ++lane)
                for (int k = 0; k < size; ++k) matrices[(first + lane) * size + k] -= rate * values[k][lane];
        },
        LANES);
    return 0;
}
