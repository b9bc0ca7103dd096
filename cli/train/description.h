/* All that a trained model holds beside its weights, as sn_predictor_new takes it. docs/cli.md sets it out. */
#ifndef SINTER_CLI_TRAIN_DESCRIPTION_H
#define SINTER_CLI_TRAIN_DESCRIPTION_H

#include "train/statistics.h"

/* Sets the metadata for a network with these hidden layers, which sees each example in `shape`. */
sn_status describe_model(sn_dict *description, const char *hidden_layers, sn_dims shape, const examples *data,
                         const statistics *measured);
/* Saves the weights under their names, with the description as the metadata. */
sn_status save_model(const char *path, const sn_module *network, const sn_dict *description);

#endif
