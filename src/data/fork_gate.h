/* A child of fork has only the thread that forked. A lock that a loader's thread held at that moment, in Sinter or in
 * the user's dataset, would stay held there for good. So those threads work inside a gate, and a fork first waits until
 * each has come out of it, which it does between any two examples. */
#ifndef SINTER_DATA_FORK_GATE_H
#define SINTER_DATA_FORK_GATE_H

#include <stdbool.h>

/* Makes forks wait from now on. False if memory runs out. */
bool fork_gate_install(void);
void fork_gate_enter(void);
void fork_gate_leave(void);
/* Lets a waiting fork go ahead. It does nothing on a thread that is not inside. */
void fork_gate_yield(void);

/* The number of forks that led to this process. A thread that was started under another number is gone. */
unsigned fork_generation(void);
/* Whether a fork since that generation gave up waiting, and so cut a thread off in the middle of its work. */
bool fork_cut_work_off_since(unsigned generation);

#endif
