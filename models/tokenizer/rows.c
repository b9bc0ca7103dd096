/* The calls that encode. They make rows of the texts' ids: truncated, set in the template, and padded. */
#include "common.h"
#include "tokenizer/tokenizer.h"

#include <stdlib.h>

/* The ids of a text or a pair, as places in a buffer. */
typedef struct {
  size_t begin[2], count[2];
} row;

static size_t row_length(const text_template *form, bool no_template, const row *texts) {
  size_t length = 0;
  for (int i = 0; i < form->count; i++)
    length += form->parts[i].id >= 0 ? !no_template : texts->count[form->parts[i].id == SECOND_TEXT];
  return length;
}

/* `types` may be NULL. */
static void write_row(const text_template *form, bool no_template, const row *texts, const buffer *all, int32_t *ids,
                      int32_t *types) {
  for (int i = 0; i < form->count; i++) {
    int32_t id = form->parts[i].id;
    size_t count = id >= 0 ? !no_template : texts->count[id == SECOND_TEXT];
    if (count) memcpy(ids, id >= 0 ? &id : ids_in(all) + texts->begin[id == SECOND_TEXT], count * sizeof *ids);
    ids += count;
    for (size_t k = 0; types && k < count; k++) *types++ = form->parts[i].type;
  }
}

sn_status sn_tokenizer_encode(const sn_tokenizer *tokenizer, const char *text, size_t size,
                              const sn_encode_options *options, int32_t **ids, size_t *count) {
  const tokenizer_object *self = sn_handle_object(TOKENIZER, tokenizer, "tokenizer_encode");
  static const sn_encode_options defaults;
  if (!options) options = &defaults;
  if (ids) *ids = NULL;
  if (count) *count = 0;
  if (!self) return SN_ERROR_ARGUMENT;
  if (!ids || !count || (size && !text))
    return sn_fail(SN_ERROR_ARGUMENT, "tokenizer_encode: %s is NULL", !ids ? "ids" : !count ? "count" : "text");
  if (!all_zero(options->reserved, sizeof options->reserved))
    return sn_fail(SN_ERROR_ARGUMENT, "tokenizer_encode: the options' reserved space is not zero");
  buffer all = {0};
  sn_status status = encode_text(self, (sn_text){text, size}, options->no_special, "tokenizer_encode: the text", &all);
  row only = {.count = {id_count(&all)}};
  size_t length = row_length(&self->single, options->no_template, &only);
  if (status == SN_OK && !(*ids = malloc((length + 1) * sizeof **ids))) status = tokenizer_out_of_memory();
  if (status == SN_OK) {
    write_row(&self->single, options->no_template, &only, &all, *ids, NULL);
    *count = length;
  }
  free(all.bytes);
  return status;
}

typedef struct {
  const tokenizer_object *tokenizer;
  const text_template *form;
  sn_encode_batch_options options; /* with the file's settings filled in */
  int32_t pad_id;
  buffer ids;
  row *rows;
} batcher;

static sn_status settle_options(batcher *self, const sn_encode_batch_options *given) {
  const sn_encode_batch_options *file = &self->tokenizer->batch;
  sn_encode_batch_options *options = &self->options;
  if (given) *options = *given;
  if (!all_zero(options->reserved, sizeof options->reserved))
    return sn_fail(SN_ERROR_ARGUMENT, "the options' reserved space is not zero");
  if ((unsigned)options->truncation > SN_TRUNCATE_NEVER)
    return sn_fail(SN_ERROR_ARGUMENT, "truncation is %d, which is no sn_truncation", (int)options->truncation);
  if ((unsigned)options->truncation_side > SN_SIDE_LEFT || (unsigned)options->padding_side > SN_SIDE_LEFT)
    return sn_fail(SN_ERROR_ARGUMENT, "truncation_side or padding_side is no sn_text_side");
  if (options->min_length > MAX_ROW_LENGTH || options->multiple_of > MAX_ROW_LENGTH)
    return sn_fail(SN_ERROR_ARGUMENT, "min_length or multiple_of is above the limit of %d", MAX_ROW_LENGTH);
  if (!options->max_length) options->max_length = file->max_length;
  if (!options->truncation) options->truncation = file->truncation;
  if (!options->truncation_side) options->truncation_side = file->truncation_side;
  if (!options->padding_side) options->padding_side = file->padding_side;
  if (!options->min_length) options->min_length = file->min_length;
  if (!options->multiple_of) options->multiple_of = file->multiple_of;
  const char *pad = options->pad_token;
  self->pad_id = pad ? any_id(self->tokenizer, (sn_text){pad, strlen(pad)}) : self->tokenizer->pad_id;
  if (self->pad_id == NO_TOKEN)
    return sn_fail(SN_ERROR_ARGUMENT, "the pad_token \"%.40s\" is not in the vocabulary", pad);
  return SN_OK;
}

/* The shorter text stays whole if it takes no more than half the room. An odd place goes to the longer, or the second.
 */
static void share_room(size_t kept[2], size_t room) {
  int longer = kept[1] >= kept[0];
  if (kept[!longer] > room / 2) kept[!longer] = room / 2;
  kept[longer] = room - kept[!longer];
}

static sn_status truncate_row(const batcher *self, row *texts, size_t number) {
  const sn_encode_batch_options *options = &self->options;
  size_t added = row_length(self->form, options->no_template, &(row){0}), total = texts->count[0] + texts->count[1];
  if (options->truncation == SN_TRUNCATE_NEVER || added + total <= options->max_length) return SN_OK;
  if (added > options->max_length)
    return sn_fail(SN_ERROR_ARGUMENT, "max_length is %zu, but the template alone has %zu tokens", options->max_length,
                   added);
  size_t room = options->max_length - added, kept[2] = {texts->count[0], texts->count[1]};
  if (room && (options->truncation == SN_TRUNCATE_FIRST || options->truncation == SN_TRUNCATE_SECOND)) {
    int cut = options->truncation == SN_TRUNCATE_SECOND;
    if (kept[!cut] >= room)
      return sn_fail(SN_ERROR_ARGUMENT, "row %zu does not fit in a max_length of %zu if only its %s text is cut",
                     number, options->max_length, cut ? "second" : "first");
    kept[cut] = room - kept[!cut];
  } else {
    share_room(kept, room);
  }
  for (int i = 0; i < 2; i++) {
    if (options->truncation_side == SN_SIDE_LEFT) texts->begin[i] += texts->count[i] - kept[i];
    texts->count[i] = kept[i];
  }
  return SN_OK;
}

static sn_status encode_row(batcher *self, const sn_text *const sides[2], size_t number) {
  row *texts = &self->rows[number];
  for (int i = 0; i < 2 && sides[i]; i++) {
    texts->begin[i] = id_count(&self->ids);
    sn_status status = encode_text(self->tokenizer, sides[i][number], self->options.no_special, "it", &self->ids);
    if (status != SN_OK) return sn_fail(status, "%s[%zu]: %s", i ? "seconds" : "texts", number, sn_last_error());
    texts->count[i] = id_count(&self->ids) - texts->begin[i];
  }
  return truncate_row(self, texts, number);
}

static sn_status pad_rows(const batcher *self, size_t count, sn_token_batch *batch) {
  const sn_encode_batch_options *options = &self->options;
  size_t length = options->min_length, multiple = options->multiple_of ? options->multiple_of : 1;
  for (size_t i = 0; i < count; i++) {
    size_t own = row_length(self->form, options->no_template, &self->rows[i]);
    if (own > length) length = own;
  }
  length = (length + multiple - 1) / multiple * multiple;
  int32_t *ids = count < SIZE_MAX / 16 / (length + 1) ? calloc(3 * count * length + 1, sizeof *ids) : NULL;
  if (!ids) return tokenizer_out_of_memory();
  *batch = (sn_token_batch){count, length, ids, ids + count * length, ids + 2 * count * length};
  for (size_t i = 0; i < count * length; i++) {
    batch->ids[i] = self->pad_id;
    batch->type_ids[i] = self->tokenizer->pad_type;
  }
  for (size_t i = 0; i < count; i++) {
    size_t own = row_length(self->form, options->no_template, &self->rows[i]);
    size_t at = i * length + (options->padding_side == SN_SIDE_LEFT ? length - own : 0);
    write_row(self->form, options->no_template, &self->rows[i], &self->ids, batch->ids + at, batch->type_ids + at);
    for (size_t k = 0; k < own; k++) batch->mask[at + k] = 1;
  }
  return SN_OK;
}

static sn_status make_batch(batcher *self, const sn_text *const sides[2], size_t count,
                            const sn_encode_batch_options *options, sn_token_batch *batch) {
  if (!batch || (count && !sides[0])) return sn_fail(SN_ERROR_ARGUMENT, "%s is NULL", batch ? "texts" : "batch");
  if (self->form->count == 0) return unsupported("the tokenizer has no template for pairs");
  TRY(settle_options(self, options));
  if (!(self->rows = calloc(count ? count : 1, sizeof *self->rows))) return tokenizer_out_of_memory();
  for (size_t i = 0; i < count; i++) TRY(encode_row(self, sides, i));
  return pad_rows(self, count, batch);
}

sn_status sn_tokenizer_encode_batch(const sn_tokenizer *tokenizer, const sn_text *texts, const sn_text *seconds,
                                    size_t count, const sn_encode_batch_options *options, sn_token_batch *batch) {
  batcher self = {.tokenizer = sn_handle_object(TOKENIZER, tokenizer, "tokenizer_encode_batch")};
  if (batch) *batch = (sn_token_batch){0};
  if (!self.tokenizer) return SN_ERROR_ARGUMENT;
  self.form = seconds ? &self.tokenizer->pair : &self.tokenizer->single;
  sn_status status = make_batch(&self, (const sn_text *[]){texts, seconds}, count, options, batch);
  free(self.ids.bytes);
  free(self.rows);
  return status == SN_OK ? SN_OK : sn_fail(status, "tokenizer_encode_batch: %s", sn_last_error());
}

void sn_token_batch_free(sn_token_batch *batch) {
  if (!batch) return;
  free(batch->ids);
  *batch = (sn_token_batch){0};
}
