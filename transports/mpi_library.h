/* The process's one MPI: starting it, taking turns at it, and ending it. */
#ifndef SINTER_TRANSPORTS_MPI_LIBRARY_H
#define SINTER_TRANSPORTS_MPI_LIBRARY_H

#include "base/error.h"

#include <mpi.h>
#include <pthread.h>

/* Held for every call of MPI, and never while waiting for another rank that may be far behind. */
extern pthread_mutex_t mpi_lock;

/* These need the lock. */

/* Initializes MPI unless the host has. `any_thread` says whether a thread of ours may call it at any time. */
sn_status mpi_acquire(bool *any_thread);
/* MPI is finalized at exit only if we initialized it and every acquire had an orderly release. Otherwise finalizing
 * could wait for ever, whereas the launcher ends a job one of whose processes leaves without it. */
void mpi_release(bool orderly);
/* SN_OK, or an error that names the call and the cause. */
sn_status mpi_check(int code, const char *call);

#define MPI(name, ...) mpi_check(name(__VA_ARGS__), #name)

#endif
