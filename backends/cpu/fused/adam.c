#include "cpu/fused/adam.h"

#include "base/memory.h"

typedef struct {
  const instruction *code;
  int letters['z' - 'A' + 1]; /* one more than the instruction that each stands for; 0 if none yet */
} matcher;

static int letter(const matcher *state, char name) { return state->letters[name - 'A'] - 1; }

/* A pattern has its operations first, with ! for the square root. Gives what follows the first whole expression, or
 * NULL if `value` is not that. The recursion is no deeper than the pattern. */
static const char *match(matcher *state, const char *pattern, int value) {
  static const char signs[] = "+-*/!";
  static const operation meanings[] = {OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_SQRT};
  const instruction *code = &state->code[value];
  const char *sign = strchr(signs, *pattern);
  if (!sign) {
    if (letter(state, *pattern) == NO_ARGUMENT) state->letters[*pattern - 'A'] = value + 1;
    return letter(state, *pattern) == value ? pattern + 1 : NULL;
  }
  if (code->kind != INSTRUCTION_COMPUTE || code->op != (int)meanings[sign - signs]) return NULL;
  pattern++;
  for (int k = 0; pattern && k < operations[code->op].arity; k++) pattern = match(state, pattern, code->arguments[k]);
  return pattern;
}

static bool match_formula(matcher *state, int weight) {
  return match(state, "-W/*Mr+!Ve", weight) && match(state, "+*ma*Gb", letter(state, 'M')) &&
         match(state, "+*vc**GGd", letter(state, 'V')) &&
         (match(state, "*gk", letter(state, 'G')) || match(state, "g", letter(state, 'G'))) &&
         (match(state, "*wf", letter(state, 'W')) || match(state, "w", letter(state, 'W')));
}

static bool accesses(const kernel *job, const instruction *code, instruction_kind kind, int64_t stride) {
  return code->kind == kind && code->dtype == SN_F32 && code->arguments[0] == NO_ARGUMENT &&
         job->operands[code->source].strides[0] == stride;
}

static bool gather_terms(const kernel *job, const matcher *state, int weight, adam_terms *terms) {
  const int results[ADAM_OUTPUTS] = {letter(state, 'M'), letter(state, 'V'), weight};
  const int end = job->fused.instruction_count;
  for (int i = 0; i < ADAM_OUTPUTS; i++) {
    int store = end - ADAM_OUTPUTS;
    while (store < end && state->code[store].arguments[1] != results[i]) store++;
    if (store == end || !accesses(job, &state->code[store], INSTRUCTION_STORE, 1)) return false;
    terms->stores[i] = store;
  }
  for (int i = 0; i < ADAM_INPUTS; i++) {
    terms->loads[i] = letter(state, "mvwg"[i]);
    if (!accesses(job, &state->code[terms->loads[i]], INSTRUCTION_LOAD, 1)) return false;
  }
  for (int i = 0; i < ADAM_FACTORS; i++) {
    terms->factors[i] = letter(state, "kabcdfre"[i]);
    if (terms->factors[i] == NO_ARGUMENT) continue;
    const instruction *code = &state->code[terms->factors[i]];
    if (code->kind != INSTRUCTION_CONSTANT && code->kind != INSTRUCTION_SCALAR &&
        !accesses(job, code, INSTRUCTION_LOAD, 0))
      return false;
  }
  return true;
}

bool find_adam(const kernel *job, adam_terms *terms) {
  const fused_kernel *fused = &job->fused;
  const int first_store = fused->instruction_count - ADAM_OUTPUTS;
  if (fused->rank != 1 || fused->reduced || first_store < 1 ||
      instruction_stores(&fused->instructions[first_store - 1]) ||
      !instruction_stores(&fused->instructions[first_store]))
    return false;
  for (int store = first_store; store < fused->instruction_count; store++) {
    const int weight = fused->instructions[store].arguments[1];
    matcher state = {.code = fused->instructions};
    if (match_formula(&state, weight) && gather_terms(job, &state, weight, terms)) return true;
  }
  return false;
}

static float *address_of(const kernel *job, int access, const bindings *bound) {
  return operand_address(&job->operands[job->fused.instructions[access].source], bound);
}

static float factor_of(const kernel *job, int factor, const bindings *bound) {
  if (factor == NO_ARGUMENT) return 1;
  const instruction *code = &job->fused.instructions[factor];
  if (code->kind == INSTRUCTION_LOAD) return *address_of(job, factor, bound);
  return code->kind == INSTRUCTION_SCALAR ? bound->scalars[code->source].f32 : code->value.f32;
}

void run_adam(const backend_device *device, const kernel *job, const adam_terms *terms, const bindings *bound,
              int threads) {
  adam_call call = {.length = job->fused.sizes[0]};
  for (int i = 0; i < ADAM_INPUTS; i++) call.inputs[i] = address_of(job, terms->loads[i], bound);
  for (int i = 0; i < ADAM_OUTPUTS; i++) call.outputs[i] = address_of(job, terms->stores[i], bound);
  for (int i = 0; i < ADAM_FACTORS; i++) call.factors[i] = factor_of(job, terms->factors[i], bound);
  parallel_for(threads, divide_up(call.length, ADAM_TASK), ISA_PICK(device->isa, adam)->update, &call);
}
