/* The source of bindings and of ports' accessors. In an accessor, `element` counts from the start of the port's window,
 * `at` is the cell of the binding that holds it, and `shift` is its first bit in a word. */
#include "webgpu/shader.h"

#include <inttypes.h>
#include <stdio.h>

static int cell_bytes(const port *used) { return used->cell == CELL_QUAD ? 16 : used->cell == CELL_PAIR ? 8 : 4; }
static bool is_part_of_word(const port *used) { return used->size * used->lanes < 4; }
static uint32_t mask_of(int bytes) { return (uint32_t)(((uint64_t)1 << 8 * bytes) - 1); }

static void write_value_type(shader *out, const port *used) {
  if (used->lanes > 1)
    WRITE(out, "array<%s, %d>", bits_type((size_t)used->size), used->lanes);
  else
    WRITE(out, "%s", bits_type((size_t)used->size));
}

static void write_lane_of_cell(shader *out, const port *used, int lane) {
  int byte = lane * used->size;
  if (used->size == 8)
    WRITE(out, "cell.%s, ", lane ? "zw" : "xy");
  else if (cell_bytes(used) == 4)
    WRITE(out, "(cell >> %du) & 0x%xu, ", 8 * byte, mask_of(used->size));
  else if (used->size == 4)
    WRITE(out, "cell[%d], ", lane);
  else
    WRITE(out, "(cell[%d] >> %du) & 0x%xu, ", byte / 4, byte % 4 * 8, mask_of(used->size));
}

static void write_load(shader *out, const port *used, const char *cell) {
  WRITE(out, used->cell == CELL_ATOMIC ? "let cell = atomicLoad(&%s)" : "let cell = %s", cell);
  WRITE(out, "%s;\nreturn ", is_part_of_word(used) ? " >> shift" : "");
  if (used->lanes == 1) {
    WRITE(out, used->size < 4 ? "cell & 0x%xu;\n" : "cell;\n", mask_of(used->size % 4));
    return;
  }
  write_value_type(out, used);
  WRITE(out, "(");
  for (int lane = 0; lane < used->lanes; lane++) write_lane_of_cell(out, used, lane);
  WRITE(out, ");\n");
}

/* The lanes of `value` as they lie in memory. */
static void write_packed(shader *out, const port *used) {
  if (used->lanes == 1) {
    WRITE(out, "value");
    return;
  }
  WRITE(out, "%s(", bits_type((size_t)cell_bytes(used)));
  for (int lane = 0; lane < used->lanes; lane++) {
    int byte = lane * used->size;
    WRITE(out, byte % 4 ? " | (value[%d] << %du)" : lane ? ", value[%d]" : "value[%d]", lane, byte % 4 * 8);
  }
  WRITE(out, ")");
}

/* `value` plus `old`. */
static void write_sum(shader *out, sn_dtype dtype) {
  if (dtype == SN_BOOL) {
    WRITE(out, "old | value");
    return;
  }
  sn_dtype working = dtype_for_arithmetic(dtype);
  text sum = {0};
  text_print(&sum, "merge_sum_%s(", dtype_name(working));
  write_cast(&sum, dtype, working, "old");
  text_add(&sum, ", ");
  write_cast(&sum, dtype, working, "value");
  text_add(&sum, ")");
  out->code.failed |= sum.failed;
  if (!sum.failed) write_cast(&out->code, working, dtype, sum.at);
  free(sum.at);
}

static void write_new_bits(shader *out, const port *used) {
  if (used->mode == PORT_ADD)
    write_sum(out, used->dtype);
  else
    write_packed(out, used);
}

static void write_exchange_loop(shader *out, const port *used, const char *cell) {
  uint32_t mask = mask_of(used->size * used->lanes);
  WRITE(out, "var seen = atomicLoad(&%s);\nloop {\nlet old = (seen >> shift) & 0x%xu;\nlet bits = ", cell, mask);
  write_new_bits(out, used);
  WRITE(out,
        ";\nlet tried = atomicCompareExchangeWeak(&%s, seen, (seen & ~(0x%xu << shift)) | (bits << shift));\n"
        "if tried.exchanged { break; }\nseen = tried.old_value;\n}\n",
        cell, mask);
}

static void write_store(shader *out, const port *used, const char *cell, int binding) {
  bool adds = used->mode == PORT_ADD;
  if (used->cell != CELL_ATOMIC) {
    if (adds) WRITE(out, "let old = %s;\n", cell);
    WRITE(out, "%s = ", cell);
    write_new_bits(out, used);
    WRITE(out, ";\n");
  } else if (used->size == 8) {
    WRITE(out,
          "let low = atomicAdd(&%s, value.x);\natomicAdd(&buffer%d[at + 1u], value.y + u32(low + value.x < low));\n",
          cell, binding);
  } else if (adds && used->size == 4 && dtype_is_integer(used->dtype)) {
    WRITE(out, "atomicAdd(&%s, value);\n", cell);
  } else if (used->contended) {
    write_exchange_loop(out, used, cell);
  } else {
    WRITE(out, "let old = (atomicLoad(&%s) >> shift) & 0x%xu;\nlet bits = ", cell, mask_of(used->size * used->lanes));
    write_new_bits(out, used);
    WRITE(out, ";\natomicXor(&%s, (old ^ bits) << shift);\n", cell);
  }
}

static void write_access(shader *out, const port *used, int binding) {
  char cell[32];
  (void)snprintf(cell, sizeof cell, "buffer%d[at]", binding);
  if (used->mode == PORT_LOAD)
    write_load(out, used, cell);
  else
    write_store(out, used, cell, binding);
}

static void write_accessor(shader *out, port *used) {
  used->first_word = out->words.count;
  shader_argument(out, first_element(used), "first_%s", used->name);
  WRITE(out, used->mode == PORT_LOAD ? "fn load_%s(number: u32) -> " : "fn store_%s(number: u32, value: ", used->name);
  write_value_type(out, used);
  WRITE(out, "%s {\nlet element = number + given.first_%s;\n", used->mode == PORT_LOAD ? "" : ")", used->name);
  if (is_part_of_word(used))
    WRITE(out, "let shift = (element * %du) & 31u;\n", 8 * used->size);
  else if (used->cell == CELL_ATOMIC)
    WRITE(out, "let shift = 0u;\n");
  int ratio = __builtin_ctz((unsigned)cell_bytes(used)) - __builtin_ctz((unsigned)used->size);
  WRITE(out, "let %s = element %s %du;\n", used->pages > 1 ? "whole" : "at", ratio < 0 ? "<<" : ">>", abs(ratio));
  if (used->pages > 1) {
    int64_t cells = out->prepared->device->limits.page_bytes / cell_bytes(used);
    WRITE(out, "let at = whole %% %" PRId64 "u;\nswitch whole / %" PRId64 "u {\n", cells, cells);
  }
  for (int page = used->pages; page-- > 0;) {
    if (used->pages > 1) WRITE(out, page ? "case %du {\n" : "default {\n", page);
    write_access(out, used, used->binding + page);
    WRITE(out, "}\n");
  }
  if (used->pages > 1) WRITE(out, "}\n}\n");
}

void write_accessors(shader *out) {
  static const char *const cells[] = {"u32", "vec2u", "vec4u", "atomic<u32>"};
  int declared = 0;
  for (size_t i = 0; i < out->ports.count; i++) {
    port *used = &out->ports.at[i];
    /* Every buffer is writable, since wgpu allows no buffer to be bound both ways at once. */
    for (; declared < used->binding + used->pages; declared++) {
      WRITE(out, "@group(0) @binding(%d) var<storage, read_write> ", declared + 1);
      if (used->cell == CELL_OWN)
        WRITE(out, "%s: array<%s_t>;\n", used->array_name, used->array_name);
      else
        WRITE(out, "buffer%d: array<%s>;\n", declared, cells[used->cell]);
    }
    if (used->cell != CELL_OWN) write_accessor(out, used);
  }
}
