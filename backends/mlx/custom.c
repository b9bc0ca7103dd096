/* Users' kernels: Metal source on the GPU, and the C function on the CPU device. Each is a segment of its own. */
#include "interface/custom.h"
#include "emitter/text.h"
#include "segment.h"

#include <inttypes.h>

static const char *const metal_types[DTYPE_COUNT] = {"bool",       "uint8_t", "uint16_t", "uint32_t", "uint64_t",
                                                     "int8_t",     "int16_t", "int32_t",  "int64_t",  "half",
                                                     "bfloat16_t", "float",   "double"};

bool custom_has_code(const kernel *job, bool on_gpu) {
  return on_gpu ? custom_definition(job)->metal.body != NULL : custom_definition(job)->cpu != NULL;
}

static void write_header(text *out, const kernel *job) {
  const custom_attributes *call = &job->attributes.custom;
  const sn_kernel_definition *is = custom_definition(job);
  for (size_t i = 0; i < is->constant_count; i++)
    text_print(out, "constant constexpr long %s = long(%" PRIu64 "ul);\n", is->constants[i],
               (uint64_t)call->constants[i]);
  for (int i = 0; i < job->operand_count; i++) {
    const char *name = custom_operand(call->kernel, (size_t)i)->name;
    text_print(out, "using %s_t = %s;\nconstant constexpr int %s_rank = %d;\n", name,
               metal_types[job->operands[i].dtype], name, job->operands[i].shape.count);
  }
  text_print(out, "%s\n", is->metal.header ? is->metal.header : "");
}

/* MLX declares the buffers, in an address space that depends on their size. */
static void write_body(text *out, const kernel *job) {
  text_add(out, "if (_sizes[0] == 0) return;\n");
  for (int i = 0; i < job->operand_count; i++) {
    const char *name = custom_operand(job->attributes.custom.kernel, (size_t)i)->name;
    text_print(out,
               "const auto %s = _operand%d;\nconst long %s_count = _sizes[%d];\nconst auto %s_shape = _sizes + %d;\n",
               name, i, name, i * METAL_SIZES, name, i * METAL_SIZES + 1);
  }
  for (const char *axis = "xyz"; *axis; axis++)
    text_print(out, "const long thread_%c = thread_position_in_grid.%c;\n", *axis, *axis);
  text_print(out, "{\n%s\n}\n", custom_definition(job)->metal.body);
}

static sn_status describe_call(const kernel *job, metal_call *call) {
  const custom_attributes *given = &job->attributes.custom;
  *call = (metal_call){.name = custom_definition(job)->name,
                       .input_count = (int)custom_definition(job)->input_count,
                       .operand_count = job->operand_count};
  for (int axis = 0; axis < 3; axis++) {
    const int64_t threads = round_up(given->threads[axis], given->group[axis]);
    if (threads > INT32_MAX)
      return fail(SN_ERROR_UNSUPPORTED, "%s: %" PRId64 " threads along %c are more than MLX allows", call->name,
                  threads, "xyz"[axis]);
    call->grid[axis] = (int)threads;
    call->group[axis] = (int)given->group[axis];
  }
  for (int i = 0; i < job->operand_count; i++) {
    const operand *view = &job->operands[i];
    const int64_t count = call->sizes[i][0] = shape_elements(&view->shape);
    if (count > INT32_MAX)
      return fail(SN_ERROR_UNSUPPORTED, "%s: %" PRId64 " elements are more than MLX allows", call->name, count);
    memcpy(&call->sizes[i][1], view->shape.at, (size_t)view->shape.count * sizeof(int64_t));
    call->operands[i] = (step){.kind = STEP_MEMORY,
                               .variant = view->slot,
                               .dtype = view->dtype,
                               .shape = BOX(count),
                               .numbers = {view->offset}};
  }
  return SN_OK;
}

static sn_status compile_metal(const kernel *job, bridge_kernel **compiled) {
  metal_call call;
  TRY(describe_call(job, &call));
  text header = {0}, body = {0};
  write_header(&header, job);
  write_body(&body, job);
  const sn_status status =
      header.failed || body.failed ? SN_ERROR_MEMORY : bridge_kernel_new(&call, header.at, body.at, compiled);
  free(header.at);
  free(body.at);
  return status;
}

sn_status translate_custom(translation *t, const kernel *job) {
  TRY(segment_end(t));
  if (!array_push(&t->made->segments, (segment){.custom = job})) return SN_ERROR_MEMORY;
  return t->steps.on_gpu ? compile_metal(job, &t->made->segments.at[t->made->segments.count - 1].metal) : SN_OK;
}

sn_status custom_run(const segment *part, const bindings *bound) {
  const kernel *job = part->custom;
  if (part->metal) return bridge_kernel_run(part->metal, bound);
  return job->attributes.custom.kernel->call(custom_definition(job)->cpu, job, bound, NULL);
}
