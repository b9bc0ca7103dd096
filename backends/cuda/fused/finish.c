/* The source of a fused kernel that the finishers of kernels/product.cu run. */
#include "cuda/fused/writer.h"

static bool is_sum(const writer *out, int value) { return out->box->instructions[value].kind == INSTRUCTION_REDUCE; }

/* g7 is laid out as a launch that merges splits expects it. */
static void declare_state(writer *out) {
  const schedule *plan = out->plan;
  for (int i = 0; i < out->box->instruction_count; i++) {
    if (plan->values[i].prefetched) declare_kept(out, i);
    if (!is_sum(out, i)) continue;
    WRITE(out, "column_sums a%d; a%d.start();\nf32 *const g%d = (f32 *)given.words[%zu];\n", i, i, i,
          add_word(out, WORD_SCRATCH, (uint64_t)out->result->scratch_bytes));
    out->result->scratch_bytes += (plan->splits + 1) * out->box->sizes[1] * (int64_t)sizeof(float);
  }
}

static void write_fetches(writer *out) {
  WRITE(out, "[&](offset c0, offset c1) {\n");
  for (int i = 0; i < out->box->instruction_count; i++) {
    if (!out->plan->values[i].prefetched) continue;
    WRITE(out, "EACH(part, 4) prefetch(");
    write_address(out, i, 0);
    WRITE(out, " + part * 16);\n");
  }
  WRITE(out, "}, [&](int u, offset c0, offset c1) {\n");
  for (int i = 0; i < out->box->instruction_count; i++) {
    if (!out->plan->values[i].prefetched) continue;
    WRITE(out, "r%d[u + AHEAD] = r%d[u];\n", i, i);
    write_instruction(out, i);
    out->written[i] = true;
  }
  WRITE(out, "}");
}

static void write_points(writer *out, int product, bool keeps) {
  WRITE(out, "[&](int u, offset c0, offset c1, const packed<HALF, LANES> v%d) {\n", product);
  out->written[product] = true;
  if (keeps) {
    WRITE(out, "*(packed<HALF, LANES> *)(");
    write_address(out, product, 0);
    WRITE(out, ") = v%d;\n", product);
  }
  bool needed[KERNEL_MAX_INSTRUCTIONS] = {0};
  schedule_pass(out->plan, 0, needed, out->written);
  for (int i = 0; i < out->box->instruction_count; i++)
    if (needed[i] && !out->written[i]) write_instruction(out, i);
  for (int i = 0; i < out->box->instruction_count; i++) {
    if (!is_sum(out, i)) continue;
    WRITE(out, "EACH(l, LANES) a%d.at[l].add(", i);
    write_name(out, out->box->instructions[i].arguments[0]);
    WRITE(out, ", 0);\n");
  }
  WRITE(out, "}");
}

void write_finish(const schedule *plan, int product, bool keeps, phase_source *written) {
  writer state = {.plan = plan, .box = &plan->work->fused, .result = written}, *out = &state;
  write_arguments(out);
  declare_state(out);
  WRITE(out, "finish_strips(work, ");
  write_fetches(out);
  WRITE(out, ", ");
  write_points(out, product, keeps);
  WRITE(out, ", [&](int part, offset c1) {\n");
  for (int i = 0; i < out->box->instruction_count; i++)
    if (is_sum(out, i)) WRITE(out, "put_column_sums(work, a%d, g%d, part, c1);\n", i, i);
  WRITE(out, "});\n}\nend_product();\n}\n");
  SCRIPT(&written->source,
         "struct arguments { u64 words[%zu]; };\n"
         "extern \"C\" __global__ void __launch_bounds__(BLOCK_SIZE, 1)\n"
         "finished_product(const __grid_constant__ product work, const __grid_constant__ arguments given) {\n"
         "if (begin_product(work)) {\n",
         written->words.count);
  script_take(&written->source, &out->body);
}
