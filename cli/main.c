#include "commands.h"
#include "flags.h"
#include "text.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

int run_command(const char *program, const char *noun, const command *commands, size_t count, int argc, char **argv) {
  char names[256] = "";
  for (size_t i = 0; i < count; i++) {
    if (argc > 1 && strcmp(argv[1], commands[i].name) == 0) return commands[i].run(argc - 1, argv + 1);
    (void)snprintf(names + strlen(names), sizeof names - strlen(names), "%s%s", i ? ", " : "", commands[i].name);
  }
  if (argc > 1 && is_help(argv[1])) {
    printf("usage: %s <%s> [flags]\n\n", program, noun);
    for (size_t i = 0; i < count; i++) printf("  %-10s %s\n", commands[i].name, commands[i].summary);
    printf("\n`%s <%s> --help` lists the flags.\n", program, noun);
    return EXIT_SUCCESS;
  }
  if (argc < 2 || argv[1][0] == '-')
    sn_fail(SN_ERROR_ARGUMENT, "`%s` needs a %s first, one of: %s", program, noun, names);
  else
    sn_fail(SN_ERROR_ARGUMENT, "unknown %s \"%s\": the choices are %s", noun, argv[1], names);
  return report_failure(EXIT_USAGE);
}

int main(int argc, char **argv) {
  static const command commands[] = {
      {"devices", "list every back end: usable, or why not", command_devices},
      {"inspect", "show the names, shapes, dtypes and metadata in a file", command_inspect},
      {"run", "run an ONNX model or a torch.export archive", command_run},
      {"train", "train a network", command_train},
      {"predict", "apply a trained network to new rows or images", command_predict},
      {"pull", "fetch a published model from the Hugging Face hub", command_pull},
      {"generate", "continue a text with a language model", command_generate},
      {"chat", "talk with a language model", command_chat},
      {"serve", "serve models by OpenAI's HTTP API", command_serve},
      {"perplexity", "measure how well a language model predicts a text", command_perplexity},
      {"embed", "embed, classify or rerank texts", command_embed},
      {"transcribe", "write what is said in a sound file", command_transcribe},
      {"classify", "name what images show", command_classify},
  };
  (void)signal(SIGXFSZ, SIG_IGN); /* a failed write is reported like any other */
  /* Without a desktop, Mesa's layer that looks for the display's GPU only complains. */
  if (!getenv("XDG_RUNTIME_DIR")) (void)setenv("NODEVICE_SELECT", "1", 0);
  int status = EXIT_SUCCESS;
  if (argc == 2 && strcmp(argv[1], "--version") == 0)
    printf("sinter %s\n", sn_version());
  else
    status = run_command("sinter", "command", commands, COUNT(commands), argc, argv);
  if (fflush(stdout) == 0 && !ferror(stdout)) return status;
  sn_fail(SN_ERROR_FILE, "cannot write to standard output: %s", strerror(errno));
  return report_failure(EXIT_FAILURE);
}
