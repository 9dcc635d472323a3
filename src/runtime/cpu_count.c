#define _GNU_SOURCE
#include "runtime/cpu_count.h"

#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The most that Linux can be built for. A smaller mask than the kernel's is refused. */
enum { CPU_LIMIT = 8192 };

/* What counts of a line of /proc/self/mountinfo. */
typedef struct mounted {
  char *group; /* The control group that appears at `place`. */
  char *place, *type, *options;
} mounted;

static FILE *open_under(const char *folder, const char *name) {
  char path[PATH_MAX];
  return snprintf(path, sizeof path, "%s/%s", folder, name) < (int)sizeof path ? fopen(path, "re") : NULL;
}

static bool lists_cpu(char *list) {
  while (list)
    if (strcmp(strsep(&list, ","), "cpu") == 0)
      return true;
  return false;
}

/* Each line of the file is "number:controllers:path", and version 2 names no controllers. */
static bool find_own_group(const char *root, bool version_2, char group[PATH_MAX]) {
  FILE *file = open_under(root, "proc/self/cgroup");
  if (!file)
    return false;
  char *line = NULL;
  bool found = false;
  for (size_t capacity = 0; !found && getline(&line, &capacity, file) > 0;) {
    char *rest = line;
    strsep(&rest, ":");
    char *controllers = strsep(&rest, ":");
    found = rest && (version_2 ? *controllers == '\0' : lists_cpu(controllers)) &&
            snprintf(group, PATH_MAX, "%s", strsep(&rest, "\n")) < PATH_MAX;
  }
  free(line);
  fclose(file);
  return found;
}

/* The kernel writes a space in a path as \040. */
static char *unescape(char *path) {
  char *to = path;
  for (const char *from = path; *from; ++to) {
    const bool is_octal = *from == '\\' && strspn(from + 1, "01234567") >= 3;
    *to = (char)(is_octal ? (from[1] - '0') * 64 + (from[2] - '0') * 8 + (from[3] - '0') : *from);
    from += is_octal ? 4 : 1;
  }
  *to = '\0';
  return path;
}

/* "36 27 0:32 GROUP PLACE rw,relatime shared:5 - TYPE source OPTIONS" */
static bool parse_mount(char *line, mounted *mount) {
  char *rest = strstr(line, " - ");
  for (int skipped = 0; skipped < 3; ++skipped)
    strsep(&line, " ");
  mount->group = strsep(&line, " ");
  mount->place = strsep(&line, " ");
  if (!rest || !line)
    return false;
  rest += strlen(" - ");
  mount->type = strsep(&rest, " ");
  strsep(&rest, " ");
  mount->options = strsep(&rest, "\n");
  return mount->options != NULL;
}

/* A word such as "max" reads as 0, and so does a file that is not there. */
static long read_number(const char *folder, const char *name, int skipped) {
  FILE *file = open_under(folder, name);
  if (!file)
    return 0;
  char line[64];
  char *rest = fgets(line, sizeof line, file);
  fclose(file);
  for (; skipped > 0; --skipped)
    strsep(&rest, " ");
  return rest ? strtol(rest, NULL, 10) : 0;
}

static long limit_of_group(const char *folder, bool version_2) {
  const long quota = read_number(folder, version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
  if (quota <= 0)
    return 0;
  const long period =
      version_2 ? read_number(folder, "cpu.max", 1) : read_number(folder, "cpu.cfs_period_us", 0);
  return period > 0 ? (quota - 1) / period + 1 : 0;
}

static long tighter(long a, long b) { return a == 0 || (b != 0 && b < a) ? b : a; }

/* What follows `ancestor` in `group`, or null if the group is not under it. */
static const char *path_below(const char *ancestor, const char *group) {
  const size_t length = strcmp(ancestor, "/") == 0 ? 0 : strlen(ancestor);
  const char *rest = strncmp(ancestor, group, length) == 0 ? group + length : NULL;
  /* A group outside the process's namespace starts with "/..". */
  const bool is_outside = !rest || strcmp(rest, "/..") == 0 || strncmp(rest, "/../", 4) == 0;
  return !is_outside && (*rest == '/' || *rest == '\0') ? rest : NULL;
}

static long limit_in_mount(const char *root, const mounted *mount) {
  const bool version_2 = strcmp(mount->type, "cgroup2") == 0;
  char group[PATH_MAX], folder[PATH_MAX];
  if (!(version_2 || (strcmp(mount->type, "cgroup") == 0 && lists_cpu(mount->options))) ||
      !find_own_group(root, version_2, group))
    return 0;
  const char *below = path_below(unescape(mount->group), group);
  if (!below || snprintf(folder, sizeof folder, "%s%s%s", root, unescape(mount->place), below) >= PATH_MAX)
    return 0;
  char *const own_part = folder + strlen(folder) - strlen(below);
  long limit = limit_of_group(folder, version_2);
  for (char *slash; (slash = strrchr(own_part, '/'));) {
    *slash = '\0';
    limit = tighter(limit, limit_of_group(folder, version_2));
  }
  return limit;
}

long tenon_cgroup_cpu_limit(const char *root) {
  FILE *file = open_under(root, "proc/self/mountinfo");
  if (!file)
    return 0;
  char *line = NULL;
  long limit = 0;
  for (size_t capacity = 0; getline(&line, &capacity, file) > 0;) {
    mounted mount;
    if (parse_mount(line, &mount))
      limit = tighter(limit, limit_in_mount(root, &mount));
  }
  free(line);
  fclose(file);
  return limit;
}

int tenon_host_cpu_count(void) {
  cpu_set_t allowed[CPU_LIMIT / CPU_SETSIZE];
  const long count = sched_getaffinity(0, sizeof allowed, allowed) == 0 ? CPU_COUNT_S(sizeof allowed, allowed)
                                                                        : sysconf(_SC_NPROCESSORS_ONLN);
  return count > 1 ? (int)tighter(count, tenon_cgroup_cpu_limit("")) : 1;
}
