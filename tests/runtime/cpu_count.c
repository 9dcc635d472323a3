/* Prints the default number of threads. Given a folder that stands for /, it prints the cgroups' limit there.
 */
#include "runtime/cpu_count.h"

#include <stdio.h>

int main(int count, char **words) {
  printf("%ld\n", count > 1 ? tenon_cgroup_cpu_limit(words[1]) : tenon_host_cpu_count());
  return 0;
}
