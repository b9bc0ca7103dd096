/* The folder that --out names. */
#ifndef SINTER_CLI_TRAIN_FOLDER_H
#define SINTER_CLI_TRAIN_FOLDER_H

#include "flags.h"
#include "train/history.h"
#include "train/ranks.h"

#include <limits.h>

#define CHECKPOINT_NAME "checkpoint.safetensors"
#define MODEL_NAME "model.safetensors"
#define ONNX_NAME "model.onnx"
/* What goes with a language model's weights and config. */
#define GGUF_TOKENIZER_NAME "tokenizer.gguf"
#define GGUF_ADAPTER_NAME "adapter.gguf"
#define TOKENIZER_NAMES                                                                                                \
  "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "chat_template.jinja", "generation_config.json"

typedef struct {
  char text[PATH_MAX + NAME_MAX];
} path_text;

/* A result that is cut short is longer than any path may be, so opening it fails. */
path_text join_path(const char *folder, const char *name);

typedef struct {
  const char *path; /* NULL if nothing is saved */
  bool resume, overwrite;
  bool has_checkpoint;       /* to go on from */
  sn_dict *settings, *extra; /* those parts of that checkpoint, once its settings are adopted */
  bool language_model;       /* the run ends in one, with its config and tokenizer */
  bool created, locked;
  int descriptor;
} run_folder;

/* Creates and locks the folder, and clears what a killed save left. Refuses to lose a file unless told to.
 * The first rank does that for all. */
sn_status folder_open(run_folder *folder, sn_group *group);
/* Removes a folder that was made for nothing. */
void folder_close(run_folder *folder);
/* Gives each flag that was not given the value that the checkpoint's settings hold under its name. */
sn_status folder_adopt_settings(run_folder *folder, command_line *line);
/* Writes metrics.csv and curves.svg to `path`, which is the folder or where its files are staged. */
sn_status save_history_in(const char *path, const history *h);
/* As sn_save_folder, and in the same step removes the model and all else that the run before left. */
sn_status folder_replace_run(const run_folder *folder, sn_status (*write)(const char *staging, void *context),
                             void *context);

#endif
