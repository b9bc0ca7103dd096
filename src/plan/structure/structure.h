/* A structure: all that the planner decides for a graph, with symbols in place of its sizes. It says which kernels run,
 * what they compute and which values have memory. It never changes once it is built, and serves every shape that its
 * guard accepts; sizes.h says how. */
#ifndef SINTER_PLAN_STRUCTURE_STRUCTURE_H
#define SINTER_PLAN_STRUCTURE_STRUCTURE_H

#include "plan/request.h"
#include "plan/structure/guard.h"

/* The memory of one value. */
typedef struct {
  symbol elements, offset; /* the offset is in bytes, within an evaluated node's buffer */
  int element_size, alignment;
  int node; /* the evaluated node that it belongs to, or NONE */
  bool output, reusable;
} storage_form;

/* Where one operand of one kernel lies. */
typedef struct {
  int storage;                /* NONE for a position, which has no memory */
  symbol part, first_element; /* the bytes to its value within the storage, and the elements from there */
} operand_place;

/* A kernel of the plan. Layers repeat their kernels, so many steps have the same form. */
typedef struct {
  int form;
  int copy_from, copy_to; /* if it is only the copy that an update starts with, the two storages; otherwise NONE */
} kernel_step;

/* An assign's new value would like the storage of the old one. */
typedef struct {
  int fresh, old;
} storage_wish;

typedef struct {
  int node, storage;
  symbol part;
  axis_order order;
} output_form;

/* A slice's start is first built into the plan where that makes better kernels. If a run of the same shape then has
 * another start, the plan is built again with that start given at run time. */
typedef struct {
  int node;
  bool fixed;
} slice_form;

typedef struct structure {
  struct structure *older; /* with the same skeleton */
  size_guard guard;        /* its givens are the outline's sizes, then the starts of the fixed slices */

  /* The distinct kernels. Their sizes, strides and constants are symbols, and their operands have no place. */
  ARRAY(kernel) forms;
  ARRAY(operand) operands;
  ARRAY(instruction) instructions;

  ARRAY(kernel_step) steps;
  ARRAY(operand_place) places; /* for each operand of each step */
  ARRAY(storage_form) storages;
  ARRAY(storage_wish) wishes;

  /* These name the trace's nodes by number. */
  ARRAY(output_form) outputs;
  ARRAY(int) scalar_nodes; /* the node that gives each run-time scalar */
  ARRAY(slice_form) slices;
  ARRAY(int) unstored; /* nodes that it computes but leaves pending */

  ARRAY(custom_kernel *) customs; /* held */
} structure;

/* Runs the passes of planner.h. NULL with the error set. */
structure *structure_build(const plan_request *request, const outline *parts);
void structure_free(structure *built);
int64_t structure_bytes(const structure *built);

#endif
