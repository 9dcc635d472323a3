/* What keeps the runtime usable in the child of a fork, which has only the thread that forked. */
#ifndef TENON_RUNTIME_FORKING_H
#define TENON_RUNTIME_FORKING_H

/* How many forks lie between this process and the one that loaded the runtime. */
unsigned tenon_fork_count(void);

/* A fork waits while any thread is between these two, since glibc would leave the child's dynamic loader
 * locked or half changed. Every `dlopen` and `dlclose` goes between them. They do not nest. */
void tenon_delay_forks(void);
void tenon_allow_forks(void);

#endif
