/* The public view of a manifest. */
#include "runtime/artefact_file.h"
#include "runtime/error.h"
#include "runtime/manifest.h"
#include "runtime/partitions.h"

tenon_error *tenon_describe(const char *path, tenon_description **description) {
  if (!path || !description)
    return tenon_fail(TENON_ERROR_ARGUMENT, "tenon_describe: an argument is null");
  tenon_artefact_file file = {0};
  tenon_error *error = tenon_artefact_open(path, &file, description);
  tenon_artefact_close(&file);
  return tenon_error_in_file(error, path);
}

static const char *string_at(tenon_strings strings, size_t index) {
  return index < strings.count ? strings.items[index] : NULL;
}

uint32_t tenon_format_version(const tenon_description *description) { return description->format_version; }

const char *tenon_architecture(const tenon_description *description) { return description->architecture; }

size_t tenon_cpu_feature_count(const tenon_description *description) {
  return description->cpu_features.count;
}

const char *tenon_cpu_feature(const tenon_description *description, size_t index) {
  return string_at(description->cpu_features, index);
}

size_t tenon_symbol_count(const tenon_description *description) { return description->symbol_names.count; }

const char *tenon_symbol_name(const tenon_description *description, size_t index) {
  return string_at(description->symbol_names, index);
}

size_t tenon_input_count(const tenon_description *description) { return description->input_ports.count; }

const tenon_value_info *tenon_input(const tenon_description *description, size_t index) {
  return index < description->input_ports.count ? &description->input_ports.items[index] : NULL;
}

size_t tenon_output_count(const tenon_description *description) { return description->output_ports.count; }

const tenon_value_info *tenon_output(const tenon_description *description, size_t index) {
  return index < description->output_ports.count ? &description->output_ports.items[index] : NULL;
}

const char *tenon_metadata(const tenon_description *description) { return description->metadata; }

const char *tenon_partition_code(const tenon_description *description, size_t index, uint64_t *offset,
                                 uint64_t *size) {
  if (index >= description->partition_count)
    return NULL;
  *offset = description->partitions[index].code.offset;
  *size = description->partitions[index].code.size;
  return description->partitions[index].executor;
}

const char *tenon_info_name(const tenon_value_info *info) { return info->name; }

tenon_value_kind tenon_info_kind(const tenon_value_info *info) { return info->kind; }

tenon_element_type tenon_info_type(const tenon_value_info *info) { return info->type; }

size_t tenon_info_rank(const tenon_value_info *info) { return info->rank; }

const int64_t *tenon_info_shape(const tenon_value_info *info) { return info->extents; }

const char *tenon_info_dimension(const tenon_value_info *info, size_t axis) {
  return axis < info->rank ? info->dimensions[axis].text : NULL;
}

const char *tenon_info_shape_text(const tenon_value_info *info) { return info->shape_text; }
