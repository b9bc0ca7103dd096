/* --augment: random changes to each batch of pictures, on its device. They draw from the default generator, which a
 * checkpoint restores. */
#ifndef SINTER_CLI_TRAIN_AUGMENT_H
#define SINTER_CLI_TRAIN_AUGMENT_H

#include "train/examples.h"

#define AUGMENT_FLAG "--augment"

typedef struct {
  unsigned kinds;  /* 0 for none */
  char names[32];  /* of those, in a fixed order */
  sn_dims shape;   /* of one picture */
  int64_t classes; /* 0 for a regression */
  double white;    /* the largest value of a pixel, or 0 if that is not known */
} augmentation;

/* `list` is the flag's value. */
sn_status parse_augmentation(const char *list, unsigned *kinds);
/* Fails if the list, or one of its changes for these pictures, makes no sense. */
sn_status choose_augmentation(augmentation *chosen, const char *list, const examples *data, sn_dims shape);
/* Replaces a batch's inputs and targets. Mixup turns classes into probabilities. */
void augment(const augmentation *chosen, sn_tensor **inputs, sn_tensor **targets);

#endif
