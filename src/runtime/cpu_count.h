/* How many threads to use when the user does not say. Every part of Tenon asks here. */
#ifndef TENON_RUNTIME_CPU_COUNT_H
#define TENON_RUNTIME_CPU_COUNT_H

#ifdef __cplusplus
extern "C" {
#endif

/* The CPUs that this thread may run on, or fewer if its container's quota is lower. At least 1. */
int tenon_host_cpu_count(void);

/* The CPUs' worth of time, rounded up, that the process's control group and all those above it allow; 0 if
 * there is no limit. `root` goes before each path that is read, and is "" outside tests. */
long tenon_cgroup_cpu_limit(const char *root);

#ifdef __cplusplus
}
#endif

#endif
