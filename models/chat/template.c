/* Making a chat template, and applying it. */
#include "chat/template.h"

#include "common.h"

#include <stdlib.h>

static const char CHAT_TEMPLATE[] = "chat template";

/* Some published templates look at every message for each message, so the limits grow with the conversation. */
enum {
  MAX_SOURCE_BYTES = 1 << 20,
  LEAST_STEPS = 1 << 21,
  STEPS_A_BYTE = 1 << 10,
  MOST_STEPS = 1 << 28,
  LEAST_BYTES = 16 << 20,
  MOST_BYTES = 512 << 20
};

typedef struct {
  chat_template *self;
  const sn_text *sources;
  const char *constants;
} building;

static void build(machine *m, void *context) {
  const building *b = context;
  chat_template *self = b->self;
  if (b->constants) self->constants = chat_read_object(m, b->constants, FROM_TEMPLATE, "constants");
  for (int i = 0; i < VARIANTS; i++) {
    if (!b->sources[i].bytes) continue;
    if (b->sources[i].size > MAX_SOURCE_BYTES)
      not_supported(m, "the template is larger than the limit of %d MiB", MAX_SOURCE_BYTES >> 20);
    string source = jinja_from_utf8(m, b->sources[i], FROM_TEMPLATE, "the template"), all = {0};
    jinja_append(m, &all, source);
    for (size_t k = 1; k < self->constants.count; k += 2)
      if (self->constants.at[k].kind == STRING) jinja_append(m, &all, self->constants.at[k].text);
    self->variants[i].exists = true;
    self->variants[i].source = jinja_to_utf8(m, all, NULL);
    self->variants[i].statements = jinja_parse(m, jinja_lex(m, source));
    m->line = 0;
  }
}

static void free_template(chat_template *self) {
  if (self) jinja_free_all(&self->memory);
  free(self);
}

sn_chat_template *chat_template_build(const sn_text sources[VARIANTS], const char *constants) {
  chat_template *self = calloc(1, sizeof *self);
  if (!self) {
    sn_fail(SN_ERROR_MEMORY, "out of host memory for a chat template");
    return NULL;
  }
  self->memory.most_steps = MOST_STEPS;
  self->memory.most_bytes = MOST_BYTES;
  sn_status status = jinja_attempt(&self->memory, build, &(building){self, sources, constants});
  sn_chat_template *handle = status == SN_OK ? sn_handle_new(CHAT_TEMPLATE, self) : NULL;
  if (!handle) free_template(self);
  return handle;
}

sn_chat_template *sn_chat_template_new(const char *source, const char *constants) {
  if (source) return chat_template_build((sn_text[VARIANTS]){{source, strlen(source)}}, constants);
  sn_fail(SN_ERROR_ARGUMENT, "chat_template_new: source is NULL");
  return NULL;
}

void sn_chat_template_release(sn_chat_template *chat) {
  free_template(sn_handle_end(CHAT_TEMPLATE, chat, "chat_template_release"));
}

typedef struct {
  const chat_template *self;
  const sn_chat_message *messages;
  size_t count;
  sn_chat_options options;
  machine memory;
  mixed_text prompt;
} rendering;

static size_t size_of(const char *text) { return text ? strlen(text) : 0; }

static size_t allowance(size_t least, size_t input, size_t most) {
  return input < (most - least) / STEPS_A_BYTE ? least + STEPS_A_BYTE * input : most;
}

static void render(machine *m, void *context) {
  rendering *r = context;
  if (!r->messages || !r->count) mistake(m, "a conversation needs at least one message");
  if (!all_zero(r->options.reserved, sizeof r->options.reserved)) mistake(m, "the options' reserved space is not zero");
  size_t input = size_of(r->options.variables);
  for (const sn_chat_message *message = r->messages; message < r->messages + r->count; message++)
    input += 32 + size_of(message->role) + size_of(message->content) + size_of(message->fields);
  m->most_steps = allowance(LEAST_STEPS, input, MOST_STEPS);
  m->most_bytes = allowance(LEAST_BYTES, input, MOST_BYTES);
  list variables = chat_variables(m, r->self->constants, r->messages, r->count, &r->options);
  bool has_tools = jinja_look_up(m, &variables, jinja_ascii(m, "tools"))->kind != NONE;
  int variant = has_tools && r->self->variants[TOOL_VARIANT].exists ? TOOL_VARIANT : USUAL_VARIANT;
  if (!r->self->variants[variant].exists)
    not_supported(m, "the model has a template only for conversations with tools");
  r->prompt.source = r->self->variants[variant].source;
  r->prompt.text =
      jinja_to_utf8(m, jinja_render(m, r->self->variants[variant].statements, variables), &r->prompt.origins);
}

/* The caller frees the rendering's memory, also after a failure. */
static sn_status apply(rendering *r, const sn_chat_template *chat, const sn_chat_options *options, const char *call) {
  if (options) r->options = *options;
  r->self = sn_handle_object(CHAT_TEMPLATE, chat, call);
  return r->self ? jinja_attempt(&r->memory, render, r) : SN_ERROR_ARGUMENT;
}

sn_status sn_chat_encode(const sn_chat_template *chat, const sn_tokenizer *tokenizer, const sn_chat_message *messages,
                         size_t count, const sn_chat_options *options, int32_t **ids, size_t *id_count) {
  if (ids) *ids = NULL;
  if (id_count) *id_count = 0;
  if (!ids || !id_count) return sn_fail(SN_ERROR_ARGUMENT, "chat_encode: %s is NULL", ids ? "id_count" : "ids");
  rendering r = {.messages = messages, .count = count};
  buffer all = {0};
  sn_status status = apply(&r, chat, options, "chat_encode");
  if (status == SN_OK) status = encode_by_origin(tokenizer, &r.prompt, "chat_encode", &all);
  jinja_free_all(&r.memory);
  if (status != SN_OK) {
    free(all.bytes);
    return status;
  }
  *ids = ids_in(&all);
  *id_count = all.size / sizeof **ids;
  return SN_OK;
}

sn_status sn_chat_render(const sn_chat_template *chat, const sn_chat_message *messages, size_t count,
                         const sn_chat_options *options, char **text, size_t *size) {
  if (size) *size = 0;
  if (!text) return sn_fail(SN_ERROR_ARGUMENT, "chat_render: text is NULL");
  rendering r = {.messages = messages, .count = count};
  sn_status status = apply(&r, chat, options, "chat_render");
  *text = status == SN_OK ? malloc(r.prompt.text.size + 1) : NULL;
  if (*text) memcpy(*text, r.prompt.text.bytes, r.prompt.text.size + 1);
  if (*text && size) *size = r.prompt.text.size;
  jinja_free_all(&r.memory);
  return *text || status != SN_OK ? status : sn_fail(SN_ERROR_MEMORY, "chat_render: out of host memory");
}
