/* The leaves of a block copy a tile of each factor into memory that they share, and meet at barriers. */
#include "inputs.h"
#include "sgemm.h"

enum { A_TILE = BETA + 1, B_TILE = A_TILE + 2 };

static void allocate_tiles(void) {
  __hpvm__hint(GPU_TARGET);
  __hpvm__attributes(0, 0);
  const size_t bytes = sizeof(float) * TILE * TILE;
  float *a_tile = __hpvm__malloc(bytes), *b_tile = __hpvm__malloc(bytes);
  __hpvm__return(4, a_tile, bytes, b_tile, bytes);
}

static void element(float *a, size_t a_bytes, float *b, size_t b_bytes, float *c, size_t c_bytes, long rows,
                    long columns, long depth, float alpha, float beta, float *a_tile, size_t a_tile_bytes,
                    float *b_tile, size_t b_tile_bytes) {
  __hpvm__hint(GPU_TARGET);
  __hpvm__attributes(5, a, b, c, a_tile, b_tile, 3, c, a_tile, b_tile);
  const long x = OWN_INDEX(x), y = OWN_INDEX(y), row = GLOBAL_INDEX(y), column = GLOBAL_INDEX(x);
  float sum = 0;
  /* A leaf outside the matrix still fills its place in the tiles, and reaches each barrier. */
  for (long start = 0; start < depth; start += TILE) {
    a_tile[y * TILE + x] = row < rows && start + x < depth ? a[row * depth + start + x] : 0;
    b_tile[y * TILE + x] = start + y < depth && column < columns ? b[(start + y) * columns + column] : 0;
    __hpvm__barrier();
    for (long k = 0; k < TILE; ++k)
      sum += a_tile[y * TILE + k] * b_tile[k * TILE + x];
    __hpvm__barrier();
  }
  if (row < rows && column < columns)
    c[row * columns + column] = alpha * sum + beta * c[row * columns + column];
}

static void block(float *a, size_t a_bytes, float *b, size_t b_bytes, float *c, size_t c_bytes, long rows,
                  long columns, long depth, float alpha, float beta) {
  __hpvm__hint(GPU_TARGET);
  __hpvm__attributes(3, a, b, c, 1, c);
  void *tiles = __hpvm__createNodeND(0, allocate_tiles);
  void *elements = __hpvm__createNodeND(2, element, (size_t)TILE, (size_t)TILE);
  PASS_ALL(elements);
  JOIN_BUFFER(tiles, elements, ALL_TO_ALL, 0, A_TILE, ONCE);
  JOIN_BUFFER(tiles, elements, ALL_TO_ALL, 2, B_TILE, ONCE);
}

static void root(float *a, size_t a_bytes, float *b, size_t b_bytes, float *c, size_t c_bytes, long rows,
                 long columns, long depth, float alpha, float beta) {
  __hpvm__hint(CPU_TARGET);
  __hpvm__attributes(3, a, b, c, 1, c);
  void *blocks = __hpvm__createNodeND(2, block, BLOCKS_FOR(columns, TILE), BLOCKS_FOR(rows, TILE));
  PASS_ALL(blocks);
}

void sgemm_launch(sgemm *problem) { __hpvm__wait(__hpvm__launch(ONCE, root, problem)); }
