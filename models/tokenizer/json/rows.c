/* The post-processor, the truncation and the padding of a tokenizer.json. */
#include "tokenizer/json/fields.h"

#ifdef SINTER_HAS_JANSSON

static sn_status add_part(text_template *form, int32_t id, int64_t type) {
  if (form->count == MAX_TEMPLATE_PARTS)
    return unsupported("its template has more than the limit of %d tokens", MAX_TEMPLATE_PARTS);
  form->parts[form->count].id = id;
  form->parts[form->count++].type = (int32_t)type;
  return SN_OK;
}

static sn_status read_part(text_template *form, const json_t *entry, const json_t *special_tokens, bool is_pair) {
  const json_t *text = member(entry, "Sequence");
  fields part = {text ? text : member(entry, "SpecialToken"), "a part of the template", SN_OK};
  int64_t type = whole_field(&part, "type_id", 0, INT32_MAX);
  if (text) {
    int32_t id = choice_field(&part, "id", 0, is_pair ? "A|B" : "A") ? SECOND_TEXT : FIRST_TEXT;
    TRY(part.status);
    return add_part(form, id, type);
  }
  const char *name = text_field(&part, "id", NULL).bytes;
  TRY(part.status);
  const json_t *ids = member(member(special_tokens, name), "ids");
  if (!json_is_array(ids)) return damaged("the template's token \"%.40s\" has no ids", name);
  for (size_t i = 0; i < json_array_size(ids); i++) {
    int64_t id = whole_of(json_array_get(ids, i), MAX_IDS);
    if (id < 0) return damaged("the template's token \"%.40s\" is not in the vocabulary", name);
    TRY(add_part(form, (int32_t)id, type));
  }
  return SN_OK;
}

static sn_status read_template(text_template *form, const json_t *stage, const char *key) {
  const json_t *parts = member(stage, key);
  form->count = 0;
  for (size_t i = 0; i < json_array_size(parts); i++)
    TRY(read_part(form, json_array_get(parts, i), member(stage, "special_tokens"), strcmp(key, "pair") == 0));
  return SN_OK;
}

/* A ByteLevel post-processor changes only offsets, which are not given out. */
static sn_status read_post_processor(tokenizer_object *self, fields *stage) {
  if (is_named(stage, "ByteLevel")) return SN_OK;
  bool is_bert = is_named(stage, "BertProcessing"), is_template = is_named(stage, "TemplateProcessing");
  if (!is_bert && !is_template && !is_named(stage, "RobertaProcessing"))
    return unsupported("the post-processor %.40s is not supported", stage->name);
  if (self->single.count > 1 || self->pair.count > 2)
    return unsupported("%s after another post-processor that adds tokens is not supported", stage->name);
  if (is_template) {
    TRY(read_template(&self->single, stage->object, "single"));
    if (self->single.count == 0) return damaged("its template for a single text is empty");
    return read_template(&self->pair, stage->object, "pair");
  }
  int32_t first = (int32_t)whole_of(json_array_get(member(stage->object, "cls"), 1), MAX_IDS);
  int32_t last = (int32_t)whole_of(json_array_get(member(stage->object, "sep"), 1), MAX_IDS);
  if (first < 0 || last < 0) return damaged("the cls or the sep of %s has no id", stage->name);
  self->single = (text_template){3, {{first, 0}, {FIRST_TEXT, 0}, {last, 0}}};
  if (is_bert)
    self->pair = (text_template){5, {{first, 0}, {FIRST_TEXT, 0}, {last, 0}, {SECOND_TEXT, 1}, {last, 1}}};
  else
    self->pair = (text_template){6, {{first, 0}, {FIRST_TEXT, 0}, {last, 0}, {last, 0}, {SECOND_TEXT, 0}, {last, 0}}};
  return SN_OK;
}

static sn_text_side side_of(fields *from) {
  return choice_field(from, "direction", 0, "Right|Left") ? SN_SIDE_LEFT : SN_SIDE_RIGHT;
}

/* The stride shapes only the rows that overflow, which are not given out. */
static sn_status read_truncation(sn_encode_batch_options *batch, fields *from) {
  batch->max_length = (size_t)whole_field(from, "max_length", -1, INT64_C(1) << 62);
  batch->truncation = SN_TRUNCATE_LONGEST + choice_field(from, "strategy", 0, "LongestFirst|OnlyFirst|OnlySecond");
  batch->truncation_side = side_of(from);
  return from->status;
}

static sn_status read_padding(tokenizer_object *self, fields *from) {
  fields strategy = {member(from->object, "strategy"), "the padding", SN_OK};
  if (json_is_object(strategy.object))
    self->batch.min_length = (size_t)whole_field(&strategy, "Fixed", -1, MAX_ROW_LENGTH);
  else
    choice_field(from, "strategy", 0, "BatchLongest");
  TRY(strategy.status);
  self->batch.multiple_of = (size_t)whole_field(from, "pad_to_multiple_of", 0, MAX_ROW_LENGTH);
  self->batch.padding_side = side_of(from);
  self->pad_id = (int32_t)whole_field(from, "pad_id", 0, MAX_IDS - 1);
  self->pad_type = (int32_t)whole_field(from, "pad_type_id", 0, INT32_MAX);
  return from->status;
}

sn_status read_rows(tokenizer_object *self, const json_t *file) {
  fields truncation = {member(file, "truncation"), "the truncation", SN_OK};
  fields padding = {member(file, "padding"), "the padding", SN_OK};
  if (truncation.object) TRY(read_truncation(&self->batch, &truncation));
  if (padding.object) TRY(read_padding(self, &padding));
  return read_stages(self, file, "post_processor", "processors", read_post_processor);
}

#endif
