/* The WGSL of a fused kernel. WGSL's compilers do not unroll loops, so a thread's items and lanes are written out:
 *
 *   v7_1_3   the bits of instruction 7 for the thread's item 1, in lane 3; 0 for either if they do not vary with it
 *   c2_1     that item's position along axis 2, of lane 0       ok_1    whether the item exists
 *   a7_3     the running state of reduction 7, in lane 3        item_1  its number, or the last if it does not exist
 *   t7       the tile through which load 7 is transposed
 *
 * An item that does not exist loads what the last one does, so that only stores and reductions need a test. */
#ifndef SINTER_WEBGPU_FUSED_WRITER_H
#define SINTER_WEBGPU_FUSED_WRITER_H

#include "emitter/schedule.h"
#include "webgpu/shader.h"

typedef struct {
  shader *to;
  const schedule *plan;
  const fused_kernel *box;
  const operand *product; /* in an epilogue, loads of this are the array `product` */
  bool written[KERNEL_MAX_INSTRUCTIONS];
  bool declared[KERNEL_MAX_INSTRUCTIONS]; /* it has its port or its arguments */
} writer;

#define EMIT(out, ...) WRITE((out)->to, __VA_ARGS__)

typedef struct {
  char text[24];
} value_name;

/* values.c */
void writer_begin(writer *out, shader *to, const schedule *plan);
value_name name_of(const writer *out, int value, int item, int lane);
/* Turns the row-major position `rest`, an expression, into those along the axes. */
void write_positions(writer *out, axis_set axes, int item, const char *rest);
/* Puts the element at item 0's positions into line `across` of the load's tile. */
void write_tile_load(writer *out, int value);
/* Any instruction but a reduction. */
void write_instruction(writer *out, int value, int item);

/* source.c */
/* The size of a reduction's state in one lane. */
int state_bytes(const fused_kernel *box, int value);
sn_status add_phase(backend_program *prepared, const schedule *plan, const phase *part);
/* For an element-wise kernel: `fn epilogue(item_0: u32, product: array<u32, LANES>)`. */
void write_epilogue(shader *to, const schedule *plan, const operand *product);

/* pieces.c: adds the device's limits to the caller's. */
void schedule_for_device(schedule *plan, const backend_program *prepared, const kernel *work, schedule_limits limits);

#endif
