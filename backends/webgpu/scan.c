/* The levels of kernels/scan.wgsl: totals go up until one stretch holds a sequence, and carries come back down. */
#include "webgpu/shader.h"

enum { STRETCH = 32, MOST_LEVELS = 16, ROW_BYTES = 256 /* of one step of a block's stretches */ };

typedef struct {
  backend_program *prepared;
  const kernel *work;
  int top;
  int64_t lengths[MOST_LEVELS + 1];
  int64_t offsets[MOST_LEVELS]; /* in the scratch, where a level's totals become its carries in place */
} levels;

static int64_t element_count(const levels *plan, int level) {
  const sn_dims *shape = &plan->work->operands[0].shape;
  return shape->at[0] * plan->lengths[level] * shape->at[2];
}

static port port_of_level(shader *out, const levels *plan, int level, port_mode mode) {
  const operand *view = &plan->work->operands[mode == PORT_STORE];
  if (level == 0) return port_of_named(view, mode);
  return port_of_scratch(out, plan->offsets[level], element_count(plan, level), (int)dtype_size(view->dtype), mode);
}

static sn_status add_level(const levels *plan, int level, bool totals) {
  const scan_attributes *how = &plan->work->attributes.scan;
  const operand *x = &plan->work->operands[0];
  const char *type = bits_type(dtype_size(x->dtype));
  shader out;
  shader_begin(&out, plan->prepared);
  shader_argument(&out, plan->lengths[level], "length");
  shader_argument(&out, plan->lengths[level + 1], "stretches");
  shader_argument(&out, x->shape.at[2], "inner");
  shader_argument(&out, level == 0 && how->reverse, "reverse");
  shader_argument(&out, level > 0 || how->exclusive, "exclusive");
  shader_port(&out, port_of_level(&out, plan, level, PORT_LOAD), "x");
  shader_port(&out, port_of_level(&out, plan, level + totals, PORT_STORE), "y");
  if (!totals && level < plan->top)
    shader_port(&out, port_of_level(&out, plan, level + 1, PORT_LOAD), "carry");
  else
    WRITE(&out, "fn load_carry(stretch: u32) -> %s { return IDENTITY; }\n", type);
  WRITE(&out,
        "fn combine(a: %s, b: %s) -> %s { return merge_%s_%s(a, b); }\nconst STRETCH = %du;\nconst IDENTITY = ", type,
        type, type, reduction_names[how->reduction], dtype_name(x->dtype), STRETCH);
  write_bits(&out.code, reduction_identity((reduction)how->reduction, x->dtype), x->dtype);
  WRITE(&out, ";\n");
  int64_t stretches = element_count(plan, level + 1);
  if (x->shape.at[2] > 1 || plan->lengths[level] < STRETCH || stretches > INT32_MAX ||
      element_count(plan, level) < plan->prepared->device->limits.plain_points)
    return shader_end_points(&out, stretches, totals ? "scan_totals(point);" : "scan_stretch(point);");
  int threads = ROW_BYTES / (int)dtype_size(x->dtype);
  shader_argument(&out, stretches, "points");
  WRITE(&out,
        "alias element = %s;\nfn run(block: u32, thread: u32) { scan_rows(block * THREADS + thread, thread, %s); }\n",
        type, totals ? "true" : "false");
  return shader_end(&out, threads, divide_up(stretches, threads));
}

sn_status add_scan(backend_program *prepared, const kernel *work) {
  levels plan = {prepared, work, .lengths = {work->operands[0].shape.at[1]}};
  int64_t used = 0;
  while ((plan.lengths[plan.top + 1] = divide_up(plan.lengths[plan.top], STRETCH)) > 1) {
    plan.offsets[++plan.top] = used;
    used += round_up(element_count(&plan, plan.top) * (int64_t)dtype_size(work->operands[0].dtype), MEMORY_ALIGNMENT);
  }
  for (int level = 0; level < plan.top; level++) TRY(add_level(&plan, level, true));
  for (int level = plan.top; level >= 0; level--) TRY(add_level(&plan, level, false));
  return SN_OK;
}
