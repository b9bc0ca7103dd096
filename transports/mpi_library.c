#include "mpi_library.h"

#include <stdlib.h>
#include <unistd.h>

pthread_mutex_t mpi_lock = PTHREAD_MUTEX_INITIALIZER;

static pid_t initializer; /* 0 if that was the host; a forked child must not finalize */
static int users;

sn_status mpi_check(int code, const char *call) {
  if (code == MPI_SUCCESS) return SN_OK;
  char text[MPI_MAX_ERROR_STRING] = "";
  int length;
  MPI_Error_string(code, text, &length);
  return fail(SN_ERROR_BACKEND, "%s: %s", call, text);
}

static void finalize(void) {
  if (initializer != getpid()) return;
  pthread_mutex_lock(&mpi_lock);
  int finalized = 0;
  if (!users && MPI_Finalized(&finalized) == MPI_SUCCESS && !finalized) MPI_Finalize();
  pthread_mutex_unlock(&mpi_lock);
}

static sn_status initialize(void) {
  int level;
  /* The host may yet call MPI itself, while our thread does. */
  TRY(MPI(MPI_Init_thread, NULL, NULL, MPI_THREAD_MULTIPLE, &level));
  initializer = getpid();
  if (atexit(finalize) != 0) return fail(SN_ERROR_MEMORY, "cannot arrange to finalize MPI at exit");
  return MPI(MPI_Comm_set_errhandler, MPI_COMM_WORLD, MPI_ERRORS_RETURN);
}

sn_status mpi_acquire(bool *any_thread) {
  int initialized, finalized, level, on_main_thread;
  TRY(MPI(MPI_Finalized, &finalized));
  if (finalized) return fail(SN_ERROR_BACKEND, "the program has finalized MPI, which cannot start again");
  TRY(MPI(MPI_Initialized, &initialized));
  if (!initialized) TRY(initialize());
  TRY(MPI(MPI_Query_thread, &level));
  TRY(MPI(MPI_Is_thread_main, &on_main_thread));
  if (level < MPI_THREAD_SERIALIZED && !on_main_thread)
    return fail(SN_ERROR_BACKEND, "the program initialized MPI for one thread alone, and this is another");
  *any_thread = level == MPI_THREAD_MULTIPLE;
  users++;
  return SN_OK;
}

void mpi_release(bool orderly) { users -= orderly; }
