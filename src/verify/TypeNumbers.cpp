// Three parts that share no header each list the element types, and the code casts between those lists.
#include "compare/TensorView.h"
#include "support/ElementType.h"

#include <tenon/runtime.h>

#define SAME_NUMBER(name, inC)                                                                               \
  static_assert(static_cast<int>(tenon::ElementType::name) == (inC) &&                                       \
                static_cast<int>(tenon::compare::Type::name) == (inC))

SAME_NUMBER(Float32, TENON_FLOAT32);
SAME_NUMBER(UInt8, TENON_UINT8);
SAME_NUMBER(Int8, TENON_INT8);
SAME_NUMBER(UInt16, TENON_UINT16);
SAME_NUMBER(Int16, TENON_INT16);
SAME_NUMBER(Int32, TENON_INT32);
SAME_NUMBER(Int64, TENON_INT64);
SAME_NUMBER(Bool, TENON_BOOL);
SAME_NUMBER(Float16, TENON_FLOAT16);
SAME_NUMBER(Float64, TENON_FLOAT64);
SAME_NUMBER(UInt32, TENON_UINT32);
SAME_NUMBER(UInt64, TENON_UINT64);
SAME_NUMBER(BFloat16, TENON_BFLOAT16);
SAME_NUMBER(Float8E4M3FN, TENON_FLOAT8_E4M3FN);
SAME_NUMBER(Float8E4M3FNUZ, TENON_FLOAT8_E4M3FNUZ);
SAME_NUMBER(Float8E5M2, TENON_FLOAT8_E5M2);
SAME_NUMBER(Float8E5M2FNUZ, TENON_FLOAT8_E5M2FNUZ);
SAME_NUMBER(UInt4, TENON_UINT4);
SAME_NUMBER(Int4, TENON_INT4);
SAME_NUMBER(Float4E2M1, TENON_FLOAT4_E2M1);
SAME_NUMBER(Float8E8M0, TENON_FLOAT8_E8M0);
SAME_NUMBER(UInt2, TENON_UINT2);
SAME_NUMBER(Int2, TENON_INT2);
