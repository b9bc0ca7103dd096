/* sinter pull: fetches a published model, and prints its folder. */
#include "commands.h"
#include "flags.h"
#include "hub/fetch.h"
#include "text.h"

#include <sinter/gguf.h>
#include <stdlib.h>
#include <string.h>

int command_pull(int argc, char **argv) {
  command_line line = {
      .usage = "sinter pull NAME [flags]",
      .summary = "Fetches a model, such as openai-community/gpt2, from the Hugging Face hub into the cache of\n"
                 "Hugging Face's client, and prints its folder. Files that are there already are checked. Of a\n"
                 "repository of GGUF files it fetches and prints one; a tag chooses it, as in OWNER/NAME:Q8_0.\n"
                 "It reads HF_TOKEN, HF_ENDPOINT, HF_HOME, HF_HUB_CACHE and HF_HUB_OFFLINE.",
      .operand = "NAME"};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  char *folder = fetch_model(line.operands[0]);
  if (!folder) return report_failure(sn_last_status() == SN_ERROR_ARGUMENT ? EXIT_USAGE : EXIT_FAILURE);
  if (line.json) putchar('{');
  if (line.json && sn_is_gguf(folder)) {
    printf("\"file\": ");
    put_json_string(stdout, folder);
    printf(", ");
    *strrchr(folder, '/') = '\0';
  }
  if (line.json) printf("\"folder\": ");
  (line.json ? put_json_string : put_plain)(stdout, folder);
  puts(line.json ? "}" : "");
  free(folder);
  return EXIT_SUCCESS;
}
