/* A peer is one file of this folder and serve.c; bench/outside.py compiles it. It prints a line that describes it, and
 * then answers each line of standard input with a number:
 *
 *   check    writes its result, as raw f32, to the file "result"
 *   time N   makes N calls, and prints the seconds a call
 */
#ifndef SINTER_BENCH_SERVE_H
#define SINTER_BENCH_SERVE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

/* Each peer defines these. The first prints the description, without the end of the line. */
void peer_open(char **arguments);
void peer_call(void);
void peer_check(FILE *result);

/* Ends the process unless the condition holds. */
#define REQUIRE(condition) require(condition, #condition)
void require(bool holds, const char *text);
/* Memory that is aligned, and on huge pages where it is large, as Sinter's is. */
void *room_for(size_t bytes);
/* A whole file. `bytes` is optional. */
void *read_file(const char *name, size_t *bytes);
/* The next argument, as a number. */
int64_t next_number(char ***arguments);

/* For matrix products: out [batch, m, n] = a [batch, m, k] times b [batch, k, n], from the arguments "batch m k n" and
 * the files "a" and "b". */
typedef struct {
  int64_t batch, m, k, n;
  float *a, *b, *out;
} product;
product read_product(char **arguments);
void write_product(const product *done, FILE *result);

#endif
