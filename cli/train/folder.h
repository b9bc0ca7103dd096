/* The folder that --out names. */
#ifndef SINTER_CLI_TRAIN_FOLDER_H
#define SINTER_CLI_TRAIN_FOLDER_H

#include "flags.h"
#include "train/history.h"
#include "train/ranks.h"

#include <limits.h>

#define CHECKPOINT_NAME "checkpoint.safetensors"

typedef struct {
  char text[PATH_MAX + NAME_MAX];
} path_text;

/* A result that is cut short is longer than any path may be, so opening it fails. */
path_text join_path(const char *folder, const char *name);

typedef struct {
  const char *path; /* NULL if nothing is saved */
  bool resume, overwrite;
  bool has_checkpoint; /* to go on from */
  bool created, locked;
  int descriptor;
} run_folder;

/* Creates and locks the folder, and clears what a killed save left. Refuses to lose a file unless told to.
 * The first rank does that for all. */
sn_status folder_open(run_folder *folder, sn_group *group);
/* Removes a folder that was made for nothing. */
void folder_close(run_folder *folder);
/* Gives each flag that was not given the value that the checkpoint's settings hold under its name. */
sn_status folder_adopt_settings(const run_folder *folder, command_line *line);
/* Writes metrics.csv and curves.svg. */
sn_status folder_save_history(const run_folder *folder, const history *h);

#endif
