/* A grid of blocks, each a grid of leaves that compute one element. */
#include "inputs.h"
#include "sgemm.h"

static void element(float *a, size_t a_bytes, float *b, size_t b_bytes, float *c, size_t c_bytes, long rows,
                    long columns, long depth, float alpha, float beta) {
  __hpvm__hint(GPU_TARGET);
  __hpvm__attributes(3, a, b, c, 1, c);
  const long row = GLOBAL_INDEX(y), column = GLOBAL_INDEX(x);
  if (row >= rows || column >= columns)
    return;
  float sum = 0;
  for (long k = 0; k < depth; ++k)
    sum += a[row * depth + k] * b[k * columns + column];
  c[row * columns + column] = alpha * sum + beta * c[row * columns + column];
}

static void block(float *a, size_t a_bytes, float *b, size_t b_bytes, float *c, size_t c_bytes, long rows,
                  long columns, long depth, float alpha, float beta) {
  __hpvm__hint(GPU_TARGET);
  __hpvm__attributes(3, a, b, c, 1, c);
  void *elements = __hpvm__createNodeND(2, element, (size_t)TILE, (size_t)TILE);
  PASS_ALL(elements);
}

static void root(float *a, size_t a_bytes, float *b, size_t b_bytes, float *c, size_t c_bytes, long rows,
                 long columns, long depth, float alpha, float beta) {
  __hpvm__hint(CPU_TARGET);
  __hpvm__attributes(3, a, b, c, 1, c);
  void *blocks = __hpvm__createNodeND(2, block, BLOCKS_FOR(columns, TILE), BLOCKS_FOR(rows, TILE));
  PASS_ALL(blocks);
}

void sgemm_launch(sgemm *problem) { __hpvm__wait(__hpvm__launch(ONCE, root, problem)); }
