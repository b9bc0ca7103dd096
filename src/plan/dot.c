/* Graphviz pictures of traces and plans. The caller checks the stream for errors. */
#include "interface/custom.h"
#include "plan/plan.h"

#include <inttypes.h>

#define put(file, ...) ((void)fprintf(file, __VA_ARGS__))

static const char *node_label(const traced *entry) {
  switch (entry->primitive) {
  case PRIM_ELEMENTWISE: return operations[entry->words[0]].name;
  case PRIM_REDUCE: return reduction_names[entry->words[0]];
  case PRIM_NAMED: return kernel_kinds[entry->words[0]].name;
  default: return primitive_names[entry->primitive];
  }
}

void trace_write_dot(const trace *walked, FILE *file) {
  put(file, "digraph graph_of_ops {\n");
  const int64_t *cursor = walked->words.at + 1;
  for (size_t i = 0; i < walked->nodes.count; i++) {
    traced entry;
    trace_decode(&cursor, &entry);
    put(file, "  n%zu [label=\"%s\\n%s %s\"%s];\n", i, node_label(&entry), dtype_name(entry.dtype),
        SHAPE_TEXT(entry.shape), entry.primitive == PRIM_BUFFER ? ", shape=box" : "");
    for (int k = 0; k < entry.input_count; k++) put(file, "  n%" PRId64 " -> n%zu;\n", entry.inputs[k], i);
  }
  put(file, "}\n");
}

static void write_fused_label(const fused_kernel *fused, FILE *file) {
  put(file, " [");
  for (int k = 0; k < fused->rank; k++)
    put(file, "%s%" PRId64 "%s", k ? ", " : "", fused->sizes[k], has_axis(fused->reduced, k) ? " reduced" : "");
  put(file, "]\\n");
  for (int i = 0, shown = 0; i < fused->instruction_count; i++) {
    const instruction *step = &fused->instructions[i];
    const char *name = step->kind == INSTRUCTION_COMPUTE     ? operations[step->op].name
                       : step->kind == INSTRUCTION_REDUCE    ? reduction_names[step->op]
                       : step->kind == INSTRUCTION_LOAD      ? (step->arguments[0] == NO_ARGUMENT ? "load" : "gather")
                       : step->kind == INSTRUCTION_STORE     ? "store"
                       : step->kind == INSTRUCTION_STORE_ADD ? "store_add"
                       : step->kind == INSTRUCTION_STORE_SUM ? "store_sum"
                                                             : NULL;
    if (name) put(file, "%s%s", name, ++shown % 10 ? " " : "\\n");
  }
}

/* The latest earlier kernel that writes what `read` reads, or `reader` itself if none does. */
static size_t writer_of(const program *code, size_t reader, const operand *read) {
  for (size_t k = reader; k-- > 0;)
    for (int i = 0; i < code->kernels[k].operand_count; i++) {
      const operand *written = &code->kernels[k].operands[i];
      if (written->written && written->slot == read->slot && written->begin == read->begin) return k;
    }
  return reader;
}

void plan_write_dot(const plan *built, FILE *file) {
  const program *code = &built->code;
  put(file, "digraph plan {\n  label=\"%zu kernels, %" PRId64 " bytes of working memory\";\n  node [shape=box];\n",
      code->kernel_count, built->workspace_bytes);
  for (size_t k = 0; k < code->kernel_count; k++) {
    const kernel *next = &code->kernels[k];
    put(file, "  k%zu [label=\"%s", k,
        custom_definition(next) ? custom_definition(next)->name : kernel_kinds[next->kind].name);
    if (next->kind == KERNEL_FUSED) write_fused_label(&next->fused, file);
    for (int i = 0; next->kind != KERNEL_FUSED && i < next->operand_count; i++)
      put(file, " %s%s", next->operands[i].written ? "to " : "", SHAPE_TEXT(next->operands[i].shape));
    put(file, "\"];\n");
    for (int i = 0; i < next->operand_count; i++) {
      const operand *read = &next->operands[i];
      if (read->written || read->slot == NO_SLOT) continue;
      size_t writer = code->slots[read->slot].written ? writer_of(code, k, read) : k;
      if (writer != k) put(file, "  k%zu -> k%zu [label=\"%s\"];\n", writer, k, dtype_name(read->dtype));
    }
  }
  put(file, "}\n");
}
