/* sinter generate: continues a prompt. */
#include "commands.h"
#include "text.h"
#include "writer.h"

#include <stdlib.h>
#include <string.h>

static sn_status generate(writer *w) {
  int32_t *ids;
  size_t count;
  if (sn_tokenizer_encode(w->loaded.tokenizer, w->prompt, strlen(w->prompt), NULL, &ids, &count) != SN_OK)
    return sn_fail(sn_last_status(), "--prompt: %s", sn_last_error());
  sn_status status = continue_prompt(w, ids, count);
  free(ids);
  return status == SN_OK ? report_writing(w) : status;
}

int command_generate(int argc, char **argv) {
  writer w = new_writer(64);
  flag flags[] = {{"--prompt", "TEXT", "the text to continue", .text = &w.prompt}, WRITER_FLAGS(&w)};
  command_line line = {.usage = "sinter generate MODEL --prompt TEXT [flags]",
                       .summary =
                           "Continues a text. MODEL is a folder, a GGUF file, or a name on the Hugging Face hub.",
                       .flags = flags,
                       .flag_count = COUNT(flags),
                       .operand = "MODEL"};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  if ((w.prompt ? check_writer_flags(&w) : sn_fail(SN_ERROR_ARGUMENT, "--prompt TEXT is missing")) != SN_OK)
    return report_failure(EXIT_USAGE);
  if (open_writer(&w, &line) != SN_OK || generate(&w) != SN_OK) exit_status = report_failure(EXIT_FAILURE);
  close_writer(&w);
  return exit_status;
}
