/* Each request for memory, a mapping, a thread or a library is refused in turn. */
#include "stress.h"

#include <string.h>

static long errors_seen;

/* The loader and a plug-in give only a text. */
static bool failed(tenon_error *error) {
  if (!error)
    return false;
  const tenon_error_code code = tenon_error_code_of(error);
  require(code == TENON_ERROR_RESOURCES ||
              (code == TENON_ERROR_UNSUPPORTED && strstr(tenon_error_message(error), "memory")),
          "a refusal gave error %d: %s", code, tenon_error_message(error));
  tenon_error_release(error);
  ++errors_seen;
  return true;
}

/* A plug-in or a simulator is loaded only once, so this comes first. */
static long starve_first_load(const char *path, long in_a_row) {
  for (long granted = 0;; ++granted) {
    tenon_model *model = NULL;
    refuse_requests(granted, in_a_row);
    require(failed(tenon_model_load(path, &model)) == !model, "the model and the error disagree");
    tenon_model_release(model);
    if (!stop_refusing())
      return granted;
  }
}

/* Says whether anything was refused. */
static bool starve_once(const subject *given, long granted, long in_a_row) {
  tenon_description *description = NULL;
  tenon_model *model = NULL;
  tenon_context *context = NULL;
  refuse_requests(granted, in_a_row);
  if (!failed(tenon_describe(given->path, &description)) && !failed(tenon_model_load(given->path, &model)) &&
      !failed(tenon_context_create(model, 3, &context)))
    for (int variant = 0; variant < VARIANT_COUNT; ++variant)
      failed(try_variant(given, context, variant));
  const bool refused = stop_refusing();
  /* A context stays usable. */
  for (int variant = VARIANT_COUNT; context && variant-- > 0;)
    require_success(try_variant(given, context, variant));
  tenon_context_release(context);
  tenon_model_release(model);
  tenon_description_release(description);
  return refused;
}

void starve(const char *path, long refusals_in_a_row) {
  const long first_requests = starve_first_load(path, refusals_in_a_row);
  subject given = open_subject(path);
  load_and_run(&given, 2);
  const census before = take_census();
  long requests = 0;
  while (starve_once(&given, requests, refusals_in_a_row))
    ++requests;
  require_nothing_left(before);
  close_subject(&given);
  report("requests", first_requests + requests);
  report("errors", errors_seen);
}
