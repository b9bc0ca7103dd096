/* A dict: named tensors, in the order they were added, and string metadata. It is what files and state dicts hold.
 * Threads may read one dict at once. Strings that it returns are valid until that entry changes. */
#ifndef SINTER_DICT_H
#define SINTER_DICT_H

#include <sinter/types.h>

typedef struct sn_dict sn_dict;

SN_BEGIN_DECLARATIONS

/* An empty dict, which belongs to no scope. NULL on failure. */
sn_dict *sn_dict_new(void);
/* Handles taken from it stay valid. NULL is fine. */
void sn_dict_release(sn_dict *dict);

/* Adds or replaces an entry. The dict holds a handle of its own, as from sn_share: a variable stays that variable. An
 * error tensor is not added, and its error is returned. */
sn_status sn_dict_set(sn_dict *dict, const char *name, sn_tensor *x);
/* A fresh handle, or an error tensor if there is no such name. */
sn_tensor *sn_dict_get(const sn_dict *dict, const char *name);
bool sn_dict_has(const sn_dict *dict, const char *name);
/* Whether there was such an entry. Takes time linear in the number of entries. */
bool sn_dict_remove(sn_dict *dict, const char *name);
/* The number of tensors; 0 for NULL. */
size_t sn_dict_count(const sn_dict *dict);
/* The name of a tensor; NULL past the last. */
const char *sn_dict_name(const sn_dict *dict, size_t index);

/* Adds or replaces a piece of metadata. Both strings are copied. */
sn_status sn_dict_set_metadata(sn_dict *dict, const char *key, const char *value);
/* The value, or NULL if there is no such key. */
const char *sn_dict_metadata(const sn_dict *dict, const char *key);
/* The key of a piece of metadata; NULL past the last. */
const char *sn_dict_metadata_key(const sn_dict *dict, size_t index);

/* Sets all tensors and metadata of `source` in `dict`, with `prefix` (optional) before each name and key. */
sn_status sn_dict_merge(sn_dict *dict, const char *prefix, const sn_dict *source);
/* A new dict of the tensors and metadata whose names begin with `prefix`, without it. NULL on failure. */
sn_dict *sn_dict_select(const sn_dict *dict, const char *prefix);

SN_END_DECLARATIONS

#endif
