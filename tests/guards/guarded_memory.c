#define _GNU_SOURCE
#include "guarded_memory.h"

#include "runtime/error.h"

#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Far more than a page, since a stray row lies a whole stride away. As floats, the junk is NaN. */
enum { GUARD_BYTES = 1 << 20, JUNK = 0xff };

static struct sigaction earlier_action;
static _Thread_local sigjmp_buf *escape;
static _Thread_local const char *fault_address;

static void require(bool granted) {
  if (granted)
    return;
  perror("cannot make guarded memory");
  abort();
}

/* qemu refuses to protect no pages. */
static void allow(const guarded_block *block, int protection) {
  const size_t open = block->mapping_size - 2 * (size_t)GUARD_BYTES;
  require(open == 0 || mprotect(block->mapping + GUARD_BYTES, open, protection) == 0);
}

static guarded_block *add_block(guarded_blocks *blocks, const char *role, int number, size_t size) {
  guarded_block *items = realloc(blocks->items, (blocks->count + 1) * sizeof *items);
  require(items != NULL);
  blocks->items = items;
  guarded_block *block = &items[blocks->count++];
  const size_t page = sysconf(_SC_PAGESIZE), open = (size + page - 1) / page * page;
  *block = (guarded_block){.size = size, .mapping_size = GUARD_BYTES + open + GUARD_BYTES};
  snprintf(block->name, sizeof block->name, number < 0 ? "%s" : "%s %d", role, number);
  block->mapping = mmap(NULL, block->mapping_size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  require(block->mapping != MAP_FAILED);
  allow(block, PROT_READ | PROT_WRITE);
  block->data = block->mapping + GUARD_BYTES + (blocks->side == FLUSH_AT_END ? open - size : 0);
  return block;
}

void *add_read_only_copy(guarded_blocks *blocks, const char *role, int number, const void *data,
                         size_t size) {
  const guarded_block *block = add_block(blocks, role, number, size);
  if (size != 0)
    memcpy(block->data, data, size);
  allow(block, PROT_READ);
  return block->data;
}

void *add_junk(guarded_blocks *blocks, const char *role, int number, size_t size) {
  return memset(add_block(blocks, role, number, size)->data, JUNK, size);
}

void release_blocks(guarded_blocks *blocks) {
  for (size_t i = 0; i < blocks->count; ++i)
    munmap(blocks->items[i].mapping, blocks->items[i].mapping_size);
  free(blocks->items);
}

static void on_fault(int signal, siginfo_t *details, void *unused) {
  if (escape) {
    fault_address = details->si_addr;
    siglongjmp(*escape, 1);
  }
  /* The instruction faults again, for the program's own handler. */
  sigaction(SIGSEGV, &earlier_action, NULL);
}

static pthread_mutex_t handler_lock = PTHREAD_MUTEX_INITIALIZER;

static bool finishes(void (*work)(void *), void *argument) {
  sigjmp_buf here;
  if (sigsetjmp(here, true) != 0)
    return false;
  escape = &here;
  work(argument);
  return true;
}

static tenon_error *describe_fault(const guarded_blocks *blocks, const char *culprit) {
  for (size_t i = 0; i < blocks->count; ++i) {
    const guarded_block *block = &blocks->items[i];
    if ((uintptr_t)fault_address - (uintptr_t)block->mapping >= block->mapping_size)
      continue;
    const ptrdiff_t at = fault_address - block->data;
    const char *deed = at < 0 ? "strays before" : (size_t)at < block->size ? "writes to" : "strays past";
    return tenon_fail(TENON_ERROR_INTERNAL, "guard pages: %s %s %s, at byte %td of %zu", culprit, deed,
                      block->name, at, block->size);
  }
  return tenon_fail(TENON_ERROR_INTERNAL, "guard pages: %s faults at %p, near none of its buffers", culprit,
                    (const void *)fault_address);
}

tenon_error *run_guarded(const guarded_blocks *blocks, const char *culprit, void (*work)(void *),
                         void *argument) {
  pthread_mutex_lock(&handler_lock);
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO}, &earlier_action);
  const bool finished = finishes(work, argument);
  escape = NULL;
  sigaction(SIGSEGV, &earlier_action, NULL);
  pthread_mutex_unlock(&handler_lock);
  return finished ? NULL : describe_fault(blocks, culprit);
}
