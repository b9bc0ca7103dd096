/* From a kernel's instructions to steps. Each value is made on demand, just before its first use, which keeps few tiles
 * alive. The recursion is no deeper than KERNEL_MAX_INSTRUCTIONS. */
#include "cpu/fused/steps.h"

enum {
  KEEPING_COST = 3,         /* what is cheaper than this is computed again in each pass */
  WAITING_COST = 8,         /* what is cheaper than this is computed again rather than written to memory */
  KEEPING_BYTES = 256 << 10 /* what a block may keep between passes: part of the second-level cache */
};

typedef struct {
  int step, spread, feed; /* NO_STEP until made */
  int uses;
  int cost; /* of making it again in a later pass */
} value_state;

typedef struct {
  tile_program *code;
  const instruction *instructions;
  cpu_isa isa;
  int stage;
  int64_t kept_bytes;
  sn_status status;
  axis_set varies[KERNEL_MAX_INSTRUCTIONS];
  value_state values[KERNEL_MAX_INSTRUCTIONS];
} compiler;

static step *step_at(const compiler *state, int number) { return &state->code->steps.at[number]; }

/* After a failure it gives step 0, so that callers need not check. */
static int add_step(compiler *state, step made) {
  made.number = (int)state->code->steps.count;
  if (state->status == SN_OK && !array_push(&state->code->steps, made)) state->status = SN_ERROR_MEMORY;
  return state->status == SN_OK ? made.number : 0;
}

static step blank_step(step_kind kind, tile_shape shape, int section, size_t size) {
  return (step){.kind = kind,
                .shape = shape,
                .section = section,
                .triggers = ALL_AXES,
                .size = (int)size,
                .inputs = {NO_STEP, NO_STEP, NO_STEP, NO_STEP},
                .source = NO_STEP,
                .cost = 1,
                .most_fetches = 1};
}

static tile_shape shape_of(const compiler *state, int value) {
  const tiling *tiles = &state->code->tiles;
  return (has_axis(state->varies[value], tiles->row_axis) ? BY_ROW : UNIFORM) |
         (has_axis(state->varies[value], tiles->column_axis) ? BY_COLUMN : UNIFORM);
}

static int section_of(const compiler *state, int value) {
  const tiling *tiles = &state->code->tiles;
  if (state->varies[value] & tiles->serial.set) return body_section(state->stage);
  bool repeated = tiles->blocks.length > 1 && !(state->varies[value] & tiles->blocks.set);
  return repeated && state->instructions[value].stage == 0 ? PROLOGUE : head_section(state->stage);
}

static step step_for(const compiler *state, int value, step_kind kind) {
  step made =
      blank_step(kind, shape_of(state, value), section_of(state, value), dtype_size(state->instructions[value].dtype));
  if (kind < STEP_RECALL && state->instructions[value].stage == 0) made.triggers = state->varies[value] | 1U << NO_AXIS;
  return made;
}

static access access_of(const compiler *state, int source, tile_shape shape, int64_t unit) {
  const operand *memory = &state->code->job->operands[source];
  int64_t by_row = operand_stride(memory, state->code->tiles.row_axis) * unit;
  int64_t by_column = operand_stride(memory, state->code->tiles.column_axis) * unit;
  return shape == BY_ROW ? (access){memory, 0, by_row} : (access){memory, by_row, by_column};
}

/* A step that does no more than change the form of its input. */
static int add_follower(compiler *state, int input, step_kind kind, size_t size, compute_loop *loop) {
  const step *leader = step_at(state, input);
  step made = blank_step(kind, leader->shape, leader->section, size);
  made.triggers = leader->triggers;
  made.inputs[0] = input;
  made.compute = loop;
  return add_step(state, made);
}

static int add_spread(compiler *state, int input) {
  return add_follower(state, input, STEP_SPREAD, (size_t)step_at(state, input)->size, NULL);
}

static int add_cast(compiler *state, int input, sn_dtype from, sn_dtype to) {
  const cast_loops *table = ISA_PICK(state->isa, tile_casts);
  while (from != to) {
    sn_dtype next = to;
    if (!table->casts[from][next] && dtype_is_half(to)) next = SN_F32;
    if (!table->casts[from][next]) next = from == SN_BOOL ? SN_I32 : dtype_for_arithmetic(from);
    input = add_follower(state, input, STEP_COMPUTE, dtype_size(next), table->casts[from][next]);
    from = next;
  }
  return input;
}

static int make_value(compiler *state, int value);

/* The step of a value in the form that a step of `shape` takes. */
static int make_input(compiler *state, int value, tile_shape shape) {
  int made = make_value(state, value);
  if (shape_of(state, value) != BY_ROW || shape == BY_ROW) return made;
  if (state->values[value].spread == NO_STEP) state->values[value].spread = add_spread(state, made);
  return state->values[value].spread;
}

static int make_positions(compiler *state, int value, tile_shape shape) {
  if (value == NO_ARGUMENT) return add_step(state, blank_step(STEP_CONSTANT, UNIFORM, PROLOGUE, sizeof(int64_t)));
  if (state->instructions[value].dtype == SN_I64) return make_input(state, value, shape);
  int wide = add_cast(state, make_value(state, value), SN_I32, SN_I64);
  return shape_of(state, value) == BY_ROW && shape != BY_ROW ? add_spread(state, wide) : wide;
}

static int make_load(compiler *state, int value) {
  const instruction *code = &state->instructions[value];
  const int index = code->arguments[0];
  bool gathers = index != NO_ARGUMENT && shape_of(state, index) != UNIFORM;
  step made = step_for(state, value, gathers ? STEP_GATHER : STEP_LOAD);
  made.operand = access_of(state, code->source, made.shape, made.size);
  made.borrows = !gathers && made.operand.column_stride == made.size;
  if (index != NO_ARGUMENT) made.inputs[0] = make_positions(state, index, made.shape);
  state->values[value].cost = made.borrows ? 0 : KEEPING_COST;
  return add_step(state, made);
}

static compute_loop *operation_loop(compiler *state, operation op, sn_dtype dtype) {
  compute_loop *loop = ISA_PICK(state->isa, tile_arithmetic)->operations[op][dtype];
  if (!loop) loop = ISA_PICK(state->isa, tile_functions)->operations[op][dtype];
  if (!loop && state->status == SN_OK)
    state->status = fail(SN_ERROR_UNSUPPORTED, "cpu: no %s of %s", operations[op].name, dtype_name(dtype));
  return loop;
}

/* The instruction of `inner`, if the step of `outer` may do its work too. */
static const instruction *foldable(const compiler *state, int inner, int outer) {
  const instruction *code = &state->instructions[inner];
  bool alike = state->varies[inner] == state->varies[outer];
  return code->kind == INSTRUCTION_COMPUTE && state->values[inner].uses == 1 && alike ? code : NULL;
}

/* Each of these finds a loop that does the work of several instructions. If there is one, it sets the arguments, and
 * the step's loop and formula. */

static void match_tree(const compiler *state, int value, int *arguments, step *made) {
  _Static_assert(OP_SUB - OP_ADD == PART_SUB && OP_MUL - OP_ADD == PART_MUL && OP_DIV - OP_ADD == PART_DIV,
                 "one order");
  const instruction *root = &state->instructions[value];
  if (root->dtype != SN_F32 || root->op < OP_ADD || root->op > OP_DIV) return;
  tree_part parts[2];
  for (int side = 0; side < 2; side++) {
    const instruction *branch = foldable(state, root->arguments[side], value);
    bool folds = branch && branch->op >= OP_ADD && branch->op <= OP_MUL;
    parts[side] = folds ? (tree_part)(branch->op - OP_ADD) : PART_NONE;
    arguments[2 * side] = folds ? branch->arguments[0] : root->arguments[side];
    arguments[2 * side + 1] = folds ? branch->arguments[1] : NO_ARGUMENT;
  }
  const arithmetic_loops *loops = ISA_PICK(state->isa, tile_arithmetic);
  if (state->code->end_streaming && state->values[value].uses == 1)
    made->streaming = loops->streaming_trees[root->op - OP_ADD][parts[0]][parts[1]];
  made->compute = loops->trees[root->op - OP_ADD][parts[0]][parts[1]];
  made->formula = (step_formula){FORMULA_TREE, root->op, {parts[0], parts[1]}};
}

static void match_choice(const compiler *state, int value, int *arguments, step *made) {
  const instruction *where = &state->instructions[value], *test = foldable(state, where->arguments[0], value);
  if (where->op != OP_WHERE || dtype_size(where->dtype) != 4 || !test) return;
  const sn_dtype compared = state->instructions[test->arguments[0]].dtype;
  made->compute = ISA_PICK(state->isa, tile_arithmetic)->choices[test->op][compared];
  if (!made->compute) return;
  for (int k = 0; k < MOST_INPUTS; k++) arguments[k] = k < 2 ? test->arguments[k] : where->arguments[k - 1];
  if (compared == SN_F32) made->formula = (step_formula){.kind = FORMULA_CHOICE, .op = test->op};
}

static int add_constant(compiler *state, float value) {
  step made = blank_step(STEP_CONSTANT, UNIFORM, PROLOGUE, sizeof value);
  made.value.f32 = value;
  return add_step(state, made);
}

/* A comparison that is cast to f32 is a choice between 1 and 0. */
static void match_indicator(compiler *state, int value, int *arguments, step *made) {
  const instruction *cast = &state->instructions[value], *test = foldable(state, cast->arguments[0], value);
  if (cast->op != OP_CAST || cast->dtype != SN_F32 || !test || state->instructions[test->arguments[0]].dtype != SN_F32)
    return;
  made->compute = ISA_PICK(state->isa, tile_arithmetic)->choices[test->op][SN_F32];
  if (!made->compute) return;
  arguments[0] = test->arguments[0], arguments[1] = test->arguments[1];
  made->inputs[2] = add_constant(state, 1), made->inputs[3] = add_constant(state, 0);
  made->formula = (step_formula){.kind = FORMULA_BINARY, .op = test->op};
}

static void match_rectifier(const compiler *state, int value, int *arguments, step *made) {
  const instruction *code = &state->instructions[value];
  if (code->op != OP_MAXIMUM || code->dtype != SN_F32) return;
  const instruction *bound = &state->instructions[code->arguments[1]];
  if (bound->kind != INSTRUCTION_CONSTANT || bound->value.u32 != 0) return;
  arguments[1] = NO_ARGUMENT;
  made->compute = ISA_PICK(state->isa, tile_arithmetic)->rectify;
  made->formula = (step_formula){.kind = FORMULA_RECTIFIER, .parts = {PART_NONE}};
}

static void match_exponential(const compiler *state, int value, int *arguments, step *made) {
  const instruction *code = &state->instructions[value], *power = foldable(state, code->arguments[0], value);
  if (code->op != OP_EXP || code->dtype != SN_F32 || !power || power->op != OP_SUB) return;
  arguments[0] = power->arguments[0], arguments[1] = power->arguments[1];
  made->compute = ISA_PICK(state->isa, tile_functions)->exp_of_difference;
  made->formula = (step_formula){FORMULA_FUNCTION, OP_EXP, {PART_SUB}};
}

/* For a step that does the work of one instruction. */
static step_formula formula_of(const compiler *state, const instruction *code) {
  step_formula formula = {FORMULA_NONE, code->op, {PART_NONE}};
  if (code->dtype != SN_F32) return formula;
  if (state->code->link_table->functions[code->op] != NO_LINK) formula.kind = FORMULA_FUNCTION;
  if (code->op == OP_MAXIMUM || code->op == OP_MINIMUM) formula.kind = FORMULA_BINARY;
  if (code->op == OP_WHERE && !(shape_of(state, code->arguments[0]) & BY_COLUMN)) formula.kind = FORMULA_GATE;
  return formula;
}

static int make_compute(compiler *state, int value) {
  const instruction *code = &state->instructions[value];
  const int count = operations[code->op].arity;
  const sn_dtype from = state->instructions[code->arguments[count - 1]].dtype;
  int arguments[MOST_INPUTS], cost = operations[code->op].cost;
  for (int k = 0; k < MOST_INPUTS; k++) arguments[k] = k < count ? code->arguments[k] : NO_ARGUMENT;
  step made = step_for(state, value, STEP_COMPUTE);
  match_tree(state, value, arguments, &made);
  match_choice(state, value, arguments, &made);
  match_indicator(state, value, arguments, &made);
  match_rectifier(state, value, arguments, &made);
  match_exponential(state, value, arguments, &made);
  if (!made.compute) made.formula = formula_of(state, code);
  for (int k = 0; k < MOST_INPUTS; k++) {
    if (arguments[k] == NO_ARGUMENT) continue;
    made.inputs[k] = make_input(state, arguments[k], made.shape);
    if (is_body(section_of(state, arguments[k]))) cost += state->values[arguments[k]].cost;
  }
  state->values[value].cost = (int)min_i64(cost, KEEPING_COST);
  if (code->op == OP_BITCAST) return made.inputs[0];
  if (code->op == OP_CAST && !made.compute) return add_cast(state, made.inputs[0], from, code->dtype);
  if (!made.compute) made.compute = operation_loop(state, code->op, from);
  if (ISA_PICK(state->isa, tile_functions)->operations[code->op][from]) made.most_fetches = MOST_FETCHES;
  made.cost = operations[code->op].cost + (made.inputs[1] != NO_STEP) + (made.inputs[3] != NO_STEP);
  return add_step(state, made);
}

static int make_leaf(compiler *state, int value) {
  const instruction *code = &state->instructions[value];
  step made = step_for(state, value, code->kind == INSTRUCTION_SCALAR ? STEP_SCALAR : STEP_CONSTANT);
  made.source = code->source;
  made.value = code->value;
  if (code->kind == INSTRUCTION_POSITION) {
    made.kind = STEP_POSITION;
    made.operand = access_of(state, code->source, made.shape, 1);
    made.count = state->code->moves->count[code->dtype];
  }
  return add_step(state, made);
}

static bool is_read(const kernel *job, const operand *memory) {
  for (int i = 0; i < job->operand_count; i++)
    if (&job->operands[i] != memory && operands_share_memory(&job->operands[i], memory)) return true;
  for (const instruction *code = job->fused.instructions; code < job->fused.instructions + job->fused.instruction_count;
       code++)
    if (code->kind == INSTRUCTION_LOAD && &job->operands[code->source] == memory) return true;
  return false;
}

/* A value that is reduced and then makes a result, as softmax's powers do, can wait in that result's memory. Gives
 * the operand, or NO_OPERAND. */
static int output_to_wait_in(const compiler *state, int value) {
  const kernel *job = state->code->job;
  const tiling *tiles = &state->code->tiles;
  if (state->values[value].uses != 2 || state->stage != state->code->stage_count - 1 ||
      state->varies[value] != (1U << job->fused.rank) - 1 || tiles->width % CHUNK ||
      tiles->sizes[tiles->column_axis] % CHUNK)
    return NO_OPERAND;
  int output = NO_OPERAND;
  bool reduced = false;
  for (const instruction *code = state->instructions; code < state->instructions + job->fused.instruction_count;
       code++) {
    reduced |= code->kind == INSTRUCTION_REDUCE && code->arguments[0] == value;
    if (code->kind != INSTRUCTION_STORE || code->dtype != state->instructions[value].dtype) continue;
    const instruction *result = &state->instructions[code->arguments[1]];
    if (result->kind == INSTRUCTION_COMPUTE && result->arguments[0] == value && result->stage == state->stage)
      output = code->source;
  }
  if (!reduced || output == NO_OPERAND) return NO_OPERAND;
  return operand_stride(&job->operands[output], tiles->column_axis) == 1 && !is_read(job, &job->operands[output])
             ? output
             : NO_OPERAND;
}

/* Arranges for each tile of a step to outlast its pass, if that is worth it. */
static bool keep_tiles(compiler *state, int value, step *earlier) {
  const tiling *tiles = &state->code->tiles;
  if (state->values[value].cost < KEEPING_COST || earlier->borrows) return false;
  double bytes = (double)tiles->serial.length * tiles->rows * (double)round_up(tiles->width, CHUNK) * earlier->size;
  if (tiles->parts == 1 && bytes + (double)state->kept_bytes <= KEEPING_BYTES) {
    state->kept_bytes += (int64_t)bytes;
    return earlier->kept = true;
  }
  const instruction *code = &state->instructions[value];
  const bool slow = code->kind == INSTRUCTION_COMPUTE && operations[code->op].cost >= WAITING_COST;
  const int output = slow ? output_to_wait_in(state, value) : NO_OPERAND;
  if (output != NO_OPERAND) earlier->destination = access_of(state, output, earlier->shape, earlier->size);
  return output != NO_OPERAND;
}

/* For a value that an earlier body made: a step that finds it, or NO_STEP if it is better made again. */
static int try_keeping(compiler *state, int value) {
  int number = state->values[value].step;
  if (step_at(state, number)->kind == STEP_RECALL) number = step_at(state, number)->source;
  if (!step_at(state, number)->kept && !keep_tiles(state, value, step_at(state, number))) return NO_STEP;
  step made = step_for(state, value, STEP_RECALL);
  made.source = number;
  state->values[value].cost = 0;
  return add_step(state, made);
}

static int make_value(compiler *state, int value) {
  value_state *known = &state->values[value];
  if (state->status != SN_OK) return 0;
  if (known->step != NO_STEP) {
    int section = step_at(state, known->step)->section;
    if (!is_body(section) || section == body_section(state->stage)) return known->step;
    known->spread = NO_STEP;
    if ((known->step = try_keeping(state, value)) != NO_STEP) return known->step;
  }
  switch (state->instructions[value].kind) {
  case INSTRUCTION_LOAD: return known->step = make_load(state, value);
  case INSTRUCTION_COMPUTE: return known->step = make_compute(state, value);
  default: return known->step = make_leaf(state, value);
  }
}

static accumulator describe_accumulator(compiler *state, int value) {
  static const operation combining[] = {OP_ADD, OP_MUL, OP_MAXIMUM, OP_MINIMUM};
  const instruction *code = &state->instructions[value];
  const tiling *tiles = &state->code->tiles;
  const fused_kernel *fused = &state->code->job->fused;
  const sn_dtype dtype = state->instructions[code->arguments[0]].dtype;
  accumulator made = {.stage = state->stage, .size = (int)dtype_size(dtype), .levels = 1};
  if (reduction_finds_position(code->op)) {
    int64_t length = 1;
    for (int axis = 0; axis < fused->rank; axis++) length *= has_axis(fused->reduced, axis) ? fused->sizes[axis] : 1;
    made.position_size = length > INT32_MAX ? 8 : made.size;
  } else {
    made.combine = operation_loop(state, combining[code->op], dtype);
  }
  if (code->op == REDUCE_SUM && dtype_is_float(dtype))
    for (int64_t run = divide_up(tiles->serial.length, tiles->parts); run >= SUM_RUN; run /= SUM_RUN) made.levels++;
  const reducer *loops = &ISA_PICK(state->isa, tile_reductions)->reducers[code->op][dtype][made.position_size == 8];
  made.reduce = has_axis(fused->reduced, tiles->column_axis) ? loops->across : loops->down;
  made.merge = loops->merge;
  return made;
}

/* An arg reduction finds the extremes too, so the max or min of the same value needs no step of its own. */
static int leading_reduction(const compiler *state, int value) {
  const instruction *code = &state->instructions[value];
  if (code->op != REDUCE_MAX && code->op != REDUCE_MIN) return value;
  for (int i = 0; i < state->code->job->fused.instruction_count; i++) {
    const instruction *other = &state->instructions[i];
    if (other->kind == INSTRUCTION_REDUCE && other->arguments[0] == code->arguments[0] &&
        other->op == (code->op == REDUCE_MAX ? REDUCE_ARGMAX : REDUCE_ARGMIN))
      return i;
  }
  return value;
}

static int make_feed(compiler *state, int value) {
  if (state->values[value].feed != NO_STEP) return state->values[value].feed;
  const accumulator total = describe_accumulator(state, value);
  step feed = blank_step(STEP_REDUCE, BY_BOTH, body_section(state->stage), (size_t)total.size);
  feed.inputs[0] = make_input(state, state->instructions[value].arguments[0], BY_BOTH);
  feed.source = state->code->accumulator_count++;
  state->code->accumulators[feed.source] = total;
  return state->values[value].feed = add_step(state, feed);
}

static void make_reduction(compiler *state, int value) {
  const instruction *code = &state->instructions[value];
  const int feed = make_feed(state, leading_reduction(state, value));
  if (state->status != SN_OK) return;
  const int position_size = state->code->accumulators[step_at(state, feed)->source].position_size;
  const bool positions = reduction_finds_position(code->op);
  const sn_dtype dtype = !positions ? code->dtype : position_size == 8 ? SN_I64 : SN_I32;
  step result = blank_step(STEP_RECALL, shape_of(state, value), head_section(state->stage + 1), dtype_size(dtype));
  result.source = feed;
  result.finds_positions = positions;
  int made = add_step(state, result);
  if (result.shape == UNIFORM) made = add_spread(state, made);
  state->values[value].step = add_cast(state, made, dtype, code->dtype);
}

static void make_store(compiler *state, int value) {
  const instruction *code = &state->instructions[value];
  step made = step_for(state, value, instruction_scatters(code) ? STEP_SCATTER : STEP_STORE);
  if (made.section == PROLOGUE) made.section = head_section(state->stage);
  made.operand = access_of(state, code->source, made.shape, made.size);
  made.inputs[0] = make_input(state, code->arguments[1], made.shape);
  if (made.kind == STEP_SCATTER) {
    made.inputs[1] = make_positions(state, code->arguments[0], made.shape);
    made.indexed = code->kind == INSTRUCTION_STORE_ADD ? state->code->moves->scatter_add[code->dtype]
                                                       : state->code->moves->by_size[made.size].scatter;
  }
  add_step(state, made);
}

/* A store that holds for a whole block waits for the last stage, since a block in parts repeats its earlier heads. */
static bool stores_now(const compiler *state, int value) {
  const instruction *code = &state->instructions[value];
  if (!instruction_stores(code)) return false;
  int stage = state->instructions[code->arguments[1]].stage;
  return state->stage == (is_body(section_of(state, value)) ? stage : state->code->stage_count - 1);
}

/* All loads come before any store, which may overwrite what they read. In a kernel without reductions the last result
 * is made first. It tends to need the old values of the others, which can then be made straight in their places. */
static void make_stage(compiler *state) {
  const fused_kernel *fused = &state->code->job->fused;
  const int count = fused->instruction_count;
  for (int turn = 0; turn < count; turn++) {
    const int i = fused->reduced ? turn : count - 1 - turn;
    const instruction *code = &state->instructions[i];
    if (code->kind == INSTRUCTION_REDUCE && code->stage == state->stage + 1) make_reduction(state, i);
    for (int k = 0; k < 2 && stores_now(state, i); k++)
      if (code->arguments[k] != NO_ARGUMENT) make_value(state, code->arguments[k]);
  }
  for (int i = 0; i < count; i++)
    if (stores_now(state, i)) make_store(state, i);
}

sn_status compile_steps(const backend_device *device, tile_program *code) {
  const fused_kernel *fused = &code->job->fused;
  compiler state = {.code = code, .instructions = fused->instructions, .isa = device->isa};
  if (!array_reserve(&code->steps, 2 * (size_t)fused->instruction_count + 1)) return SN_ERROR_MEMORY;
  code->steps.at[0] = blank_step(STEP_CONSTANT, UNIFORM, PROLOGUE, 1);
  find_varying_axes(code->job, state.varies);
  code->tiles = choose_tiling(code->job, state.varies, device->threads);
  code->moves = ISA_PICK(device->isa, tile_moves);
  code->link_table = ISA_PICK(device->isa, chain_links);
  code->stage_count = fused->stage_count;
  if (!fused->reduced && outgrows_caches(code->job, device->threads))
    code->end_streaming = ISA_PICK(device->isa, tile_arithmetic)->end_streaming;
  for (int i = 0; i < fused->instruction_count; i++) {
    const instruction *current = &fused->instructions[i];
    state.values[i] = (value_state){.step = NO_STEP, .spread = NO_STEP, .feed = NO_STEP};
    for (int k = 0; k < instruction_arity(current); k++)
      if (current->arguments[k] != NO_ARGUMENT) state.values[current->arguments[k]].uses++;
  }
  for (; state.stage < code->stage_count; state.stage++) make_stage(&state);
  return state.status;
}
