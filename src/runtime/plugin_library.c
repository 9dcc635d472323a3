#define _GNU_SOURCE
#include "runtime/plugin_library.h"

#include "runtime/error.h"
#include "runtime/forking.h"
#include "runtime/plugin_checks.h"

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct entry {
  struct entry *next;
  const tenon_plugin *table;
  const void *base; /* Where the library is mapped. */
  dev_t device;
  ino_t inode;
  uint64_t chosen_at; /* 0 if it was only found by a search. */
  char path[];
} entry;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
/* The latest first. None is ever removed. */
static _Atomic(entry *) entries;
static uint64_t choices_made;

static void lock_entries(void) {
  tenon_delay_forks();
  pthread_mutex_lock(&lock);
}

static void unlock_entries(void) {
  pthread_mutex_unlock(&lock);
  tenon_allow_forks();
}

static const char *file_name_of(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

/* The loader knows a library by its path before it looks at the file, so a plug-in that was rebuilt would
 * give the old code. Each later file at one path gets a spelling of its own, with more slashes. */
static tenon_error *open_library(const char *path, size_t earlier_files, void **library) {
  TENON_RETURN_IF_ERROR(tenon_plugin_check_file(path));
  char *spelling = malloc(earlier_files + strlen(path) + 1);
  if (!spelling)
    return tenon_out_of_memory();
  memset(spelling, '/', earlier_files);
  memcpy(spelling + earlier_files, path, strlen(path) + 1);
  *library = dlopen(spelling, RTLD_NOW | RTLD_LOCAL);
  free(spelling);
  return *library ? NULL : tenon_plugin_explain_loader(path, dlerror());
}

static tenon_error *read_table(void *library, entry *into) {
  const tenon_plugin *(*give_table)(void) = NULL;
  void *symbol = dlsym(library, "tenon_plugin_entry");
  Dl_info place;
  if (!symbol || !dladdr(symbol, &place))
    return tenon_fail(TENON_ERROR_FORMAT, "%s is not a Tenon plug-in: it exports no tenon_plugin_entry",
                      into->path);
  memcpy((void *)&give_table, (const void *)&symbol, sizeof symbol);
  into->base = place.dli_fbase;
  into->table = give_table();
  return tenon_plugin_check_table(into->path, into->table);
}

static tenon_error *add_entry(const char *path, const struct stat *status, size_t earlier_files,
                              entry **added) {
  void *library = NULL;
  TENON_RETURN_IF_ERROR(open_library(path, earlier_files, &library));
  entry *fresh = malloc(sizeof *fresh + strlen(path) + 1);
  if (fresh) {
    *fresh = (entry){.next = entries, .device = status->st_dev, .inode = status->st_ino};
    memcpy(fresh->path, path, strlen(path) + 1);
  }
  tenon_error *error = fresh ? read_table(library, fresh) : tenon_out_of_memory();
  if (error) {
    free(fresh);
    dlclose(library);
    return error;
  }
  entries = *added = fresh;
  return NULL;
}

/* A link keeps its own name, which is the one to look for in other folders. */
static bool make_absolute(const char *path, char absolute[PATH_MAX]) {
  const char *name = file_name_of(path);
  char folder[PATH_MAX];
  errno = ENAMETOOLONG;
  if (snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path) >= PATH_MAX ||
      !realpath(folder, absolute))
    return false;
  const size_t length = absolute[1] ? strlen(absolute) : 0;
  return snprintf(absolute + length, PATH_MAX - length, "/%s", name) < (int)(PATH_MAX - length);
}

/* The caller holds the lock, here and in the search. */
static tenon_error *load(const char *given, entry **loaded) {
  char path[PATH_MAX];
  struct stat status;
  if (!make_absolute(given, path) || stat(path, &status) != 0)
    return tenon_fail(TENON_ERROR_FILE, "%s: cannot read the plug-in: %s", given, strerror(errno));
  size_t earlier_files = 0;
  for (*loaded = entries; *loaded; *loaded = (*loaded)->next)
    if (strcmp((*loaded)->path, path) == 0) {
      if ((*loaded)->device == status.st_dev && (*loaded)->inode == status.st_ino)
        return NULL;
      ++earlier_files;
    }
  return add_entry(path, &status, earlier_files, loaded);
}

tenon_error *tenon_plugin_choose(const char *path, tenon_plugin_library *library) {
  entry *loaded = NULL;
  lock_entries();
  tenon_error *error = load(path, &loaded);
  if (!error) {
    loaded->chosen_at = ++choices_made;
    *library = (tenon_plugin_library){loaded->table, loaded->path};
  }
  unlock_entries();
  return error;
}

tenon_error *tenon_use_plugin(const char *path) {
  tenon_plugin_library library;
  return path ? tenon_plugin_choose(path, &library)
              : tenon_fail(TENON_ERROR_ARGUMENT, "tenon_use_plugin: the path is null");
}

static bool is_named(const entry *candidate, const char *name, const char *version) {
  return strcmp(candidate->table->name, name) == 0 && strcmp(candidate->table->version, version) == 0;
}

/* The last that was chosen, or else the last that was loaded. */
static entry *best_loaded(const char *name, const char *version) {
  entry *best = NULL;
  for (entry *each = entries; each; each = each->next)
    if (is_named(each, name, version) && (!best || each->chosen_at > best->chosen_at))
      best = each;
  return best;
}

typedef struct search {
  const char *name, *version, *file_name;
  entry *found;
  char misses[2048]; /* A line for each place. */
} search;

static void try_file(search *state, const char *path) {
  if (state->found)
    return;
  entry *loaded = NULL;
  tenon_error *error = load(path, &loaded);
  char line[1024] = "";
  if (error)
    snprintf(line, sizeof line, "\n  %s", tenon_error_message(error));
  else if (is_named(loaded, state->name, state->version))
    state->found = loaded;
  else
    snprintf(line, sizeof line, "\n  %s is '%s' version %s", loaded->path, loaded->table->name,
             loaded->table->version);
  if (!strstr(state->misses, line))
    strncat(state->misses, line, sizeof state->misses - strlen(state->misses) - 1);
  tenon_error_release(error);
}

/* The first `length` characters of `place` name a file or a folder. */
static void try_place(search *state, const char *place, size_t length) {
  char path[PATH_MAX];
  struct stat status;
  if (length == 0 || length + strlen(state->file_name) + 2 > sizeof path)
    return;
  snprintf(path, sizeof path, "%.*s", (int)length, place);
  if (stat(path, &status) == 0 && S_ISDIR(status.st_mode))
    snprintf(path + length, sizeof path - length, "%s%s", place[length - 1] == '/' ? "" : "/",
             state->file_name);
  try_file(state, path);
}

static void try_places(search *state, const char *recorded_path, const char *artefact) {
  for (const char *list = secure_getenv("TENON_PLUGIN_PATH"); list && *list;) {
    const size_t length = strcspn(list, ":");
    try_place(state, list, length);
    list += length + (list[length] ? 1 : 0);
  }
  /* Links are followed, since Python names an open file by one. */
  char real[PATH_MAX];
  if (artefact && realpath(artefact, real))
    try_place(state, real, (size_t)(file_name_of(real) - real));
  try_file(state, recorded_path);
}

tenon_error *tenon_plugin_find(const char *name, const char *version, const char *recorded_path,
                               const char *artefact, tenon_plugin_library *library) {
  search state = {name, version, file_name_of(recorded_path)};
  lock_entries();
  entry *known = best_loaded(name, version);
  if (known && known->chosen_at != 0)
    state.found = known;
  else
    try_places(&state, recorded_path, artefact);
  unlock_entries();
  if (!state.found)
    return tenon_fail(TENON_ERROR_UNSUPPORTED,
                      "the artefact needs the plug-in '%s' version %s; put %s beside it or in a folder of "
                      "TENON_PLUGIN_PATH, or compile the model again%s",
                      name, version, state.file_name, state.misses);
  *library = (tenon_plugin_library){state.found->table, state.found->path};
  return NULL;
}

const char *tenon_plugin_loaded_path(const char *name, const char *version) {
  lock_entries();
  const entry *known = best_loaded(name, version);
  unlock_entries();
  return known ? known->path : NULL;
}

const tenon_plugin *tenon_plugin_holding(const void *address) {
  Dl_info place;
  if (dladdr(address, &place))
    for (const entry *each = entries; each; each = each->next)
      if (each->base == place.dli_fbase)
        return each->table;
  return NULL;
}
