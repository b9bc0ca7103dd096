/* Noting a run's settings as the metadata of a dict. False on failure. */
#ifndef SINTER_CLI_TRAIN_SETTINGS_H
#define SINTER_CLI_TRAIN_SETTINGS_H

#include <sinter/sinter.h>

bool note(sn_dict *dict, const char *key, const char *format, ...) SN_PRINTF(3, 4);
/* With the fewest digits that read back as the same number. */
bool note_real(sn_dict *dict, const char *key, double value);

#endif
