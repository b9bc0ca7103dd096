/* Users' kernels: a body that is wrapped in an entry point. A grid past the device's limit takes several dispatches. */
#include "interface/custom.h"
#include "webgpu/shader.h"

#include <inttypes.h>

enum { MOST_DISPATCHES = 1 << 12 };

static sn_status check_call(const backend_device *device, const kernel *work) {
  const custom_attributes *call = &work->attributes.custom;
  const char *name = call->kernel->is.name;
  for (int i = 0; i < work->operand_count; i++) {
    sn_dtype dtype = work->operands[i].dtype;
    if (dtype_size(dtype) < 4 || (dtype_size(dtype) == 8 && !device->limits.f64))
      return fail(SN_ERROR_DTYPE, "%s: %s is %s, of which this device's WGSL has no arrays", name,
                  custom_operand(call->kernel, (size_t)i)->name, dtype_name(dtype));
  }
  const WGPULimits *most = &device->granted;
  const int64_t sides[] = {most->maxComputeWorkgroupSizeX, most->maxComputeWorkgroupSizeY,
                           most->maxComputeWorkgroupSizeZ};
  int64_t threads = 1, dispatches = 1;
  for (int axis = 0; axis < 3; axis++) {
    threads *= call->group[axis];
    if (call->group[axis] > sides[axis] || threads > device->limits.threads)
      return fail(SN_ERROR_UNSUPPORTED,
                  "%s: a group of %" PRId64 " x %" PRId64 " x %" PRId64 " threads is more than the device allows", name,
                  call->group[0], call->group[1], call->group[2]);
    dispatches *= divide_up(min_i64(call->threads[axis], INT32_MAX), call->group[axis] * device->limits.workgroups);
    if (call->threads[axis] > INT32_MAX || dispatches > MOST_DISPATCHES)
      return fail(SN_ERROR_UNSUPPORTED, "%s: %" PRId64 " threads along %c are more than the device allows", name,
                  call->threads[axis], "xyz"[axis]);
  }
  return SN_OK;
}

static void write_operand(shader *out, const kernel *work, int place) {
  const operand *view = &work->operands[place];
  const char *name = custom_operand(work->attributes.custom.kernel, (size_t)place)->name;
  shader_argument(out, shape_elements(&view->shape), "count%d", place);
  WRITE(out, "let %s_count = sinter_given.count%d;\n", name, place);
  for (int axis = 0; axis < view->shape.count; axis++) {
    shader_argument(out, view->shape.at[axis], "size%d_%d", place, axis);
    if (!axis) WRITE(out, "let %s_shape = array(", name);
    WRITE(out, "sinter_given.size%d_%d%s", place, axis, axis + 1 < view->shape.count ? ", " : ");\n");
  }
  port array = port_of_named(view, PORT_ARRAY);
  array.array_name = name;
  shader_port(out, array, "%d", place);
}

static sn_status add_part(backend_program *prepared, const kernel *work, const int64_t first[3],
                          const uint32_t grid[3]) {
  const custom_attributes *call = &work->attributes.custom;
  const sn_kernel_definition *is = &call->kernel->is;
  shader out;
  shader_begin(&out, prepared);
  WRITE(&out, "@compute @workgroup_size(%" PRId64 ", %" PRId64 ", %" PRId64 ")\n", call->group[0], call->group[1],
        call->group[2]);
  WRITE(&out, "fn sinter_main(@builtin(global_invocation_id) sinter_thread: vec3u) {\n");
  for (int axis = 0; axis < 3; axis++) {
    shader_argument(&out, first[axis] * call->group[axis], "first%d", axis);
    WRITE(&out, "let thread_%c = sinter_thread[%d] + sinter_given.first%d;\n", "xyz"[axis], axis, axis);
  }
  for (int i = 0; i < work->operand_count; i++) write_operand(&out, work, i);
  WRITE(&out, "{\n%s\n}}\n%s\n", is->wgsl.body, is->wgsl.header ? is->wgsl.header : "");
  for (size_t i = 0; i < is->constant_count; i++)
    WRITE(&out, "const %s = %" PRId64 ";\n", is->constants[i], call->constants[i]);
  for (int i = 0; i < work->operand_count; i++) {
    const char *name = custom_operand(call->kernel, (size_t)i)->name;
    WRITE(&out, "alias %s_t = %s;\nconst %s_rank = %d;\n", name, dtype_name(work->operands[i].dtype), name,
          work->operands[i].shape.count);
  }
  sn_status status = shader_end_as_written(&out, grid);
  return status == SN_OK || status == SN_ERROR_MEMORY ? status : fail(status, "%s: %s", is->name, error_text());
}

sn_status add_custom(backend_program *prepared, const kernel *work) {
  TRY(check_call(prepared->device, work));
  const custom_attributes *call = &work->attributes.custom;
  int64_t most = prepared->device->limits.workgroups, first[3] = {0}, groups[3];
  for (int axis = 0; axis < 3; axis++) groups[axis] = divide_up(call->threads[axis], call->group[axis]);
  for (int axis = 0; axis < 3;) {
    uint32_t grid[3];
    for (int i = 0; i < 3; i++) grid[i] = (uint32_t)min_i64(most, groups[i] - first[i]);
    TRY(add_part(prepared, work, first, grid));
    for (axis = 0; axis < 3 && (first[axis] += most) >= groups[axis]; axis++) first[axis] = 0;
  }
  return SN_OK;
}
