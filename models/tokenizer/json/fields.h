/* Reading the fields of a tokenizer.json. Null counts as absent. The first failure stays in `status`, and later calls
 * give harmless values, so that a stage can read all its fields and check once. */
#ifndef SINTER_MODELS_TOKENIZER_FIELDS_H
#define SINTER_MODELS_TOKENIZER_FIELDS_H

#include "tokenizer/tokenizer.h"

#ifdef SINTER_HAS_JANSSON
#include <jansson.h>

typedef struct {
  const json_t *object;
  const char *name; /* for errors */
  sn_status status;
} fields;

/* NULL if it is absent. */
json_t *member(const json_t *object, const char *key);
/* Empty unless it is a string. */
sn_text text_of(const json_t *value);
/* -1 unless it is a whole number from 0 to `most`. */
int64_t whole_of(const json_t *value, int64_t most);

bool flag_field(fields *from, const char *key, bool fallback);
/* For these three, a fallback that is NULL or negative means that the field must be there. */
sn_text text_field(fields *from, const char *key, const char *fallback);
int64_t whole_field(fields *from, const char *key, int64_t fallback, int64_t most);
/* The index of the value among `choices`, which have bars between them. */
int choice_field(fields *from, const char *key, int fallback, const char *choices);
/* A text of one character. */
sn_text character_field(fields *from, const char *key);

/* Calls `read` on the stage under `key`, or on each of those in a Sequence under `list_key`, named by its type. */
typedef sn_status stage_reader(tokenizer_object *self, fields *stage);
sn_status read_stages(tokenizer_object *self, const json_t *file, const char *key, const char *list_key,
                      stage_reader *read);
static inline bool is_named(const fields *stage, const char *name) { return strcmp(stage->name, name) == 0; }

stage_reader read_normalizer, read_pre_tokenizer, read_decoder;   /* stages.c */
sn_status read_model(tokenizer_object *self, const json_t *file); /* model.c, with the added tokens */
sn_status read_rows(tokenizer_object *self, const json_t *file);  /* rows.c: the template, truncation and padding */
#endif

#endif
