/* The environment variables of Hugging Face's client, with its defaults. The library reads those that place the cache.
 */
#ifndef SINTER_CLI_HUB_SETTINGS_H
#define SINTER_CLI_HUB_SETTINGS_H

#include <sinter/types.h>

typedef struct {
  char endpoint[1024];      /* with no slash at the end */
  char token[4096];         /* empty if there is none */
  const char *certificates; /* a file of authorities, or NULL for the system's */
  long timeout;             /* the seconds for which a server may be silent */
} hub_settings;

bool hub_is_offline(void);
sn_status read_hub_settings(hub_settings *settings);

#endif
