/* Finds a model's chat templates and the spellings of its tokens, where transformers looks for them or in a
 * GGUF file. */
#include "chat/template.h"
#include "common.h"
#include "files.h"
#include "gguf/keys.h"

#include <sinter/models/hub.h>
#include <stdlib.h>

#ifdef SINTER_HAS_JANSSON
#include "text/json.h"

typedef struct {
  const char *folder;
  sn_gguf *gguf;
  json_t *config, *constants;
  sn_text sources[VARIANTS];
  char *files[VARIANTS]; /* the sources that are files of their own */
} loader;

static sn_status no_memory(void) { return sn_fail(SN_ERROR_MEMORY, "out of host memory for a chat template"); }

/* `*bytes` stays NULL if there is no such file. */
static sn_status read_if_there(const loader *self, const char *name, char **bytes, size_t *size) {
  if (!folder_has(self->folder, name)) return SN_OK;
  char *path = formatted("%s/%s", self->folder, name);
  *bytes = path ? read_whole_file(path, size) : NULL;
  free(path);
  return *bytes ? SN_OK : sn_last_status();
}

static sn_status read_json_if_there(const loader *self, const char *name, json_t **json) {
  char *bytes = NULL;
  size_t size = 0;
  TRY(read_if_there(self, name, &bytes, &size));
  if (!bytes) return SN_OK;
  *json = parse_json_object(bytes, size, JSON_DECODE_INT_AS_REAL | JSON_ALLOW_NUL, name);
  free(bytes);
  return *json ? SN_OK : sn_last_status();
}

/* A token is its spelling, or an object with that as its content. */
static sn_status add_tokens(loader *self, json_t *from, bool under_any_name) {
  for (void *member = json_object_iter(from); member; member = json_object_iter_next(from, member)) {
    const char *name = json_object_iter_key(member);
    json_t *token = json_object_iter_value(member);
    if (!under_any_name && (strlen(name) < 6 || strcmp(name + strlen(name) - 6, "_token") != 0)) continue;
    if (json_is_object(token)) token = json_object_get(token, "content");
    if (json_is_string(token) && json_object_set(self->constants, name, token) != 0) return no_memory();
  }
  return under_any_name || !from ? SN_OK : add_tokens(self, json_object_get(from, "extra_special_tokens"), true);
}

static sn_status read_constants(loader *self) {
  if (!(self->constants = json_object())) return no_memory();
  TRY(add_tokens(self, self->config, false));
  if (json_object_get(self->config, "added_tokens_decoder")) return SN_OK;
  json_t *older = NULL;
  TRY(read_json_if_there(self, "special_tokens_map.json", &older));
  sn_status status = add_tokens(self, older, false);
  json_decref(older);
  return status;
}

static sn_status read_source_file(loader *self, int variant, const char *name) {
  char *file = strcmp(name, "default") == 0 ? formatted("chat_template.jinja")
                                            : formatted("additional_chat_templates/%s.jinja", name);
  size_t size = 0;
  sn_status status = file ? read_if_there(self, file, &self->files[variant], &size) : sn_last_status();
  free(file);
  sn_text source = {self->files[variant], size}, mark = LITERAL("\uFEFF");
  self->sources[variant] = source.bytes && starts_with(source, mark) ? skip(source, mark.size) : source;
  return status;
}

/* The config has one template, or a list of names and templates, or an object of them. */
static sn_text source_in_config(const loader *self, const char *name) {
  json_t *all = json_object_get(self->config, "chat_template");
  json_t *found = json_is_string(all) && strcmp(name, "default") == 0 ? all : json_object_get(all, name);
  for (size_t i = 0; i < json_array_size(all); i++) {
    const char *own = json_string_value(json_object_get(json_array_get(all, i), "name"));
    if (own && strcmp(own, name) == 0) found = json_object_get(json_array_get(all, i), "template");
  }
  return (sn_text){json_string_value(found), json_string_length(found)};
}

/* Files of their own take the place of all the config's templates. */
static sn_status find_sources(loader *self, const char *name) {
  const char *names[VARIANTS] = {name ? name : "default", name ? NULL : "tool_use"};
  for (int i = 0; i < VARIANTS && names[i]; i++) TRY(read_source_file(self, i, names[i]));
  if (self->files[USUAL_VARIANT] || self->files[TOOL_VARIANT]) return SN_OK;
  for (int i = 0; i < VARIANTS && names[i]; i++) self->sources[i] = source_in_config(self, names[i]);
  return SN_OK;
}

static sn_chat_template *build(loader *self, const sn_chat_template_options *options) {
  if (options->source) self->sources[USUAL_VARIANT] = (sn_text){options->source, strlen(options->source)};
  if (!self->sources[USUAL_VARIANT].bytes && !self->sources[TOOL_VARIANT].bytes) {
    sn_fail(SN_ERROR_UNSUPPORTED, "the model has no chat template%s%.60s", options->name ? " named " : "",
            options->name ? options->name : "");
    return NULL;
  }
  size_t size = print_json(self->constants, NULL, 0, 0);
  char *constants = size ? calloc(size + 1, 1) : NULL;
  sn_chat_template *chat = NULL;
  if (constants && print_json(self->constants, constants, size, 0) == size)
    chat = chat_template_build(self->sources, constants);
  else
    no_memory();
  free(constants);
  return chat;
}

static sn_status read_folder(loader *self, const sn_chat_template_options *options) {
  TRY(read_json_if_there(self, "tokenizer_config.json", &self->config));
  TRY(read_constants(self));
  return options->source ? SN_OK : find_sources(self, options->name);
}

static sn_status read_gguf_constants(loader *self, gguf_keys *k) {
  gguf_tokens special = gguf_special_tokens(k);
  const sn_gguf_value *tokens = gguf_list(k, "tokenizer.ggml.tokens", true, 1, true);
  if (!tokens || k->status != SN_OK) return k->status;
  if (!(self->constants = json_object())) return no_memory();
  static const char *const names[] = {"bos_token", "eos_token", "unk_token", "sep_token", "pad_token"};
  const int32_t ids[] = {special.begin, special.end, special.unknown, special.separator, special.padding};
  for (size_t i = 0; i < sizeof ids / sizeof *ids; i++) {
    if (ids[i] < 0) continue;
    sn_text spelling = {tokens->texts[ids[i]].bytes, tokens->texts[ids[i]].size};
    if (utf8_valid_size(spelling) < spelling.size) return damaged("its %s is not UTF-8", names[i]);
    if (json_object_set_new(self->constants, names[i], json_stringn(spelling.bytes, spelling.size)) != 0)
      return no_memory();
  }
  return SN_OK;
}

static sn_status read_gguf(loader *self, const char *path, const char *name) {
  if (!(self->gguf = sn_gguf_open(path))) return sn_last_status();
  gguf_keys k = gguf_keys_of(self->gguf);
  const char *names[VARIANTS] = {name ? name : "default", name ? NULL : "tool_use"};
  for (int i = 0; i < VARIANTS && names[i]; i++) {
    bool is_usual = strcmp(names[i], "default") == 0;
    weight_name key = name_of("tokenizer.chat_template%s%s", is_usual ? "" : ".", is_usual ? "" : names[i]);
    const char *source = gguf_text(&k, key.text, "");
    if (*source) self->sources[i] = (sn_text){source, strlen(source)};
  }
  return read_gguf_constants(self, &k);
}

static sn_chat_template *load_from(const char *folder, const sn_chat_template_options *options) {
  loader self = {.folder = folder};
  char *file = tokenizer_file(folder);
  sn_status status = !file              ? SN_ERROR_MEMORY
                     : sn_is_gguf(file) ? read_gguf(&self, file, options->name)
                                        : read_folder(&self, options);
  sn_chat_template *chat = status == SN_OK ? build(&self, options) : NULL;
  sn_gguf_close(self.gguf);
  free(file);
  for (int i = 0; i < VARIANTS; i++) free(self.files[i]);
  json_decref(self.config);
  json_decref(self.constants);
  return chat;
}

#else

static sn_chat_template *load_from(const char *folder, const sn_chat_template_options *options) {
  (void)folder, (void)options;
  sn_fail(SN_ERROR_UNSUPPORTED, "this build has no Jansson, and cannot read JSON");
  return NULL;
}

#endif

static sn_status check_options(const sn_chat_template_options *options) {
  if (!all_zero(options->reserved, sizeof options->reserved))
    return sn_fail(SN_ERROR_ARGUMENT, "chat_template_load: the options' reserved space is not zero");
  if (options->name && options->source)
    return sn_fail(SN_ERROR_ARGUMENT, "chat_template_load: give a name or a source, not both");
  if (options->name && strpbrk(options->name, "/\\"))
    return sn_fail(SN_ERROR_ARGUMENT, "chat_template_load: a template's name cannot hold a slash");
  return SN_OK;
}

sn_chat_template *sn_chat_template_load(const char *model, const sn_chat_template_options *options) {
  static const sn_chat_template_options defaults;
  if (!options) options = &defaults;
  char *folder = check_options(options) == SN_OK ? sn_model_folder(model) : NULL;
  sn_chat_template *chat = folder ? load_from(folder, options) : NULL;
  if (folder && !chat) sn_fail(sn_last_status(), "%s: %s", model, sn_last_error());
  free(folder);
  return chat;
}
