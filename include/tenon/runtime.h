/* Tenon's runtime: describes, loads and runs compiled models. Plain C11.
 *
 * An artefact is the file that `tenon compile` writes. A model is a loaded artefact; it never changes,
 * so any number of threads may share it. A context holds the threads and memory of one run at a time.
 *
 * A function that can fail returns a `tenon_error`, which is null on success. Every `_release` function
 * accepts null. Later versions add functions and enumerators, and keep what is here as it is. */
#ifndef TENON_RUNTIME_H
#define TENON_RUNTIME_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TENON_API __attribute__((visibility("default")))

/* ---- Errors ---- */

typedef enum tenon_error_code {
  TENON_OK = 0,
  TENON_ERROR_ARGUMENT = 1,    /* The call itself is wrong: a null pointer, or too small an output. */
  TENON_ERROR_FILE = 2,        /* The file cannot be read. */
  TENON_ERROR_FORMAT = 3,      /* The file is not an artefact, or is cut or damaged. */
  TENON_ERROR_UNSUPPORTED = 4, /* The artefact needs another CPU or a newer runtime. */
  TENON_ERROR_INPUT = 5,       /* The inputs do not suit the model. */
  TENON_ERROR_RESOURCES = 6,   /* The system has too little memory, or refused a thread. */
  TENON_ERROR_INTERNAL = 7     /* A fault in Tenon. */
} tenon_error_code;

typedef struct tenon_error tenon_error;

/* For null these give TENON_OK and "". The message lives as long as the error. */
TENON_API tenon_error_code tenon_error_code_of(const tenon_error *error);
TENON_API const char *tenon_error_message(const tenon_error *error);
TENON_API void tenon_error_release(tenon_error *error);

/* ---- Values ---- */

typedef enum tenon_value_kind {
  TENON_TENSOR = 0,
  TENON_SEQUENCE = 1,         /* Any number of tensors of one type. */
  TENON_OPTIONAL = 2,         /* A tensor or nothing. */
  TENON_OPTIONAL_SEQUENCE = 3 /* A sequence or nothing. */
} tenon_value_kind;

/* The numbers are those of ONNX's TensorProto. A bool takes one byte, 0 or 1. An element of 4 or 2 bits
 * also takes a byte: sign-extended if it is a signed integer, and otherwise zero-extended. */
typedef enum tenon_element_type {
  TENON_FLOAT32 = 1,
  TENON_UINT8 = 2,
  TENON_INT8 = 3,
  TENON_UINT16 = 4,
  TENON_INT16 = 5,
  TENON_INT32 = 6,
  TENON_INT64 = 7,
  TENON_BOOL = 9,
  TENON_FLOAT16 = 10,
  TENON_FLOAT64 = 11,
  TENON_UINT32 = 12,
  TENON_UINT64 = 13,
  TENON_BFLOAT16 = 16,
  TENON_FLOAT8_E4M3FN = 17,
  TENON_FLOAT8_E4M3FNUZ = 18,
  TENON_FLOAT8_E5M2 = 19,
  TENON_FLOAT8_E5M2FNUZ = 20,
  TENON_UINT4 = 21,
  TENON_INT4 = 22,
  TENON_FLOAT4_E2M1 = 23,
  TENON_FLOAT8_E8M0 = 24,
  TENON_UINT2 = 25,
  TENON_INT2 = 26
} tenon_element_type;

/* For a number that is no element type these give "unknown" and 0. */
TENON_API const char *tenon_element_type_name(int32_t type);
TENON_API size_t tenon_element_size(int32_t type);

/* An input or output of a run. A tensor is dense and row-major, and aligned to the size of an element.
 *
 * In a sequence, `shape` holds `rank` extents for each item in turn, and `data` holds the items one straight
 * after another. The extents of an item of lower rank end in TENON_NO_AXIS. An optional that is not `present`
 * needs only its `kind`. */
typedef struct tenon_value {
  int32_t kind; /* A tenon_value_kind. */
  int32_t type; /* A tenon_element_type. */
  size_t rank;
  const int64_t *shape;
  void *data;       /* An input's is never written. */
  size_t capacity;  /* The number of bytes at `data`. */
  uint32_t flags;   /* Zero, or as the runtime left it. */
  uint32_t present; /* For an optional: 1 if it holds something, or else 0. */
  size_t count;     /* For a sequence: the number of items. */
} tenon_value;

#define TENON_NO_AXIS (-1)

/* In an output's flags: the context owns `data`. Clear it when you point `data` at your own memory. */
#define TENON_VALUE_CONTEXT_OWNED 1u

/* Makes `item` a tensor that points into a sequence, in time proportional to `index`. False if there is no
 * such item. */
TENON_API bool tenon_sequence_item(const tenon_value *sequence, size_t index, tenon_value *item);

/* ---- Describing an artefact ---- */

/* Strings and value infos live as long as their description. An index past the end gives null. */
typedef struct tenon_description tenon_description;
typedef struct tenon_value_info tenon_value_info;

/* Loads no code, so it works for any CPU's artefact. */
TENON_API tenon_error *tenon_describe(const char *path, tenon_description **description);
TENON_API void tenon_description_release(tenon_description *description);

TENON_API uint32_t tenon_format_version(const tenon_description *description);
/* "x86_64" or "aarch64". */
TENON_API const char *tenon_architecture(const tenon_description *description);
TENON_API size_t tenon_cpu_feature_count(const tenon_description *description);
TENON_API const char *tenon_cpu_feature(const tenon_description *description, size_t index);
/* A symbol is a dimension that each run takes from its inputs, such as the batch size. */
TENON_API size_t tenon_symbol_count(const tenon_description *description);
TENON_API const char *tenon_symbol_name(const tenon_description *description, size_t index);
TENON_API size_t tenon_input_count(const tenon_description *description);
TENON_API const tenon_value_info *tenon_input(const tenon_description *description, size_t index);
TENON_API size_t tenon_output_count(const tenon_description *description);
TENON_API const tenon_value_info *tenon_output(const tenon_description *description, size_t index);
/* The compiler's record of its options and schedule, as JSON. */
TENON_API const char *tenon_metadata(const tenon_description *description);

#define TENON_DYNAMIC (-1)

TENON_API const char *tenon_info_name(const tenon_value_info *info);
TENON_API tenon_value_kind tenon_info_kind(const tenon_value_info *info);
/* For a sequence, the type and shape are those of an item of the highest rank. */
TENON_API tenon_element_type tenon_info_type(const tenon_value_info *info);
TENON_API size_t tenon_info_rank(const tenon_value_info *info);
/* `rank` extents, with TENON_DYNAMIC for each that is not a constant. */
TENON_API const int64_t *tenon_info_shape(const tenon_value_info *info);
/* A dimension as a formula in which "s0" stands for symbol 0, such as "224" or "2*s0 + 1"; or "?"
 * if it does not follow from the symbols. */
TENON_API const char *tenon_info_dimension(const tenon_value_info *info, size_t axis);
/* The shape for people to read, such as "Nx3x224x224" or "scalar". */
TENON_API const char *tenon_info_shape_text(const tenon_value_info *info);

/* Whether this CPU and its operating system offer a feature, named as in LLVM ("avx2", "dotprod").
 * False for a name that the runtime does not know. */
TENON_API bool tenon_cpu_has_feature(const char *name);

/* ---- Models ---- */

typedef struct tenon_model tenon_model;

/* An artefact holds native code: load only those that you trust. The file may be replaced or deleted
 * afterwards, but not changed in place, since its weights are mapped. */
TENON_API tenon_error *tenon_model_load(const char *path, tenon_model **model);
/* The model lasts until its contexts are released too. */
TENON_API void tenon_model_release(tenon_model *model);
/* The model owns it. */
TENON_API const tenon_description *tenon_model_description(const tenon_model *model);

/* ---- Running ---- */

typedef struct tenon_context tenon_context;

/* `threads` counts the caller's; 0 means one for each CPU that this process may use. */
TENON_API tenon_error *tenon_context_create(tenon_model *model, int threads, tenon_context **context);
TENON_API void tenon_context_release(tenon_context *context);
TENON_API int tenon_context_thread_count(const tenon_context *context);

/* Runs the model. Inputs and outputs are in the description's order, and no output may overlap another
 * value. Start each output as zeros; to have it written to your own memory, also set `data` and
 * `capacity`. Otherwise the context provides the memory and sets TENON_VALUE_CONTEXT_OWNED.
 *
 * The kind, type, rank and shape of each output are filled in. Its shape, and memory that the context
 * owns (`capacity` is then the tensor's size), last until the next call with this context. The same array of
 * outputs may be passed again. A run whose shapes are those of an earlier run allocates nothing.
 *
 * The size of an output may depend on the data. If it turns out not to fit your memory, the error gives the
 * bytes needed, and the output's shape is filled in. */
TENON_API tenon_error *tenon_run(tenon_context *context, const tenon_value *inputs, size_t input_count,
                                 tenon_value *outputs, size_t output_count);

/* Does what precedes a run: checks the inputs, whose data it ignores, reserves working memory, and fills in
 * the kind, type, rank and shape of the outputs, so that the caller can allocate them. An extent that
 * depends on the data is TENON_DYNAMIC, and a sequence has no items yet. Optional. */
TENON_API tenon_error *tenon_prepare(tenon_context *context, const tenon_value *inputs, size_t input_count,
                                     tenon_value *outputs, size_t output_count);

/* Called on the running thread after each step of a partition's schedule, which the metadata lists.
 * `buffers` holds the step's operands and then its results, and lasts until the observer returns. */
typedef void (*tenon_observer)(void *user, size_t partition, int64_t step, void *const *buffers);
/* Null removes the observer. */
TENON_API void tenon_context_set_observer(tenon_context *context, tenon_observer observer, void *user);

#ifdef __cplusplus
}
#endif

#endif
