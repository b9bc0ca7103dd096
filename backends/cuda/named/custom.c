/* Users' kernels: a body that is wrapped in a function and compiled, or a function that queues work itself. */
#include "interface/custom.h"
#include "base/dtype.h"
#include "cuda/program/runner.h"

#include <inttypes.h>

enum { MOST_GROUPS_ALONG_Y_AND_Z = 65535, DEEPEST_GROUP = 64 };

/* An element of the kernel's one parameter. Sizes are given at run time, so that many shapes share the code. */
typedef struct {
  CUdeviceptr data;
  int64_t count, shape[SN_MAX_RANK];
} passed_operand;

typedef struct {
  device_function *function;
  launch_shape shape;
} compiled_body;

static bool has_code(backend_device *device, const kernel *work) {
  (void)device;
  return custom_definition(work)->cuda.body || custom_definition(work)->cuda_launch;
}

static void write_source(text *out, const kernel *work, const char *entry) {
  const custom_attributes *call = &work->attributes.custom;
  const sn_kernel_definition *is = &call->kernel->is;
  for (size_t i = 0; i < is->constant_count; i++)
    text_print(out, "constexpr i64 %s = (i64)%" PRIu64 "ull;\n", is->constants[i], (uint64_t)call->constants[i]);
  for (int i = 0; i < work->operand_count; i++) {
    const char *name = custom_operand(call->kernel, (size_t)i)->name;
    text_print(out, "typedef %s %s_t;\nconstexpr int %s_rank = %d;\n", dtype_name(work->operands[i].dtype), name, name,
               work->operands[i].shape.count);
  }
  text_print(out, "struct _operands { struct { void *data; i64 count, shape[%d]; } at[%d]; };\n", SN_MAX_RANK,
             work->operand_count);
  text_print(out, "#line 1 \"header\"\n%s\n#line 1 \"wrapper\"\n", is->cuda.header ? is->cuda.header : "");
  text_print(out, "extern \"C\" __global__ void __launch_bounds__(%" PRId64 ") %s(const _operands _given) {\n",
             call->group[0] * call->group[1] * call->group[2], entry);
  for (int i = 0; i < work->operand_count; i++) {
    const char *name = custom_operand(call->kernel, (size_t)i)->name;
    text_print(out, "%s%s_t *const %s = (%s_t *)_given.at[%d].data;\n", work->operands[i].written ? "" : "const ", name,
               name, name, i);
    text_print(out, "const i64 %s_count = _given.at[%d].count, *const %s_shape = _given.at[%d].shape;\n", name, i, name,
               i);
  }
  for (const char *axis = "xyz"; *axis; axis++)
    text_print(out, "const i64 thread_%c = (i64)blockIdx.%c * blockDim.%c + threadIdx.%c;\n", *axis, *axis, *axis,
               *axis);
  text_print(out, "{\n#line 1 \"body\"\n%s\n}}\n", is->cuda.body);
}

static sn_status choose_shape(const custom_attributes *call, launch_shape *shape) {
  for (int axis = 0; axis < 3; axis++) {
    int64_t groups = (call->threads[axis] + call->group[axis] - 1) / call->group[axis];
    if (groups > (axis ? MOST_GROUPS_ALONG_Y_AND_Z : INT32_MAX) || (axis == 2 && call->group[axis] > DEEPEST_GROUP))
      return fail(SN_ERROR_UNSUPPORTED,
                  "%s: %" PRId64 " groups of %" PRId64 " threads along %c are more than CUDA allows",
                  call->kernel->is.name, groups, call->group[axis], "xyz"[axis]);
    shape->grid[axis] = (unsigned)groups;
    shape->block[axis] = (unsigned)call->group[axis];
  }
  return SN_OK;
}

static sn_status prepare(preparation *context, const kernel *work, void **state, int64_t *scratch_bytes) {
  *scratch_bytes = 0;
  if (context->general) return SN_ERROR_UNSUPPORTED;
  if (custom_definition(work)->cuda_launch) return SN_OK;
  compiled_body made = {0};
  TRY(choose_shape(&work->attributes.custom, &made.shape));
  text entry = {0}, source = {0};
  text_print(&entry, "%s_kernel", custom_definition(work)->name);
  if (!entry.failed) write_source(&source, work, entry.at);
  script quoted = {0};
  if (!entry.failed && !source.failed) script_quote(&quoted, source.at);
  sn_status status =
      entry.failed || source.failed ? SN_ERROR_MEMORY : function_request(context, &quoted, entry.at, &made.function);
  free(entry.at);
  free(source.at);
  TRY(status);
  return (*state = duplicate(&made, 1, sizeof made)) ? SN_OK : SN_ERROR_MEMORY;
}

static sn_status launch_custom(void *state, const launch *at) {
  const kernel *work = at->work;
  const compiled_body *body = state;
  if (!body)
    return work->attributes.custom.kernel->call(custom_definition(work)->cuda_launch, work, at->bound, at->stream);
  passed_operand passed[CUSTOM_MAX_OPERANDS];
  for (int i = 0; i < work->operand_count; i++) {
    passed[i] = (passed_operand){at->operands[i], shape_elements(&work->operands[i].shape), {0}};
    memcpy(passed[i].shape, work->operands[i].shape.at, (size_t)work->operands[i].shape.count * sizeof(int64_t));
  }
  return function_launch(body->function, at, &body->shape, (void *[]){passed});
}

const runner custom_runner = {.supports = has_code, .prepare = prepare, .launch = launch_custom};
