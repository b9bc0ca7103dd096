/* Each command takes the arguments from its own name on, and returns the exit status. */
#ifndef SINTER_CLI_COMMANDS_H
#define SINTER_CLI_COMMANDS_H

#include <stddef.h>

enum { EXIT_USAGE = 2, EXIT_SIGNAL_BASE = 128 };

typedef struct {
  const char *name, *summary;
  int (*run)(int argc, char **argv);
} command;

/* Runs the command that the first word after `program` names. `noun` is what help and errors call one of them. */
int run_command(const char *program, const char *noun, const command *commands, size_t count, int argc, char **argv);

int command_chat(int argc, char **argv);
int command_classify(int argc, char **argv);
int command_embed(int argc, char **argv);
int command_generate(int argc, char **argv);
int command_devices(int argc, char **argv);
int command_inspect(int argc, char **argv);
int command_perplexity(int argc, char **argv);
int command_predict(int argc, char **argv);
int command_pull(int argc, char **argv);
int command_run(int argc, char **argv);
int command_serve(int argc, char **argv);
int command_transcribe(int argc, char **argv);
int command_train(int argc, char **argv);
int command_train_gpt(int argc, char **argv);
int command_train_supervised(int argc, char **argv);

#endif
