/* Opening NVIDIA's shared libraries at run time. */
#ifndef SINTER_CUDA_LIBRARY_H
#define SINTER_CUDA_LIBRARY_H

#include "base/error.h"

#include <pthread.h>

typedef struct {
  const char *name;
  size_t offset; /* of the function's pointer in the table */
} library_symbol;

/* For lists of the form `#define FUNCTIONS(X) X(cuInit) ...`. A name that the maker's header maps to a versioned one is
 * mapped in the table, in the look-up and at each call alike. */
#define LIBRARY_FIELD(name) __typeof__(name) *name; /* NOLINT(bugprone-macro-parentheses): a declarator */
#define LIBRARY_TEXT(name) #name
#define LIBRARY_SYMBOL(table_type, name) {LIBRARY_TEXT(name), offsetof(table_type, name)},

/* A static object: the first four fields are set, and the rest zero. */
typedef struct {
  const char *file; /* "libcublasLt.so.13" */
  const library_symbol *symbols;
  size_t symbol_count;
  void *table;
  _Atomic(void *) handle;
} shared_library;

/* Fills the table on the first call that succeeds; later calls are quick. It asks the system's loader, then looks in
 * the toolkit's usual folders, and never in the working directory. The library stays open for good. */
sn_status library_load(shared_library *library);

/* Whether library_load would find the file, without the cost of loading it. Sets no error. */
bool library_exists(const char *file);

#endif
