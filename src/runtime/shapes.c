#include "runtime/shapes.h"

#include "runtime/error.h"
#include "runtime/format.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A piece of a message, cut off if it is too long. */
typedef struct phrase {
  char text[256];
} phrase;

/* False on overflow. Division by zero gives zero, as it does in the compiler. */
static bool combine(uint32_t opcode, int64_t a, int64_t b, int64_t *result) {
  switch (opcode) {
  case TENON_OP_ADD:
    return !__builtin_add_overflow(a, b, result);
  case TENON_OP_MULTIPLY:
    return !__builtin_mul_overflow(a, b, result);
  case TENON_OP_MIN:
    *result = a < b ? a : b;
    return true;
  case TENON_OP_MAX:
    *result = a > b ? a : b;
    return true;
  default:
    if (b == 0 || b == -1)
      return !__builtin_mul_overflow(a, b, result);
    *result = a / b - (a % b != 0 && (a < 0) != (b < 0));
    return true;
  }
}

/* False on overflow. */
static bool evaluate(const tenon_dimension *dimension, const int64_t *symbols, int64_t *result) {
  int64_t below[TENON_FORMAT_STACK_LIMIT], top = 0;
  size_t depth = 0;
  for (size_t i = 0; i < dimension->step_count; ++i) {
    tenon_step step = dimension->steps[i];
    if (step.opcode <= TENON_OP_SYMBOL) {
      below[depth++] = top;
      top = step.opcode == TENON_OP_SYMBOL ? symbols[step.operand] : step.operand;
    } else if (!combine(step.opcode, below[--depth], top, &top)) {
      return false;
    }
  }
  *result = top;
  return true;
}

static phrase shape_phrase(const int64_t *extents, size_t rank) {
  phrase shape = {""};
  for (size_t axis = 0; axis < rank; ++axis) {
    size_t used = strlen(shape.text);
    snprintf(shape.text + used, sizeof shape.text - used, "%s%" PRId64, axis ? "x" : "", extents[axis]);
  }
  return rank ? shape : (phrase){"scalar"};
}

/* Such as " (with N = 4, H = 2)", for the symbols that `dimension` uses. */
static phrase symbols_phrase(const tenon_description *description, const tenon_dimension *dimension,
                             const int64_t *symbols) {
  phrase list = {""};
  size_t used = 0;
  for (size_t symbol = 0; symbol < description->symbol_names.count; ++symbol)
    for (size_t i = 0; i < dimension->step_count; ++i)
      if (dimension->steps[i].opcode == TENON_OP_SYMBOL && dimension->steps[i].operand == (int64_t)symbol) {
        snprintf(list.text + used, sizeof list.text - used, "%s%s = %" PRId64 " from input '%s'",
                 used ? ", " : " (", description->symbol_names.items[symbol], symbols[symbol],
                 tenon_input_part(description, description->symbol_sources[symbol].input)->name);
        used = strlen(list.text);
        break;
      }
  snprintf(list.text + used, sizeof list.text - used, "%s", used ? ")" : "");
  return list;
}

static tenon_error *wrong_shape(const tenon_value_info *info, const tenon_value *input, const char *detail) {
  return tenon_fail(TENON_ERROR_INPUT, "input '%s' must have shape %s, but has %s%s", info->name,
                    info->shape_text, shape_phrase(input->shape, input->rank).text, detail);
}

/* The checks that need no symbols. */
static tenon_error *check_form(const tenon_value_info *info, const tenon_value *input) {
  if (input->type != (int32_t)info->type)
    return tenon_fail(TENON_ERROR_INPUT, "input '%s' must have type %s, but has %s", info->name,
                      tenon_element_type_name(info->type), tenon_element_type_name(input->type));
  if (input->rank != 0 && !input->shape)
    return tenon_fail(TENON_ERROR_ARGUMENT, "the shape of input '%s' is null", info->name);
  if (input->rank != info->rank)
    return wrong_shape(info, input, "");
  for (size_t axis = 0; axis < info->rank; ++axis)
    if (input->shape[axis] < 0 ||
        (info->extents[axis] != TENON_DYNAMIC && input->shape[axis] != info->extents[axis]))
      return wrong_shape(info, input, "");
  return NULL;
}

static tenon_error *check_extents(const tenon_description *description, const tenon_value_info *info,
                                  const tenon_value *input, const int64_t *symbols) {
  for (size_t axis = 0; axis < info->rank; ++axis) {
    int64_t extent = 0;
    if (!evaluate(&info->dimensions[axis], symbols, &extent) || extent != input->shape[axis])
      return wrong_shape(info, input, symbols_phrase(description, &info->dimensions[axis], symbols).text);
  }
  return NULL;
}

tenon_error *tenon_bind_symbols(const tenon_description *description, const tenon_value *inputs,
                                int64_t *symbols) {
  for (size_t i = 0; i < description->inputs.count; ++i)
    TENON_RETURN_IF_ERROR(check_form(tenon_input_part(description, i), &inputs[i]));
  for (size_t symbol = 0; symbol < description->symbol_names.count; ++symbol) {
    tenon_symbol_source source = description->symbol_sources[symbol];
    symbols[symbol] = source.exists ? inputs[source.input].shape[source.axis] : 0;
  }
  for (size_t i = 0; i < description->inputs.count; ++i)
    TENON_RETURN_IF_ERROR(check_extents(description, tenon_input_part(description, i), &inputs[i], symbols));
  return NULL;
}

tenon_error *tenon_check_requirements(const tenon_description *description, const int64_t *symbols) {
  for (size_t i = 0; i < description->requirement_count; ++i) {
    const tenon_requirement *requirement = &description->requirements[i];
    int64_t value = 0;
    bool fits = evaluate(&requirement->expression, symbols, &value);
    if (!fits || value < 0 || (requirement->must_be_zero && value != 0))
      return tenon_fail(TENON_ERROR_INPUT, "%s%s", fits ? requirement->message : "the inputs are too large",
                        symbols_phrase(description, &requirement->expression, symbols).text);
  }
  return NULL;
}

tenon_error *tenon_evaluate_shape(const tenon_value_info *info, const int64_t *symbols, int64_t *extents,
                                  size_t *byte_size) {
  /* Zeros are left out of the product, so that strides cannot overflow either. */
  int64_t bytes = (int64_t)tenon_element_size(info->type);
  bool empty = false;
  for (size_t axis = 0; axis < info->rank; ++axis) {
    if (!evaluate(&info->dimensions[axis], symbols, &extents[axis]) ||
        __builtin_mul_overflow(bytes, extents[axis] > 0 ? extents[axis] : 1, &bytes))
      return tenon_fail(TENON_ERROR_INPUT,
                        "the inputs are too large: the size of '%s', of shape %s, overflows", info->name,
                        info->shape_text);
    if (extents[axis] < 0)
      return tenon_fail(TENON_ERROR_INPUT,
                        "the inputs' shapes give '%s', of shape %s, an extent of %" PRId64 " on axis %zu",
                        info->name, info->shape_text, extents[axis], axis);
    empty |= extents[axis] == 0;
    if (info->dimensions[axis].step_count == 0)
      extents[axis] = TENON_DYNAMIC;
  }
  *byte_size = empty ? 0 : (size_t)bytes;
  return NULL;
}

bool tenon_measure(const int64_t *extents, size_t rank, size_t element_size, size_t *byte_size) {
  int64_t bytes = (int64_t)element_size;
  bool empty = false;
  for (size_t axis = 0; axis < rank; ++axis) {
    if (extents[axis] < 0 || __builtin_mul_overflow(bytes, extents[axis] > 0 ? extents[axis] : 1, &bytes))
      return false;
    empty |= extents[axis] == 0;
  }
  *byte_size = empty ? 0 : (size_t)bytes;
  return true;
}
