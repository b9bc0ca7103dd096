/* Which tokens of a GGUF vocabulary are special. Files name only some of them, so llama.cpp also knows them by their
 * usual spellings, and a model that is to stop where it does there must do the same. */
#include "common.h"
#include "gguf/keys.h"

#include <string.h>

#define TURN_ENDS                                                                                                      \
  "<|eot_id|> <|eom_id|> <|im_end|> <|end|> <|endoftext|> <|end_of_text|> <end_of_turn> <end_of_utterance> <eos> "     \
  "</s> <EOT> _<EOT> [EOT] [EOS] <turn|> <|tool_response> <|return|> <|call|> <|calls|> <|flush|> [e~[ "               \
  "<\uFF5Cend\u2581of\u2581sentence\uFF5C>"

/* A role goes to the token that its key names, or else to the first with one of its spellings. */
static const struct {
  const char *key, *old_key, *spellings;
  bool ends;
} roles[] = {
    {"eot", NULL, "", true},
    {"eom", NULL, "", true},
    {"fim_pre", "prefix",
     "<|fim_prefix|> <fim-prefix> <fim_prefix> <\uFF5Cfim\u2581begin\uFF5C> <PRE> \u2581<PRE> <|code_prefix|> "
     "<|prefix|>",
     false},
    {"fim_suf", "suffix",
     "<|fim_suffix|> <fim-suffix> <fim_suffix> <\uFF5Cfim\u2581hole\uFF5C> <SUF> \u2581<SUF> <|code_suffix|> "
     "<|suffix|>",
     false},
    {"fim_mid", "middle",
     "<|fim_middle|> <fim-middle> <fim_middle> <\uFF5Cfim\u2581end\uFF5C> <MID> \u2581<MID> <|code_middle|> <|middle|>",
     false},
    {"fim_pad", NULL, "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]", true},
    {"fim_rep", NULL, "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>", true},
    {"fim_sep", NULL, "<|file_sep|>", true}};

enum { ROLES = sizeof roles / sizeof *roles };

/* An id past the vocabulary counts as absent. */
static int32_t id_of(gguf_keys *k, const char *role, int32_t fallback, size_t count) {
  int64_t id = gguf_whole(k, name_of("tokenizer.ggml.%s_token_id", role).text, -1, -1, UINT32_MAX);
  if (id >= 0 && (uint64_t)id < count) return (int32_t)id;
  return fallback >= 0 && (size_t)fallback < count ? fallback : -1;
}

static void add_once(int32_t *ids, int *count, int32_t id) {
  for (int i = 0; i < *count; i++)
    if (ids[i] == id) return;
  if (id >= 0 && *count < GGUF_MAX_ENDS) ids[(*count)++] = id;
}

static gguf_tokens named_tokens(gguf_keys *k, size_t count) {
  static const struct {
    const char *model;
    int32_t begin, end, unknown, separator, padding;
  } defaults[] = {{"llama", 1, 2, 0, -1, -1},
                  {"gpt2", 11, 11, -1, -1, -1},
                  {"bert", 101, -1, 100, 102, 0},
                  {"t5", -1, 1, 2, -1, 0},
                  {NULL, -1, -1, -1, -1, -1}};
  const char *model = gguf_text(k, "tokenizer.ggml.model", "");
  size_t i = 0;
  while (defaults[i].model && strcmp(defaults[i].model, model) != 0) i++;
  gguf_tokens t = {.plain = -1};
  t.begin = id_of(k, "bos", defaults[i].begin, count);
  t.end = id_of(k, "eos", defaults[i].end, count);
  t.unknown = id_of(k, "unknown", defaults[i].unknown, count);
  t.separator = id_of(k, "seperator", defaults[i].separator, count); /* so the format spells it */
  t.padding = id_of(k, "padding", defaults[i].padding, count);
  return t;
}

static int32_t find_spelling(const sn_gguf_value *list, const char *spelling) {
  for (size_t id = 0; id < list->count; id++)
    if (strcmp(list->texts[id].bytes, spelling) == 0) return (int32_t)id;
  return -1;
}

static bool has_bracket(sn_gguf_text text) { return strpbrk(text.bytes, "<[") != NULL; }

gguf_tokens gguf_special_tokens(gguf_keys *k) {
  const sn_gguf_value *list = gguf_list(k, "tokenizer.ggml.tokens", true, 1, false);
  gguf_tokens t = named_tokens(k, list ? list->count : 0);
  if (!list) return t;
  int32_t holders[ROLES];
  for (size_t r = 0; r < ROLES; r++)
    holders[r] =
        id_of(k, roles[r].key, roles[r].old_key ? id_of(k, roles[r].old_key, -1, list->count) : -1, list->count);
  add_once(t.ends, &t.end_count, t.end);
  /* Gemma 4 has HTML's tags as tokens, and one of them is spelled like the end of a text. */
  if (find_spelling(list, "<|tool_response>") >= 0) t.plain = find_spelling(list, "</s>");
  for (int32_t id = 0; (size_t)id < list->count; id++) {
    if (id == t.plain || !has_bracket(list->texts[id])) continue;
    bool is_control = gguf_is_among(list->texts[id].bytes, TURN_ENDS);
    if (is_control) add_once(t.ends, &t.end_count, id);
    for (size_t r = 0; r < ROLES; r++)
      if (holders[r] < 0 && gguf_is_among(list->texts[id].bytes, roles[r].spellings))
        holders[r] = id, is_control = true;
    if (is_control) add_once(t.controls, &t.control_count, id);
  }
  for (size_t r = 0; r < ROLES; r++)
    if (roles[r].ends) add_once(t.ends, &t.end_count, holders[r]);
  return t;
}
