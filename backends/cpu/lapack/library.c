#include "cpu/lapack/library.h"

#include "text/symbols.h"

#include <pthread.h>

#ifdef __APPLE__
#define LIBRARY_NAME "liblapacke.3.dylib"
#else
#define LIBRARY_NAME "liblapacke.so.3"
#endif

lapack_library lapack;
static bool usable;

static void open_library(void) {
  void *library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_LOCAL);
  usable = library != NULL;
#define X(name)                                                                                                        \
  usable = usable && find_function(library, "LAPACKE_s" #name "_work", (void *)&lapack.s##name) &&                     \
           find_function(library, "LAPACKE_d" #name "_work", (void *)&lapack.d##name);
  LAPACK_ROUTINES(X)
#undef X
}

bool lapack_open(void) {
  static pthread_once_t opening = PTHREAD_ONCE_INIT;
  pthread_once(&opening, open_library);
  return usable;
}
