/* NVRTC: from CUDA C++ to machine code. It needs no GPU. */
#ifndef SINTER_CUDA_COMPILER_H
#define SINTER_CUDA_COMPILER_H

#include "base/error.h"

typedef struct {
  void *bytes; /* release with free() */
  size_t size;
} machine_code;

sn_status compiler_load(void);

/* The rest need compiler_load to have succeeded. */

/* 100 * major + minor. */
int compiler_version(void);
/* One line with all that decides the machine code besides the source. */
void compiler_identify(int architecture, char *identity, size_t size);
/* The error holds the compiler's messages, in which the source is called `name`. */
sn_status compiler_run(const char *source, const char *name, int architecture, machine_code *code);

#endif
