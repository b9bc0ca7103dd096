/* The links that chains are made of. vector/links.c has them for each instruction set.
 *
 * A chain takes a few vectors at a time through a whole run of f32 operations. The vectors stay in the processor's
 * registers, as the accumulator. Each link changes the accumulator and jumps to the next link, so an operation costs
 * its arithmetic and little else, and memory, the divider and the adders all work at once. */
#ifndef SINTER_CPU_FUSED_LINKS_H
#define SINTER_CPU_FUSED_LINKS_H

#include "cpu/fused/loops.h"

/* A link's number, from a table of link_loops. */
typedef int link_code;

enum { NO_LINK = 0, LINK_OPERANDS = 3, MOST_LINKS = 160 };

/* Its operands, x, y and z, are the numbers of views. A dense operand has its own value for each element. A splat has
 * one for the whole row. */
typedef struct {
  link_code code;
  int operand_count, operands[LINK_OPERANDS];
  bool is_splat[LINK_OPERANDS]; /* for the links that take either kind */
} chain_link;

/* What a link makes of its operands. Only the first two may have a splat as x. */
typedef enum {
  TERM_X,
  TERM_SPLAT,
  TERM_X_PLUS_Y,
  TERM_X_PLUS_SPLAT,
  TERM_X_MINUS_Y,
  TERM_X_MINUS_SPLAT,
  TERM_X_TIMES_Y,
  TERM_X_TIMES_SPLAT,
  TERM_SPLAT_MINUS_X,
  TERM_COUNT
} link_term;

/* What it then does with the accumulator and that term. */
typedef enum {
  JOIN_REPLACE,
  JOIN_ADD,
  JOIN_SUBTRACT,
  JOIN_SUBTRACT_FROM,
  JOIN_MULTIPLY,
  JOIN_DIVIDE,
  JOIN_DIVIDE_INTO,
  JOIN_MAXIMUM, /* from here on they take only the first two terms */
  JOIN_MINIMUM,
  JOIN_EQUAL, /* the comparisons give 1 or 0 */
  JOIN_NOT_EQUAL,
  JOIN_LESS,
  JOIN_GREATER,
  JOIN_LESS_EQUAL,
  JOIN_GREATER_EQUAL,
  JOIN_COUNT
} link_join;

typedef struct {
  int elements; /* of the accumulator; a multiple of CHUNK */
  int group;    /* chunks */
  link_code joins[JOIN_COUNT][TERM_COUNT];
  link_code functions[OPERATION_COUNT]; /* of the accumulator alone */
  link_code choices[OPERATION_COUNT];   /* where(the accumulator compared with x, y, z) */
  link_code square, rectify;
  link_code gate;  /* takes y in place of the accumulator if the bool x, a splat, is false */
  link_code save;  /* stores the accumulator to x */
  link_code fetch; /* asks the cache for x */
  void (*run)(const chain_link *links, int count, const view *views, int rows, int chunks, bool is_far);
} link_loops;

extern const link_loops ISA_VERSIONS(chain_links);

#endif
