/* Loading and unloading in a loop, on one thread and on many. */
#define _GNU_SOURCE
#include "stress.h"

#include <link.h>
#include <string.h>

enum { LOADERS = 6 };

typedef struct loaders {
  subject given;
  long rounds;
} loaders;

static void load_in_a_loop(int number, void *shared) {
  const loaders *all = shared;
  for (long round = 0; round < all->rounds; ++round) {
    tenon_description *description = NULL;
    require_success(tenon_describe(all->given.path, &description));
    tenon_description_release(description);
    load_and_run(&all->given, number + round);
  }
}

static int check_name(struct dl_phdr_info *library, size_t size, void *unused) {
  require(!strstr(library->dlpi_name, "/proc/self/"), "a debugger cannot open %s", library->dlpi_name);
  return 0;
}

void reload(const char *path, long rounds) {
  loaders all = {open_subject(path), 2};
  dl_iterate_phdr(check_name, NULL);
  /* So that what the model needs, such as the simulator, is opened and closed too. */
  tenon_model_release(all.given.model);
  all.given.model = NULL;
  on_threads(LOADERS, load_in_a_loop, &all);
  const census before = take_census();
  all.rounds = rounds;
  load_in_a_loop(0, &all);
  require_nothing_left(before);
  on_threads(LOADERS, load_in_a_loop, &all);
  require_nothing_left(before);
  close_subject(&all.given);
  report("loads", rounds * (1 + LOADERS));
}
