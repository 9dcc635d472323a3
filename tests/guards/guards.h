/* Runs generated code against guard pages, in the test programs, when TENON_GUARD_PAGES is 1.
 *
 * An arena's buffers are neighbours, so a kernel that strays from one goes unseen. Here each kernel of a run
 * is run twice more, on copies of its operands, its result and its scratch memory: once with each copy
 * starting at a protected page, and once with each ending at one. Operands are read-only, the rest starts as
 * junk, and the result must have the same bits. Then the whole run is repeated likewise, for the host code.
 *
 * The kernels are the shipped ones. The artefact only gains a function for each step, which gives its facts.
 */
#ifndef TENON_TESTS_GUARDS_H
#define TENON_TESTS_GUARDS_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The step's number follows. */
#define GUARD_FACTS_SYMBOL "tenon_facts_of_step_"
typedef int64_t (*guard_facts_function)(const void *symbols, int64_t fact);

/* The last is followed by the size of each other operand, and of the result. */
enum { FACT_KERNEL, FACT_TASKS, FACT_PHASES, FACT_SCRATCH_BYTES, FACT_BUFFER_COUNT, FACT_FIRST_BUFFER_BYTES };
/* As in `KernelSlot`. */
enum { SLOT_SYMBOLS, SLOT_STATUS, SLOT_FIRST_ERROR, SLOT_PHASE, SLOT_SHARED, SLOT_FIRST_BUFFER };

bool guards_are_on(void);
/* How many steps this process has checked. */
int64_t guarded_step_count(void);

#ifdef __cplusplus
}
#endif

#endif
