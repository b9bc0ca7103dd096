/* Reading a config.json. A key may be a path, as in "rope_scaling.factor" or "mean.0"; null counts as absent. The first
 * failure sets the error and stays in `status`, and later calls then give harmless values, so one check is enough. */
#ifndef SINTER_MODELS_CONFIG_H
#define SINTER_MODELS_CONFIG_H

#include <sinter/types.h>

/* As a fallback: the key must be there. */
#define REQUIRED (-2)

typedef struct {
  void *root;
  char *name; /* for errors */
  sn_status status;
} config;

/* Close it also after a failure. */
config config_load(const char *folder, const char *file);
/* For a file that holds a list, which becomes the value of `key`. */
config config_load_list(const char *folder, const char *file, const char *key);
config config_parse(const char *text, const char *name);
void config_close(config *c);
/* Closes it, and returns its status. */
sn_status config_finish(config *c);

bool config_has(const config *c, const char *key);
/* For the few keys whose null means "none" while their absence means a default. */
bool config_is_null(const config *c, const char *key);
/* The number of entries in a list or an object, or -1 for anything else. */
int64_t config_count(const config *c, const char *key);
/* The name of an entry of an object, or "" if there is none; valid while the config is. Takes time linear in `index`.
 */
const char *config_key_at(const config *c, const char *key, int64_t index);
int64_t config_whole(config *c, const char *key, int64_t fallback, int64_t low, int64_t high);
double config_real(config *c, const char *key, double fallback, double low, double high);
bool config_flag(config *c, const char *key, bool fallback);
/* Valid while the config is. With a NULL fallback the key must be there. */
const char *config_text(config *c, const char *key, const char *fallback);
/* The index of the value among `choices`, which have bars between them. */
int config_choice(config *c, const char *key, const char *fallback, const char *choices);
/* A string, or NULL for anything else. Changes nothing, so threads may call it at once. */
const char *config_peek_text(const config *c, const char *key);

/* Fails with the key, its value and `reason`. */
void config_refuse(config *c, const char *key, sn_status status, const char *reason);
/* Refuses a flag that is there with the other value. */
void config_expect_flag(config *c, const char *key, bool expected);

/* Sets a top-level key to the JSON `text`, or with NULL removes it. */
void config_set(config *c, const char *key, const char *text);
/* From malloc; NULL on failure. */
char *config_print(config *c);

#endif
