/* Lists a fused kernel's instructions for kernels/interpreter.cu, which runs it while its own kernel is compiled. */
#include "cuda/fused/phase.h"

extern const char arithmetic_cu[], teams_cu[], interpreter_cu[];

/* As in kernels/interpreter.cu. The parameter stays under 4 KB. */
enum { STEPS = 160, WORDS = 240, REGISTERS = 64, NO_REGISTER = 255 };
enum { RUN_PASSES, MERGE_SPLITS, MERGE_SUMS };

typedef struct {
  uint8_t kind, op, dtype, from, to, a, b, c;
  uint16_t passes, word;
} listed_step;

typedef struct {
  uint32_t rows, members, rows_first, group, near;
} team_shape;

typedef struct {
  CUdeviceptr scratch;
  uint32_t task, first_pass, end_pass, passes;
  team_shape team;
  uint32_t step_count, reduction_count, kept, rank, sizes[KERNEL_MAX_AXES];
  uint32_t rows, items, lanes, unroll, splits, split_step, item_step, parts;
  uint16_t reductions[KERNEL_MAX_REDUCTIONS];
  listed_step steps[STEPS];
  uint64_t words[WORDS];
} interpreter_arguments;

typedef struct {
  interpreter_arguments arguments;
  device_function *function;
  team_shape merging;
  int64_t blocks;
  int sums;
} listing;

enum {
  COSTLY = 8,  /* the interpreter lacks the functions of f64 from this cost on, which would double its compile time */
  BLOCK = 256, /* where each thread has a row */
};

static team_shape team_for(block_shape block) {
  uint32_t near = (uint32_t)(block.members / block_groups(&block));
  return (team_shape){(uint32_t)block.rows, (uint32_t)block.members, block.rows_first, near, near};
}

static const team_shape one_for_each_row = {BLOCK, 1, true, 1, 1};

/* Lists the axes in `order`, the kept ones first. Where the generated kernel has lanes along a kept axis, each lane is
 * a row here. */
static void share_out(const schedule *plan, listing *list, int *order) {
  const fused_kernel *box = &plan->work->fused;
  interpreter_arguments *a = &list->arguments;
  uint32_t points[2] = {1, 1};
  for (int looped = 0; looped < 2; looped++) {
    a->kept = a->rank;
    for (int axis = 0; axis < box->rank; axis++) {
      if (has_axis(box->reduced, axis) != looped) continue;
      order[a->rank] = axis;
      points[looped] *= a->sizes[a->rank++] = (uint32_t)box->sizes[axis];
    }
  }
  bool reduces = plan->reduces, clustered = reduces && plan->clustered;
  a->passes = reduces ? (uint32_t)plan->passes : 0;
  a->team = reduces ? team_for(plan->block) : one_for_each_row;
  a->lanes = box->rank && has_axis(box->reduced, box->rank - 1) ? (uint32_t)plan->lanes : 1;
  a->rows = points[0], a->items = points[1] / a->lanes;
  a->unroll = reduces ? (uint32_t)plan->unroll : 1;
  a->parts = a->splits = reduces ? (uint32_t)plan->splits : 1;
  a->split_step = a->team.members * (clustered ? 1 : a->unroll);
  a->item_step = a->team.members * (clustered ? a->splits : 1);
  list->blocks = plan->sums ? plan->phases[0].blocks : divide_up(a->rows, a->team.rows) * a->splits;
  if (plan->sums) a->parts = (uint32_t)list->blocks * a->team.rows;
  if (clustered) list->merging = (team_shape){BLOCK / a->splits, a->splits, true, 1, a->team.near};
  if (plan->phase_count > 1) list->merging = team_for(plan->phases[1].block);
}

static void mark_passes(const schedule *plan, interpreter_arguments *a) {
  const fused_kernel *box = &plan->work->fused;
  const bool none[KERNEL_MAX_INSTRUCTIONS] = {0};
  for (int pass = 0; pass <= (int)a->passes; pass++) {
    bool needed[KERNEL_MAX_INSTRUCTIONS] = {0}, last = pass == (int)a->passes;
    for (int i = 0; last && i < box->instruction_count; i++)
      needed[i] = instruction_stores(&box->instructions[i]) && !(plan->reduces && plan->values[i].in_loop);
    last ? schedule_close(plan, needed, none) : schedule_pass(plan, pass, needed, none);
    for (int i = 0; i < box->instruction_count; i++) {
      const instruction *step = &box->instructions[i];
      if (step->kind == INSTRUCTION_REDUCE ? step->stage == pass + 1 : needed[i]) a->steps[i].passes |= 1U << pass;
    }
  }
}

/* A value's register is free after its last use. Those of the reductions last from pass to pass. */
static bool assign_registers(const fused_kernel *box, listing *list) {
  interpreter_arguments *a = &list->arguments;
  int last_use[STEPS] = {0};
  for (int i = 0; i < box->instruction_count; i++)
    for (int k = 0; k < argument_count(&box->instructions[i]); k++)
      if (box->instructions[i].arguments[k] != NO_ARGUMENT) last_use[box->instructions[i].arguments[k]] = i;
  uint64_t unused = ~(uint64_t)0 << KERNEL_MAX_REDUCTIONS;
  for (int i = 0; i < box->instruction_count; i++) {
    const instruction *step = &box->instructions[i];
    listed_step *listed = &a->steps[i];
    uint8_t *const sources[] = {&listed->a, &listed->b, &listed->c};
    listed->a = NO_REGISTER;
    for (int k = 0; k < argument_count(step); k++) {
      int value = step->arguments[k];
      if (value == NO_ARGUMENT) continue;
      *sources[k] = a->steps[value].to;
      if (k == 0) listed->from = (uint8_t)box->instructions[value].dtype;
      if (last_use[value] == i && *sources[k] >= KERNEL_MAX_REDUCTIONS) unused |= (uint64_t)1 << *sources[k];
    }
    if (step->kind == INSTRUCTION_REDUCE) {
      listed->to = (uint8_t)a->reduction_count;
      a->reductions[a->reduction_count++] = (uint16_t)i;
    } else if (instruction_stores(step)) {
      if (step->kind == INSTRUCTION_STORE_SUM) listed->to = (uint8_t)list->sums++;
    } else {
      if (!unused) return false;
      listed->to = (uint8_t)__builtin_ctzll(unused);
      unused &= unused - 1;
    }
  }
  return true;
}

/* Addresses and scalars are left for the launch to fill in. */
static bool list_steps(const kernel *work, const int *order, interpreter_arguments *a) {
  uint32_t next = 0;
  for (int i = 0; i < work->fused.instruction_count; i++) {
    const instruction *step = &work->fused.instructions[i];
    listed_step *listed = &a->steps[a->step_count++];
    listed->kind = (uint8_t)step->kind, listed->op = (uint8_t)step->op, listed->dtype = (uint8_t)step->dtype;
    if (step->kind == INSTRUCTION_COMPUTE) {
      if (listed->from == SN_F64 && operations[step->op].cost >= COSTLY) return false;
      continue;
    }
    uint64_t *words = &a->words[listed->word = (uint16_t)next];
    if ((next += instruction_has_operand(step) ? 2 + a->rank : 1) > WORDS) return false;
    words[0] = (step->kind == INSTRUCTION_REDUCE ? reduction_identity(step->op, listed->from) : step->value).u64;
    if (!instruction_has_operand(step)) continue;
    const operand *view = &work->operands[step->source];
    listed->op = step->kind == INSTRUCTION_POSITION ? 1 : (uint8_t)dtype_size(step->dtype);
    words[1] = (uint64_t)view->index_stride;
    for (uint32_t axis = 0; axis < a->rank; axis++) words[2 + axis] = (uint64_t)view->strides[order[axis]];
  }
  return true;
}

static sn_status request_interpreter(preparation *context, device_function **function) {
  script source = {0};
#define X(name, text, arity, kinds, cost) "OP_" #name ", "
  SCRIPT(&source, "#define OFFSET i32\n#define STEPS %d\n#define WORDS %d\n#define REGISTERS %d\nenum { %s};\n", STEPS,
         WORDS, REGISTERS, OPERATIONS(X));
#undef X
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) SCRIPT(&source, "enum { is_%s = %d };\n", dtype_name(dtype), dtype);
  SCRIPT(&source, "#define DTYPES(X)");
  for (int dtype = 0; dtype < DTYPE_COUNT; dtype++) SCRIPT(&source, " X(%s)", dtype_name(dtype));
  SCRIPT(&source, "\n%s%s%s", arithmetic_cu, teams_cu, interpreter_cu);
  return function_request(context, &source, "interpreter", function);
}

static double seconds_of(const backend_device *device, const interpreter_arguments *a) {
  int steps = 0;
  for (uint32_t i = 0; i < a->step_count; i++) steps += __builtin_popcount(a->steps[i].passes);
  return 0.5e-9 * steps * a->rows * a->items * a->lanes / device->processors;
}

static sn_status prepare(preparation *context, const kernel *work, void **state, int64_t *scratch_bytes) {
  gpu_traits gpu = traits_of(context->device);
  schedule plan;
  schedule_kernel(&plan, context->code, work, &gpu);
  if (plan.wide || plan.ordered || work->fused.instruction_count > STEPS) return SN_ERROR_UNSUPPORTED;
  listing list = {0};
  const interpreter_arguments *a = &list.arguments;
  int order[KERNEL_MAX_AXES] = {0};
  share_out(&plan, &list, order);
  mark_passes(&plan, &list.arguments);
  if (list.blocks > INT32_MAX || !assign_registers(&work->fused, &list) || !list_steps(work, order, &list.arguments))
    return SN_ERROR_UNSUPPORTED;
  TRY(request_interpreter(context, &list.function));
  context->general_seconds += seconds_of(context->device, a);
  if (a->splits > 1) *scratch_bytes = (int64_t)a->reduction_count * (a->parts + 1) * a->rows * 16;
  if (list.sums) *scratch_bytes = (int64_t)list.sums * a->parts * a->items * a->lanes * (int64_t)sizeof(float);
  return (*state = duplicate(&list, 1, sizeof list)) ? SN_OK : SN_ERROR_MEMORY;
}

static sn_status launch_task(const listing *list, const launch *at, interpreter_arguments *a, uint32_t task,
                             team_shape team, int64_t blocks) {
  a->task = task;
  a->team = team;
  launch_shape shape = {.grid = {(unsigned)blocks}, .block = {team.rows * team.members}};
  return function_launch(list->function, at, &shape, (void *[]){a});
}

/* Blocks that share a row cannot wait for each other, so each pass and each merge is a launch. */
static sn_status launch_split(const listing *list, const launch *at, interpreter_arguments *a) {
  for (a->first_pass = 0; a->first_pass < a->passes; a->first_pass++) {
    a->end_pass = a->first_pass + 1;
    TRY(launch_task(list, at, a, RUN_PASSES, list->arguments.team, list->blocks));
    if ((int)a->end_pass < at->work->fused.stage_count)
      TRY(launch_task(list, at, a, MERGE_SPLITS, list->merging, divide_up(a->rows, list->merging.rows)));
  }
  a->end_pass = a->passes + 1;
  a->splits = 1;
  return launch_task(list, at, a, RUN_PASSES, one_for_each_row, divide_up(a->rows, BLOCK));
}

/* It is never captured, so the scalars go in the parameter. */
static sn_status launch_listing(void *state, const launch *at) {
  const listing *list = state;
  interpreter_arguments a = list->arguments;
  a.scratch = at->scratch;
  for (uint32_t i = 0; i < a.step_count; i++) {
    const instruction *step = &at->work->fused.instructions[i];
    if (step->kind == INSTRUCTION_SCALAR) a.words[a.steps[i].word] = at->scalars[step->source].u64;
    if (instruction_has_operand(step)) a.words[a.steps[i].word] = at->operands[step->source];
  }
  if (a.splits > 1) return launch_split(list, at, &a);
  a.end_pass = a.passes + 1;
  TRY(launch_task(list, at, &a, RUN_PASSES, a.team, list->blocks));
  if (!list->sums) return SN_OK;
  return launch_task(list, at, &a, MERGE_SUMS, list->merging,
                     divide_up((int64_t)a.items * a.lanes, list->merging.rows));
}

static const char *describe(void *state) {
  (void)state;
  return "interpreted";
}

const runner interpreter_runner = {.prepare = prepare, .launch = launch_listing, .describe = describe};
