/* An assign that depends on a check is where(passed, new, old), with one `passed` for the whole kernel. It almost
 * always holds, and a program that knows so makes the new values straight in their places. */
#include "cpu/fused/steps.h"

static bool is_guard(const instruction *code) {
  return code->kind == INSTRUCTION_LOAD && code->dtype == SN_BOOL && !code->varies && code->arguments[0] == NO_ARGUMENT;
}

/* The new value must stand for the choice in every way, or its store might move to another stage or section. */
static bool is_guarded(const instruction *all, const instruction *code) {
  if (code->kind != INSTRUCTION_COMPUTE || code->op != OP_WHERE || !is_guard(&all[code->arguments[0]])) return false;
  return all[code->arguments[1]].varies == code->varies && all[code->arguments[1]].stage == code->stage;
}

int find_guard(const fused_kernel *fused) {
  for (int i = 0; i < fused->instruction_count; i++)
    if (is_guarded(fused->instructions, &fused->instructions[i])) return fused->instructions[i].arguments[0];
  return NO_ARGUMENT;
}

void assume_guard(const fused_kernel *fused, int guard, instruction *out) {
  int stand_ins[KERNEL_MAX_INSTRUCTIONS];
  for (int i = 0; i < fused->instruction_count; i++) {
    const instruction *code = &fused->instructions[i];
    const bool settled = is_guarded(fused->instructions, code) && code->arguments[0] == guard;
    stand_ins[i] = settled ? stand_ins[code->arguments[1]] : i;
    out[i] = settled ? (instruction){.kind = INSTRUCTION_CONSTANT, .dtype = code->dtype} : *code;
    for (int k = 0; k < instruction_arity(&out[i]); k++)
      if (code->arguments[k] != NO_ARGUMENT) out[i].arguments[k] = stand_ins[code->arguments[k]];
  }
}
