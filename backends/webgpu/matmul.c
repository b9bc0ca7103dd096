/* Sizes kernels/matmul.wgsl for a product, and gives it the element-wise kernel after it as its epilogue. */
#include "interface/problems.h"
#include "webgpu/fused/writer.h"

enum {
  QUAD = 4,
  THINNEST = 3,           /* below this a product is bound by memory, and its composition fuses with its neighbours */
  LEAST_WORK = 1 << 15,   /* multiplications */
  LEAST_PART_DEPTH = 256, /* of k, when it is cut to fill the device */
  MOST_PART_DEPTH = 1 << 13, /* which bounds the error of a sum, and the time of one block */
  MOST_PART_BYTES = 64 << 20
};

typedef struct {
  const kernel *work;
  const kernel *epilogue; /* or NULL */
  matmul_problem is;
  int side, blocks, depth;
  int64_t parts, part_depth;
} tiling;

static const operand *product_of(const kernel *named) { return &named->operands[named->operand_count - 1]; }

/* Its composition can be cut into pieces, so that takes the operands that are too large for the bindings. */
bool matmul_is_worthwhile(const backend_device *device, const kernel *named) {
  const operand *product = product_of(named);
  if (!dtype_is_float(product->dtype) || product->dtype == SN_F64) return false;
  matmul_problem problem = matmul_problem_of(named);
  int64_t needed = 0;
  for (int i = 0; i < named->operand_count; i++) {
    int64_t bytes = shape_elements(&named->operands[i].shape) * (int64_t)dtype_size(product->dtype);
    needed += divide_up(bytes, device->limits.page_bytes) + 1;
    if (shape_elements(&named->operands[i].shape) > INT32_MAX) return false;
  }
  return needed <= device->limits.bindings && min_i64(product->shape.at[1], problem.n) >= THINNEST &&
         matmul_work(&problem) >= (double)min_i64(LEAST_WORK, device->limits.plain_points);
}

static bool is_whole_product(const operand *view, const fused_kernel *box, const operand *product) {
  int64_t stride = 1;
  for (int axis = box->rank; axis-- > 0; stride *= box->sizes[axis])
    if (view->strides[axis] != stride) return false;
  return stride == shape_elements(&product->shape) && view->offset == product->offset &&
         view->dtype == product->dtype && !view->index_stride;
}

/* Whether each point of `next` takes its own element of the product, and stores on its own. */
static bool is_epilogue(const kernel *named, const kernel *next) {
  const fused_kernel *box = &next->fused;
  if (next->kind != KERNEL_FUSED || box->reduced || box->stage_count > 1) return false;
  bool takes = false;
  for (const instruction *step = box->instructions; step < box->instructions + box->instruction_count; step++) {
    if (step->kind != INSTRUCTION_LOAD && !instruction_stores(step)) continue;
    const operand *view = &next->operands[step->source];
    if (step->kind == INSTRUCTION_LOAD) {
      if (!operands_share_memory(view, product_of(named))) continue;
      if (!is_whole_product(view, box, product_of(named))) return false;
      takes = true;
      continue;
    }
    if (step->kind != INSTRUCTION_STORE || step->arguments[0] != NO_ARGUMENT) return false;
    for (int axis = 0; axis < box->rank; axis++)
      if (!view->strides[axis]) return false;
  }
  return takes;
}

size_t matmul_joins(const kernel *kernels, size_t count, unsigned options) {
  (void)options;
  return count > 1 && kernels[0].kind == KERNEL_MATMUL && is_epilogue(&kernels[0], &kernels[1]) ? 2 : 1;
}

static int tile_side(const tiling *plan) { return QUAD * plan->side * plan->blocks; }

static int64_t tile_count(const tiling *plan) {
  return plan->is.batch * divide_up(plan->is.m, tile_side(plan)) * divide_up(plan->is.n, tile_side(plan));
}

static int64_t quad_count(const tiling *plan) { return plan->is.batch * plan->is.m * divide_up(plan->is.n, QUAD); }

/* The largest tile that the matrices fill and that leaves work for every processor. */
static void choose_tiles(tiling *plan, const device_limits *limits) {
  static const int shapes[][2] = {{16, 2}, {16, 1}, {8, 1}};
  for (size_t i = 0; i < COUNT_OF(shapes); i++) {
    plan->side = shapes[i][0];
    plan->blocks = shapes[i][1];
    if (plan->side * plan->side <= limits->threads && min_i64(plan->is.m, plan->is.n) > tile_side(plan) * 3 / 4 &&
        tile_count(plan) * max_i64(1, plan->is.k / (8 * (int64_t)LEAST_PART_DEPTH)) >= limits->processors)
      break;
  }
  plan->depth = 2 * 16 * (plan->side * plan->blocks + 1) * VECTOR_ALIGNMENT <= limits->shared_bytes ? 16 : 8;
  int64_t parts = min_i64(2 * limits->processors / tile_count(plan), plan->is.k / LEAST_PART_DEPTH);
  parts = max_i64(parts, divide_up(plan->is.k, MOST_PART_DEPTH));
  parts = min_i64(parts, min_i64(MOST_PART_BYTES, limits->page_bytes) / (quad_count(plan) * VECTOR_ALIGNMENT));
  plan->part_depth = round_up(divide_up(plan->is.k, max_i64(parts, 1)), plan->depth);
  plan->parts = divide_up(plan->is.k, plan->part_depth);
}

/* `multiple` has the bits of every number of elements that its vectors begin at or are cut off by. */
static port port_of_quads(const shader *out, const operand *view, port_mode mode, int64_t multiple) {
  port used = port_of_named(view, mode);
  int64_t bits = multiple * used.size | view->offset | out->prepared->code->slots[view->slot].alignment;
  used.lanes = bits % (QUAD * used.size) ? 1 : QUAD;
  return used;
}

/* `fn quad_NAME(at, count) -> vec4f`, with zeros after `count` elements. */
static void write_quad(shader *out, const char *name, const operand *view, int64_t multiple) {
  port used = port_of_quads(out, view, PORT_LOAD, multiple);
  shader_port(out, used, "%s", name);
  WRITE(out, "fn quad_%s(at: u32, count: u32) -> vec4f {\nvar quad = vec4u();\nif count > 0u {\n", name);
  if (used.lanes > 1)
    WRITE(out, "let x = load_%s(at);\n", name);
  else
    WRITE(out,
          "let x = array(load_%s(at), load_%s(at + min(1u, count - 1u)), load_%s(at + min(2u, count - 1u)), load_%s(at "
          "+ min(3u, count - 1u)));\n",
          name, name, name, name);
  WRITE(out, "quad = vec4u(");
  static const char *const lanes[] = {"x[0]", "x[1]", "x[2]", "x[3]"};
  for (int lane = 0; lane < QUAD; lane++) {
    write_cast(&out->code, view->dtype, SN_F32, lanes[lane]);
    WRITE(out, ", ");
  }
  WRITE(out, ");\n%s}\nreturn bitcast<vec4f>(quad);\n}\n",
        used.lanes > 1 ? "" : "quad = select(vec4u(), quad, vec4u(0u, 1u, 2u, 3u) < vec4u(count));\n");
}

/* Calls `function` on the quad's elements, `lanes` at a time. */
static void write_deliveries(shader *out, const char *function, int lanes, bool as_array) {
  if (lanes == QUAD)
    WRITE(out, "%s(point / %du, array(bits.x, bits.y, bits.z, bits.w));\n", function, as_array ? QUAD : 1);
  else
    WRITE(out, "for (var i = 0u; i < min(4u, given.n - column); i++) { %s(point + i, %s); }\n", function,
          as_array ? "array(bits[i])" : "bits[i]");
}

/* `fn deliver(row, column, sums)` for four neighbours in a row of all the batch's. */
static void write_deliver(shader *out, const tiling *plan) {
  const operand *product = product_of(plan->work);
  schedule after;
  if (plan->epilogue) {
    schedule_limits limits = {.most_lanes = plan->is.n % QUAD ? 1 : QUAD, .no_tiles = true};
    schedule_for_device(&after, out->prepared, plan->epilogue, limits);
    limits.most_lanes = 1;
    if (after.lanes != QUAD) schedule_for_device(&after, out->prepared, plan->epilogue, limits);
    write_epilogue(out, &after, product);
  }
  if (plan->is.has_bias) write_quad(out, "bias", &plan->work->operands[2], plan->is.n);
  WRITE(out, "fn deliver(row: u32, column: u32, sums: vec4f) {\nlet point = row * given.n + column;\n");
  WRITE(out, "let whole = bitcast<vec4u>(sums%s) | vec4u(given.zero);\nlet bits = vec4u(",
        plan->is.has_bias ? " + quad_bias(column, given.n - column)" : "");
  static const char *const lanes[] = {"whole.x", "whole.y", "whole.z", "whole.w"};
  for (int lane = 0; lane < QUAD; lane++) {
    write_cast(&out->code, SN_F32, product->dtype, lanes[lane]);
    WRITE(out, lane + 1 < QUAD ? ", " : ");\n");
  }
  if (!plan->epilogue || !product->transient) {
    port used = port_of_quads(out, product, PORT_STORE, plan->is.n);
    shader_port(out, used, "product");
    write_deliveries(out, "store_product", used.lanes, false);
  }
  if (plan->epilogue) write_deliveries(out, "epilogue", after.lanes, true);
  WRITE(out, "}\n");
}

/* `line` and `step` are its strides along its rows or columns, and along k. */
static void write_factor(shader *out, const tiling *plan, int place, int64_t lines, int64_t line, int64_t step) {
  const char *name = place ? "b" : "a";
  int64_t batch = place ? plan->is.b.batch : plan->is.a.batch;
  bool along_k = step == 1;
  int64_t stride = along_k ? line : step;
  shader_argument(out, stride, "%s_stride", name);
  shader_argument(out, batch, "%s_batch", name);
  WRITE(out, "const %s_ALONG_K = %s;\n", place ? "B" : "A", along_k ? "true" : "false");
  write_quad(out, name, &plan->work->operands[place], batch | stride | (along_k ? plan->is.k : lines));
}

static void begin_shader(shader *out, backend_program *prepared, const tiling *plan, port_mode on_parts) {
  shader_begin(out, prepared);
  shader_argument(out, plan->is.n, "n");
  shader_argument(out, divide_up(plan->is.n, QUAD), "quads");
  if (plan->parts > 1)
    shader_port(out, port_of_scratch(out, 0, plan->parts * quad_count(plan), VECTOR_ALIGNMENT, on_parts), "parts");
}

static sn_status add_tiles(backend_program *prepared, const tiling *plan) {
  const matmul_problem *is = &plan->is;
  int threads = plan->side * plan->side;
  shader out;
  begin_shader(&out, prepared, plan, PORT_STORE);
  shader_argument(&out, is->batch, "batch");
  shader_argument(&out, is->m, "m");
  shader_argument(&out, is->k, "k");
  shader_argument(&out, plan->part_depth, "part_depth");
  shader_argument(&out, divide_up(is->m, tile_side(plan)), "tiles_down");
  shader_argument(&out, divide_up(is->n, tile_side(plan)), "tiles_across");
  WRITE(&out, "const SIDE = %du;\nconst BLOCKS = %du;\nconst DEPTH = %du;\nconst FETCHES = %du;\n", plan->side,
        plan->blocks, plan->depth, tile_side(plan) * plan->depth / QUAD / threads);
  write_factor(&out, plan, 0, is->m, is->a.row, is->a.column);
  write_factor(&out, plan, 1, is->n, is->b.column, is->b.row);
  if (plan->parts > 1)
    WRITE(&out, "fn deliver(row: u32, column: u32, sums: vec4f) { keep_part(row, column, sums); }\n");
  else
    write_deliver(&out, plan);
  WRITE(&out, "fn run(block: u32, thread: u32) { multiply_tile(block, thread); }\n");
  return shader_end(&out, threads, tile_count(plan) * plan->parts);
}

static sn_status add_product(backend_program *prepared, const tiling *plan) {
  TRY(add_tiles(prepared, plan));
  if (plan->parts == 1) return SN_OK;
  shader out;
  begin_shader(&out, prepared, plan, PORT_LOAD);
  shader_argument(&out, plan->parts, "parts");
  write_deliver(&out, plan);
  return shader_end_points(&out, quad_count(plan), "add_parts(point);");
}

sn_status add_matmul(backend_program *prepared, const kernel *work) {
  tiling plan = {.work = work, .is = matmul_problem_of(work)};
  choose_tiles(&plan, &prepared->device->limits);
  size_t before = prepared->dispatches.count;
  if (work->joined && is_epilogue(work, work + 1)) {
    plan.epilogue = work + 1;
    sn_status status = add_product(prepared, &plan);
    if (status != SN_ERROR_UNSUPPORTED) return status;
    program_truncate(prepared, before);
    plan.epilogue = NULL;
  }
  TRY(add_product(prepared, &plan));
  return work->joined ? add_fused(prepared, work + 1) : SN_OK;
}
