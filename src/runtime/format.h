/* What the artefact's writer and reader share. docs/artefact-format.md describes the whole file. */
#ifndef TENON_RUNTIME_FORMAT_H
#define TENON_RUNTIME_FORMAT_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "Artefacts are little-endian."
#endif

#define TENON_FORMAT_VERSION 1
/* "TENONART", read as a number. */
#define TENON_FORMAT_MAGIC UINT64_C(0x5452414e4f4e4554)
/* Code and weights start on a multiple of the largest page size in common use. */
#define TENON_FORMAT_ALIGNMENT 65536
/* The deepest stack that a dimension's program may need. */
#define TENON_FORMAT_STACK_LIMIT 256

/* The highest rank of a sequence's items. */
#define TENON_FORMAT_ITEM_RANK_LIMIT 1024

/* The last bytes of the file. Every version keeps `version` and `magic` where they are. */
typedef struct tenon_trailer {
  uint64_t manifest_offset;
  uint64_t manifest_checksum;
  uint32_t manifest_size;
  uint32_t version;
  uint64_t magic;
} tenon_trailer;

/* A step of a dimension's postfix program. The first two push a number; the rest combine two. */
typedef enum tenon_opcode {
  TENON_OP_CONSTANT = 0,
  TENON_OP_SYMBOL = 1,
  TENON_OP_ADD = 2,
  TENON_OP_MULTIPLY = 3,
  TENON_OP_FLOOR_DIVIDE = 4,
  TENON_OP_MIN = 5,
  TENON_OP_MAX = 6
} tenon_opcode;

/* What a value of the manifest is to the input or output that it belongs to. */
typedef enum tenon_part {
  TENON_PART_WHOLE = 0,
  TENON_PART_PRESENT = 1,
  TENON_PART_TENSOR = 2,
  TENON_PART_SHAPES = 3,
  TENON_PART_ELEMENTS = 4
} tenon_part;

/* Detects damage, not tampering. */
uint64_t tenon_checksum(const void *bytes, size_t size);

/* Says what the runtime would hold against a manifest that starts at `offset` in its file; null if nothing.
 */
struct tenon_error *tenon_manifest_check(const void *bytes, size_t size, uint64_t offset);

#ifdef __cplusplus
}
#endif

#endif
