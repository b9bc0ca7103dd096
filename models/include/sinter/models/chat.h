/* Chat templates: the Jinja programs with which a model's files turn a conversation into the prompt that the model was
 * trained on. They give the text and the ids of transformers' apply_chat_template. Threads may use one at once. */
#ifndef SINTER_MODELS_CHAT_H
#define SINTER_MODELS_CHAT_H

#include <sinter/models/tokenizer.h>

typedef struct sn_chat_template sn_chat_template;

typedef struct {
  /* Of a model with several templates. By default it is "default", or "tool_use" for a conversation with tools. */
  const char *name;
  const char *source; /* a template to use in place of the model's, with the model's bos_token and the like */
  uint64_t reserved[6];
} sn_chat_template_options;

/* Each is UTF-8, or NULL to leave it out. */
typedef struct {
  const char *role; /* "system", "user", "assistant" or "tool" */
  const char *content;
  const char *fields; /* a JSON object with the message's other members, such as "tool_calls" */
} sn_chat_message;

typedef struct {
  const char *variables; /* a JSON object of more variables for the template, such as "tools" or "enable_thinking" */
  bool no_generation_prompt; /* leaves out the opening of the assistant's reply, as a text to train on does */
  uint64_t reserved[6];
} sn_chat_options;

SN_BEGIN_DECLARATIONS

/* The template of `model`, as for sn_model_folder. NULL on failure, and with SN_ERROR_UNSUPPORTED if the model has none
 * or it has a tag that is not supported. */
sn_chat_template *sn_chat_template_load(const char *model, const sn_chat_template_options *options);
/* A template from its source. `constants` is optional: a JSON object of variables such as "bos_token", which count as
 * the template's own text. NULL on failure. */
sn_chat_template *sn_chat_template_new(const char *source, const char *constants);
/* NULL is fine. */
void sn_chat_template_release(sn_chat_template *chat);

/* The ids of the prompt for `count` messages. What the messages and the variables say stays text, even if it spells a
 * special token. The caller frees `*ids` with free(); on failure it is NULL and `*id_count` is 0. A conversation that
 * the template rejects is SN_ERROR_ARGUMENT. Jinja that is not supported, or that passes a limit on steps, memory,
 * depth or length, is SN_ERROR_UNSUPPORTED. */
sn_status sn_chat_encode(const sn_chat_template *chat, const sn_tokenizer *tokenizer, const sn_chat_message *messages,
                         size_t count, const sn_chat_options *options, int32_t **ids, size_t *id_count);
/* The same prompt as text, for people to read: sn_tokenizer_encode could not tell a user's words in it from the
 * template's. It ends in a zero byte, which `*size` (optional) leaves out. The caller frees `*text` with free(); on
 * failure it is NULL. */
sn_status sn_chat_render(const sn_chat_template *chat, const sn_chat_message *messages, size_t count,
                         const sn_chat_options *options, char **text, size_t *size);

SN_END_DECLARATIONS

#endif
