/* The inputs that each node of both graphs passes to its child. */
#ifndef SGEMM_INPUTS_H
#define SGEMM_INPUTS_H

#include "../common/ports.h"

enum { A = 0, B = 2, C = 4, ROWS = 6, COLUMNS, DEPTH, ALPHA, BETA };

#define PASS_ALL(child)                                                                                      \
  (PASS_BUFFER(child, A), PASS_BUFFER(child, B), PASS_BUFFER(child, C), PASS_VALUE(child, ROWS),             \
   PASS_VALUE(child, COLUMNS), PASS_VALUE(child, DEPTH), PASS_VALUE(child, ALPHA), PASS_VALUE(child, BETA))

#endif
