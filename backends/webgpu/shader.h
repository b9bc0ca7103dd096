/* Writing one dispatch. A kernel declares its arguments and its ports, writes `fn run(block: u32, thread: u32)`, and
 * leaves bindings and the grid to this layer. It knows a value by its bits: a u32, or for 8 bytes a vec2u.
 *
 * An argument is the u32 `given.NAME`. A port is a range of memory with one accessor, which takes the number of an
 * element counted from the port's offset; a negative one wraps. With several lanes, the value is an array of them.
 *
 *   load_NAME(at) -> value        store_NAME(at, value), which for PORT_ADD adds */
#ifndef SINTER_WEBGPU_SHADER_H
#define SINTER_WEBGPU_SHADER_H

#include "webgpu/program.h"

typedef enum {
  PORT_LOAD,
  PORT_STORE,
  PORT_ADD,
  PORT_ARRAY /* no accessor: the array NAME of NAME_t, for a user's kernel */
} port_mode;

/* The type of a binding's array. */
typedef enum { CELL_WORD, CELL_PAIR, CELL_QUAD, CELL_ATOMIC, CELL_OWN } cell_kind;

typedef struct port {
  char name[16];
  const char *array_name;
  port_mode mode;
  bool written;
  bool contended; /* several threads may store to one element */
  sn_dtype dtype;
  int size, lanes; /* an element's bytes, up to 16, and as many lanes as fit those */
  slot_range range;
  int64_t offset;

  /* Set by lay_out. Its range is in `pages` bindings of one page each, or in one of any size. */
  cell_kind cell;
  int binding, pages;
  int64_t start;     /* of the first binding */
  size_t first_word; /* set by write_accessors: the argument that holds first_element */
} port;

static inline int64_t first_element(const port *used) { return (used->offset - used->start) / used->size; }

typedef struct {
  backend_program *prepared;
  text code, fields;
  ARRAY(uint32_t) words;
  ARRAY(scalar_use) scalars;
  ARRAY(port) ports;
  dispatch made;
} shader;

#define WRITE(out, ...) text_print(&(out)->code, __VA_ARGS__)

void shader_begin(shader *out, backend_program *prepared);
void shader_argument(shader *out, int64_t value, const char *name_format, ...) SN_PRINTF(3, 4);
/* Makes the last `word_count` arguments stand for the run's scalar number `source`. */
void shader_use_scalar(shader *out, int source, size_t word_count);

/* A port, yet to be added, on the elements of a view with these sizes. */
port port_of(const operand *view, const int64_t *sizes, int rank, port_mode mode);
static inline port port_of_named(const operand *view, port_mode mode) {
  return port_of(view, view->shape.at, view->shape.count, mode);
}
/* One on `count` elements of the kernel's scratch, from byte `offset`, a multiple of 16. */
port port_of_scratch(shader *out, int64_t offset, int64_t count, int size, port_mode mode);
void shader_port(shader *out, port added, const char *name_format, ...) SN_PRINTF(3, 4);

/* These add the dispatch to the program, and free the shader whatever happens. */
sn_status shader_end(shader *out, int threads, int64_t blocks);
/* For a kernel without barriers: `call` is a statement that runs for each `point` under `given.points`. */
sn_status shader_end_points(shader *out, int64_t points, const char *call);
/* For one that has its own entry point and takes nothing from the library. */
sn_status shader_end_as_written(shader *out, const uint32_t grid[3]);
/* For one that is laid out, and has its pipeline and grid in `made`. */
sn_status shader_end_compiled(shader *out);
/* Frees it and adds nothing. */
void shader_discard(shader *out);

const char *bits_type(size_t bytes);
/* The cast of the expression `value`. */
void write_cast(text *out, sn_dtype from, sn_dtype to, const char *value);
void write_bits(text *out, scalar value, sn_dtype dtype);

/* layout.c: places the ports in the device's bindings, and sets those and the staged ranges in `made`. */
sn_status lay_out(shader *out);
/* accessors.c: declares the bindings and the accessors. */
void write_accessors(shader *out);

#endif
