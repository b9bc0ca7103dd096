/* The rounds of kernels/argsort.wgsl. Entries go back and forth between two halves of the scratch. */
#include "webgpu/shader.h"

#include <stdio.h>

enum { FIRST_RUN = 32 };

static sn_status add_round(backend_program *prepared, const kernel *work, int round) {
  const operand *x = &work->operands[0];
  sn_dtype compared = x->dtype == SN_BOOL ? SN_I32 : dtype_for_arithmetic(x->dtype);
  const char *key = dtype_name(compared);
  int64_t count = shape_elements(&x->shape), length = x->shape.at[1], made = (int64_t)FIRST_RUN << round;
  int size = 2 * (int)dtype_size(compared);
  int64_t half = round_up(count * size, MEMORY_ALIGNMENT);
  shader out;
  shader_begin(&out, prepared);
  shader_argument(&out, length, "length");
  shader_argument(&out, round ? made / 2 : made, "width");
  shader_argument(&out, work->attributes.argsort.descending, "descending");
  shader_port(
      &out, round ? port_of_scratch(&out, (round - 1) % 2 * half, count, size, PORT_LOAD) : port_of_named(x, PORT_LOAD),
      "x");
  WRITE(&out, "fn entry_at(at: u32, position: u32) -> placed_%s { return ", key);
  if (round) {
    WRITE(&out, "load_x(at); }\n");
  } else {
    WRITE(&out, "place_%s(", key);
    write_cast(&out.code, x->dtype, compared, "load_x(at)");
    WRITE(&out, ", position); }\n");
  }
  bool last = made >= length;
  shader_port(&out,
              last ? port_of_named(&work->operands[1], PORT_STORE)
                   : port_of_scratch(&out, round % 2 * half, count, size, PORT_STORE),
              "y");
  WRITE(&out, "fn put(at: u32, entry: placed_%s) { store_y(at, %s); }\n", key, last ? "vec2u(entry.x, 0u)" : "entry");
  char call[32];
  (void)snprintf(call, sizeof call, "%s_runs_%s(point);", round ? "merge" : "sort", key);
  return shader_end_points(&out, count, call);
}

sn_status add_argsort(backend_program *prepared, const kernel *work) {
  for (int round = 0; !round || (int64_t)FIRST_RUN << (round - 1) < work->operands[0].shape.at[1]; round++)
    TRY(add_round(prepared, work, round));
  return SN_OK;
}
