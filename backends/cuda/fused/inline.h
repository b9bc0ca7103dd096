/* Small fused kernels as functions inside a hand-written kernel that makes or takes one vector. The source follows
 * kernels/{arithmetic,teams}.cu, and defines:
 *
 *   struct attached                     the kernel's parameter that holds these functions' arguments
 *   prologue(attached, shared, vector)  every block computes the whole vector into its shared memory, and the first
 * block makes the kernel's other stores; it calls await_inputs() epilogue(attached, place)           gives a function
 * that takes the vector's element at that place
 *
 * Both read scalars, and slots that the program does not write, ahead of await_inputs(). So the kernel may start early
 * only within a graph, where no other program's work comes before it. */
#ifndef SINTER_CUDA_FUSED_INLINE_H
#define SINTER_CUDA_FUSED_INLINE_H

#include "cuda/fused/source.h"
#include "cuda/program/runner.h"

enum { MOST_EPILOGUES = 3 };

/* Whether the kernel makes all of `vector`, which has that many elements, and is small enough for each block to repeat.
 */
bool can_be_prologue(const kernel *work, const operand *vector, int64_t elements);
/* Whether each of its points needs just one element of `vector`, and no other point needs that one. */
bool can_be_epilogue(const kernel *work, const operand *vector);

/* Each `vector` is the hand-written kernel's own operand. */
typedef struct {
  const kernel *prologue; /* or NULL */
  const kernel *epilogues;
  int epilogue_count, threads;
  const operand *taken, *made;
} inline_request;

typedef struct {
  phase_source written;
  int count;
  struct {
    const kernel *work;
    size_t words_end;
  } parts[1 + MOST_EPILOGUES];
  bool wide; /* OFFSET must be i64 */
} inline_source;

/* `result` starts as zero. The caller frees its script and its words, also after a failure. */
sn_status write_inline(const preparation *context, const inline_request *request, inline_source *result);
/* Fills `attached`, which has at most MOST_WORDS. */
void resolve_inline(const inline_source *source, const launch *at, uint64_t *words);

#endif
