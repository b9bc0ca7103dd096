/* What the files that write a fused kernel's source share. In the source:
 *
 *   v7, r7[u]  the lanes of instruction 7; those of a prefetched load or held value, for the thread's item u
 *   z7[u]      the team's sums over its rows, for store 7
 *   a7          the running state of reduction 7      k7  a constant or scalar      t7  a tile
 *   p2, s2_1   operand 2's first element, and its stride along axis 1; x2 is that of its index
 *   c1         the position along axis 1, of lane 0  n1  that axis's extent */
#ifndef SINTER_CUDA_FUSED_WRITER_H
#define SINTER_CUDA_FUSED_WRITER_H

#include "cuda/fused/source.h"

typedef struct {
  const schedule *plan;
  const phase *part;
  const fused_kernel *box;
  phase_source *result;
  script body;
  bool written[KERNEL_MAX_INSTRUCTIONS];   /* for values outside the loop, and those kept as r7 */
  bool read_back[KERNEL_MAX_INSTRUCTIONS]; /* in this pass, and so kept as r7 */
  const operand *vector;                   /* of a prologue: the operand that is in shared memory; see inline.h */
} writer;

#define WRITE(out, ...) SCRIPT(&(out)->body, __VA_ARGS__)

/* Adds a word to the kernel's arguments, and gives its number. */
size_t add_word(writer *out, word_kind kind, uint64_t value);

/* Declares the operands and the constants. */
void write_arguments(writer *out);
/* An expression for the value in lane l. */
void write_name(writer *out, int value);
/* Where the load or store begins; `skipped` are axes to leave out. */
void write_address(writer *out, int value, axis_set skipped);
/* Declares r7. */
void declare_kept(writer *out, int value);
/* Loads r7 from where that store has put it. */
void write_read_back(writer *out, int store);
/* Any instruction but a reduction. */
void write_instruction(writer *out, int value);

/* source.c */

void declare_extents(writer *out);
/* Turns the row-major position `rest` into the positions along the axes. */
void write_positions(writer *out, axis_set axes);
/* Issues those of the loads, which have no index, that stay in registers. */
void write_loads_ahead(writer *out, const bool *loads);
/* All the passes over a row that one block or cluster has. */
void write_whole(writer *out);

#endif
