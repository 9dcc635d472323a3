/* A tensor program that needs no files. It prints relu(x * w) for x = (1, 2, 3). */
#include <hpvm.h>
#include <tensorUtils.h>

static void dense(void *x, size_t x_bytes, void *w, size_t w_bytes) {
  __hpvm__hint(TENSOR_TARGET);
  __hpvm__attributes(2, x, w, 0);
  __hpvm__return(2, __hpvm__tensor_relu(__hpvm__tensor_mul(x, w)), (size_t)0);
}

static void root(void *x, size_t x_bytes, void *w, size_t w_bytes) {
  __hpvm__hint(CPU_TARGET);
  __hpvm__attributes(2, x, w, 0);
  void *node = __hpvm__createNodeND(0, dense);
  for (unsigned port = 0; port < 4; ++port)
    __hpvm__bindIn(node, port, port, 0);
  __hpvm__bindOut(node, 0, 0, 0);
  __hpvm__bindOut(node, 1, 1, 0);
}

int main(void) {
  struct Tensor *x = create4DTensor(0, nchw, 1, 3, 1, 1), *w = create4DTensor(0, nchw, 1, 1, 3, 2);
  memcpy(x->host_data, (float[]){1, 2, 3}, 3 * sizeof(float));
  memcpy(w->host_data, (float[]){1, -1, 10, -1, 100, -1}, 6 * sizeof(float));
  struct __attribute__((packed)) {
    struct Tensor *x;
    size_t x_bytes;
    struct Tensor *w;
    size_t w_bytes;
    struct Tensor *y;
    size_t y_bytes;
  } arguments = {.x = x, .w = w};
  __hpvm__init();
  __hpvm__wait(__hpvm__launch(0, root, &arguments));
  const float *y = arguments.y->host_data;
  printf("%g %g\n", y[0], y[1]);
  __hpvm__cleanup();
}
