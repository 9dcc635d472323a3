#include <tenon/runtime.h>

typedef struct element_traits {
  const char *name;
  size_t size;
} element_traits;

static const element_traits all_traits[] = {
    [TENON_FLOAT32] = {"float32", 4},
    [TENON_UINT8] = {"uint8", 1},
    [TENON_INT8] = {"int8", 1},
    [TENON_UINT16] = {"uint16", 2},
    [TENON_INT16] = {"int16", 2},
    [TENON_INT32] = {"int32", 4},
    [TENON_INT64] = {"int64", 8},
    [TENON_BOOL] = {"bool", 1},
    [TENON_FLOAT16] = {"float16", 2},
    [TENON_FLOAT64] = {"float64", 8},
    [TENON_UINT32] = {"uint32", 4},
    [TENON_UINT64] = {"uint64", 8},
    [TENON_BFLOAT16] = {"bfloat16", 2},
    [TENON_FLOAT8_E4M3FN] = {"float8_e4m3fn", 1},
    [TENON_FLOAT8_E4M3FNUZ] = {"float8_e4m3fnuz", 1},
    [TENON_FLOAT8_E5M2] = {"float8_e5m2", 1},
    [TENON_FLOAT8_E5M2FNUZ] = {"float8_e5m2fnuz", 1},
    [TENON_UINT4] = {"uint4", 1},
    [TENON_INT4] = {"int4", 1},
    [TENON_FLOAT4_E2M1] = {"float4_e2m1fn", 1},
    [TENON_FLOAT8_E8M0] = {"float8_e8m0fnu", 1},
    [TENON_UINT2] = {"uint2", 1},
    [TENON_INT2] = {"int2", 1},
};

size_t tenon_element_size(int32_t type) {
  return (uint32_t)type < sizeof all_traits / sizeof *all_traits ? all_traits[type].size : 0;
}

const char *tenon_element_type_name(int32_t type) {
  return tenon_element_size(type) != 0 ? all_traits[type].name : "unknown";
}
