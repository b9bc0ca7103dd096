#include "webgpu/shader.h"

#include <inttypes.h>
#include <stdio.h>

enum { POINTS_IN_BLOCK = 128, WORD_ALIGNMENT = MEMORY_ALIGNMENT / sizeof(uint32_t) };

void shader_begin(shader *out, backend_program *prepared) {
  *out = (shader){.prepared = prepared};
  shader_argument(out, 0, "zero");
}

void shader_argument(shader *out, int64_t value, const char *name_format, ...) {
  char name[48];
  va_list arguments;
  va_start(arguments, name_format);
  (void)vsnprintf(name, sizeof name, name_format, arguments);
  va_end(arguments);
  text_print(&out->fields, "%s: u32, ", name);
  if (!array_push(&out->words, (uint32_t)value)) out->code.failed = true;
}

void shader_use_scalar(shader *out, int source, size_t word_count) {
  if (!array_push(&out->scalars, (scalar_use){out->words.count - word_count, word_count, source}))
    out->code.failed = true;
}

port port_of(const operand *view, const int64_t *sizes, int rank, port_mode mode) {
  int size = (int)dtype_size(view->dtype);
  slot_range range = {view->slot, view->offset, view->offset + size};
  for (int axis = 0; axis < rank; axis++)
    *(view->strides[axis] < 0 ? &range.begin : &range.end) += (sizes[axis] - 1) * view->strides[axis] * size;
  if (view->index_stride) range = (slot_range){view->slot, view->begin, view->end};
  return (port){.mode = mode,
                .written = mode == PORT_ARRAY ? view->written : mode != PORT_LOAD,
                .dtype = view->dtype,
                .size = size,
                .lanes = 1,
                .range = range,
                .offset = view->offset};
}

port port_of_scratch(shader *out, int64_t offset, int64_t count, int size, port_mode mode) {
  backend_program *prepared = out->prepared;
  prepared->scratch_bytes = max_i64(prepared->scratch_bytes, round_up(offset + count * size, VECTOR_ALIGNMENT));
  offset += prepared->code->slots[WORKSPACE_SLOT].bytes;
  return (port){.mode = mode,
                .written = mode != PORT_LOAD,
                .size = size,
                .lanes = 1,
                .range = {WORKSPACE_SLOT, offset, offset + count * size},
                .offset = offset};
}

void shader_port(shader *out, port added, const char *name_format, ...) {
  va_list arguments;
  va_start(arguments, name_format);
  (void)vsnprintf(added.name, sizeof added.name, name_format, arguments);
  va_end(arguments);
  if (!array_push(&out->ports, added)) out->code.failed = true;
}

const char *bits_type(size_t bytes) { return bytes <= 4 ? "u32" : bytes == 8 ? "vec2u" : "vec4u"; }

void write_bits(text *out, scalar value, sn_dtype dtype) {
  if (dtype_size(dtype) == 8)
    text_print(out, "vec2u(0x%xu, 0x%xu)", value.u32, (uint32_t)(value.u64 >> 32));
  else
    text_print(out, "0x%xu", value.u32);
}

void write_cast(text *out, sn_dtype from, sn_dtype to, const char *value) {
  if (from == to) {
    text_add(out, value);
    return;
  }
  if (from == SN_BOOL) from = SN_I32;
  sn_dtype source = dtype_for_arithmetic(from), target = dtype_for_arithmetic(to);
  bool narrows = target != to, saturates = narrows && dtype_is_float(from) && dtype_is_integer(to);
  if (narrows) text_print(out, "narrow_%s(", dtype_name(to));
  if (saturates) text_print(out, "saturate_%s(", dtype_name(to));
  if (source != target) text_print(out, "%s_from_%s(", dtype_name(target), dtype_name(source));
  if (source != from) text_print(out, "widen_%s(", dtype_name(from));
  text_print(out, "%s%.*s", value, narrows + saturates + (source != target) + (source != from), "))))");
}

/* One dispatch's arguments lie in one buffer. */
static sn_status keep_arguments(shader *out) {
  backend_program *prepared = out->prepared;
  int64_t count = round_up((int64_t)out->words.count, WORD_ALIGNMENT), first = (int64_t)prepared->words.count;
  int64_t chunk = prepared->device->limits.chunk_bytes / (int64_t)sizeof(uint32_t);
  if (first % chunk + count > chunk) first = round_up(first, chunk);
  if (!array_reserve(&prepared->words, (size_t)(first + count))) return SN_ERROR_MEMORY;
  memset(prepared->words.at + prepared->words.count, 0,
         ((size_t)(first + count) - prepared->words.count) * sizeof(uint32_t));
  memcpy(prepared->words.at + first, out->words.at, out->words.count * sizeof(uint32_t));
  prepared->words.count = (size_t)(first + count);
  out->made.first_word = (size_t)first;
  out->made.word_count = (size_t)count;
  out->made.first_scalar = prepared->scalars.count;
  out->made.scalar_count = out->scalars.count;
  for (size_t i = 0; i < out->scalars.count; i++) {
    out->scalars.at[i].word += (size_t)first;
    if (!array_push(&prepared->scalars, out->scalars.at[i])) return SN_ERROR_MEMORY;
  }
  return SN_OK;
}

static sn_status compile_shader(shader *out, bool link) {
  if (out->code.failed) return SN_ERROR_MEMORY;
  TRY(lay_out(out));
  write_accessors(out);
  if (out->fields.failed) return SN_ERROR_MEMORY;
  WRITE(out, "struct sinter_arguments { %s}\n@group(0) @binding(0) var<uniform> %s: sinter_arguments;\n",
        out->fields.at, link ? "given" : "sinter_given");
  if (out->code.failed) return SN_ERROR_MEMORY;
  return pipeline_acquire(out->prepared->device, &out->code, link, (int)out->made.bindings.count, &out->made.compiled);
}

void shader_discard(shader *out) {
  dispatch_free(&out->made);
  free(out->code.at);
  free(out->fields.at);
  free(out->words.at);
  free(out->scalars.at);
  free(out->ports.at);
}

static sn_status shader_free(shader *out, sn_status status) {
  shader_discard(out);
  return status;
}

sn_status shader_end_compiled(shader *out) {
  out->made.ports = out->ports.at, out->made.port_count = out->ports.count;
  out->ports.at = NULL;
  if (keep_arguments(out) != SN_OK || !array_push(&out->prepared->dispatches, out->made))
    return shader_free(out, SN_ERROR_MEMORY);
  out->made = (dispatch){0};
  return shader_free(out, SN_OK);
}

static sn_status add_dispatch(shader *out, bool link) {
  const sn_status status = compile_shader(out, link);
  return status == SN_OK ? shader_end_compiled(out) : shader_free(out, status);
}

sn_status shader_end_as_written(shader *out, const uint32_t grid[3]) {
  memcpy(out->made.grid, grid, sizeof out->made.grid);
  return add_dispatch(out, false);
}

sn_status shader_end(shader *out, int threads, int64_t blocks) {
  int64_t most = out->prepared->device->limits.workgroups;
  int64_t lines = divide_up(blocks, most), planes = divide_up(lines, most);
  if (planes > most || blocks > INT32_MAX)
    return shader_free(out, fail(SN_ERROR_UNSUPPORTED,
                                 "webgpu: a kernel needs %" PRId64 " workgroups, more than a dispatch has", blocks));
  uint32_t *grid = out->made.grid;
  grid[2] = (uint32_t)planes;
  grid[1] = (uint32_t)divide_up(lines, planes);
  grid[0] = (uint32_t)divide_up(blocks, planes * grid[1]);
  shader_argument(out, grid[0], "grid_x");
  shader_argument(out, grid[1], "grid_y");
  shader_argument(out, blocks, "blocks");
  /* Mesa looks for branches that depend on arguments alone, along every path to them, which for a random number never
   * ends. So values start from opaque(argument), where that search stops, since it also depends on the workgroup. */
  WRITE(out, "var<private> opaque_zero: u32;\nfn opaque(x: u32) -> u32 { return opaque_zero | x; }\n");
  WRITE(out,
        "const THREADS = %du;\n@compute @workgroup_size(THREADS)\n"
        "fn sinter_main(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) thread: u32) {\n"
        "opaque_zero = group.x & given.zero;\n"
        "let block = group.x + given.grid_x * (group.y + given.grid_y * group.z);\n"
        "if block < given.blocks { run(block, thread); }\n}\n",
        threads);
  return add_dispatch(out, true);
}

sn_status shader_end_points(shader *out, int64_t points, const char *call) {
  if (points > INT32_MAX)
    return shader_free(
        out, fail(SN_ERROR_UNSUPPORTED, "webgpu: a kernel needs %" PRId64 " threads, more than 32 bits count", points));
  shader_argument(out, points, "points");
  WRITE(out,
        "fn run(block: u32, thread: u32) {\nlet point = block * THREADS + thread;\nif point < given.points { %s }\n}\n",
        call);
  return shader_end(out, POINTS_IN_BLOCK, divide_up(points, POINTS_IN_BLOCK));
}
