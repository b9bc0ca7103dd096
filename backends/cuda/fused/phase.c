#include "cuda/fused/phase.h"

#include <inttypes.h>

extern const char arithmetic_cu[], teams_cu[];

enum { PORTABLE_CLUSTER = 8 };

/* As in kernels/teams.cu. */
enum { START_WAITING, START_LEADING, START_AT_ONCE };

gpu_traits traits_of(const backend_device *device) {
  return (gpu_traits){device->processors, device->architecture >= 90 ? PORTABLE_CLUSTER : 1,
                      device->architecture >= 90};
}

sn_status phase_prepare(preparation *context, const schedule *plan, const phase *part, prepared_phase *prepared,
                        int64_t *scratch_bytes) {
  if (part->blocks > INT32_MAX)
    return fail(SN_ERROR_UNSUPPORTED, "cuda: a kernel needs %" PRId64 " blocks, more than a launch has", part->blocks);
  phase_source written = {0};
  SCRIPT(&written.source, "#define OFFSET %s\n%s%s", plan->wide ? "i64" : "i32", arithmetic_cu, teams_cu);
  write_phase(plan, part, &written);
  sn_status status = function_request(context, &written.source, "fused", &prepared->function);
  context->bytes += (int64_t)(written.words.capacity * sizeof *written.words.at);
  prepared->words = written.words;
  prepared->shape = (launch_shape){.grid = {(unsigned)part->blocks},
                                   .block = {(unsigned)(part->block.rows * part->block.members)},
                                   .shared_bytes = (unsigned)written.shared_bytes,
                                   .cluster = plan->clustered ? (unsigned)plan->splits : 0,
                                   .starts_early = true};
  *scratch_bytes = written.scratch_bytes;
  return status;
}

uint64_t resolve_word(argument_word word, const launch *at) {
  switch (word.kind) {
  case WORD_OPERAND: return at->operands[word.value];
  case WORD_SCRATCH: return at->scratch + word.value;
  case WORD_SCALAR: {
    int number = at->work->fused.instructions[word.value].source;
    return at->scalar_block ? (uint64_t)number : at->scalars[number].u64;
  }
  case WORD_SCALAR_BLOCK: return at->scalar_block;
  case WORD_START: return at->independent ? START_AT_ONCE : at->leads ? START_LEADING : START_WAITING;
  default: return word.value;
  }
}

void phase_resolve_words(const prepared_phase *part, const launch *at, uint64_t *words) {
  for (size_t i = 0; i < part->words.count; i++) words[i] = resolve_word(part->words.at[i], at);
}

sn_status phase_launch(const prepared_phase *part, const launch *at) {
  uint64_t words[MOST_WORDS];
  phase_resolve_words(part, at, words);
  return function_launch(part->function, at, &part->shape, (void *[]){words});
}
