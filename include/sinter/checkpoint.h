/* Checkpoints: all that a training run needs to go on bit for bit, in one safetensors file. */
#ifndef SINTER_CHECKPOINT_H
#define SINTER_CHECKPOINT_H

#include <sinter/loader.h>
#include <sinter/optim.h>
#include <sinter/random.h>

#define SN_CHECKPOINT_VERSION 1

/* The parts to save or restore. Each is optional, and none is owned. */
typedef struct {
  sn_module *model;
  sn_optimizer *optimizer; /* with its place in the schedule */
  sn_generator *generator; /* NULL is the default one, which is restored along with an optimizer or a loader */
  sn_loader *loader;
  const sn_dict *settings; /* metadata that must be the same when loading as when saving */
  sn_dict *extra;          /* anything else; a load adds what was saved to it */
  /* Makes a save or load collective, and its failure on one rank that of all. Rank 0 writes the file and every rank
   * reads it, on any number of ranks. A load adds the rank to the generator's seed. */
  sn_group *group;
  uint64_t reserved[5];
} sn_training_state;

SN_BEGIN_DECLARATIONS

/* Whatever happens during the save, `path` holds the last checkpoint or this one, whole. */
sn_status sn_save_checkpoint(const char *path, const sn_training_state *state);
/* Restores the parts that are given, all or none. Refuses a newer format, and names a setting that differs. */
sn_status sn_load_checkpoint(const char *path, const sn_training_state *state);

SN_END_DECLARATIONS

#endif
