/* The harness for chat templates. */
#include "readers.h"

#include <sinter/models.h>
#include <stdlib.h>
#include <string.h>

enum { SPECIAL = 3 };

/* Loading one takes far longer than the rest of a run, so they are kept. */
static sn_tokenizer *kept[2];

static void release_kept(void) {
  sn_tokenizer_release(kept[0]);
  sn_tokenizer_release(kept[1]);
}

static sn_tokenizer *tokenizer_with_special(bool normalized) {
  if (kept[normalized]) return kept[normalized];
  if (!kept[!normalized]) assert_int_equal(atexit(release_kept), 0);
  char text[512];
  (void)snprintf(text, sizeof text,
                 "{\"normalizer\": {\"type\": \"Prepend\", \"prepend\": \" \"}, \"added_tokens\": [{\"id\": %d, "
                 "\"content\": \"<§>\","
                 " \"special\": true, \"normalized\": %s}], \"model\": {\"type\": \"BPE\", \"vocab\": {\"<\": 0, "
                 "\"§\": 1, \">\": 2}, \"merges\": []}}",
                 SPECIAL, normalized ? "true" : "false");
  write_text("tokenizer.json", text);
  kept[normalized] = sn_tokenizer_load("tokenizer.json");
  assert_non_null(kept[normalized]);
  return kept[normalized];
}

/* A template, the fields of a message, and the variables, with zero bytes between them. */
sn_status read_chat_template(const uint8_t *data, size_t size) {
  char *source = calloc(size + 3, 1);
  assert_non_null(source);
  memcpy(source, data, size);
  const char *fields = strchr(source, 0) + 1, *variables = strchr(fields, 0) + 1;
  const sn_chat_message messages[] = {{"user", "a <§> b", NULL}, {"assistant", "<§>", *fields ? fields : NULL}};
  sn_chat_template *chat = sn_chat_template_new(source, "{\"bos_token\": \"<s>\"}");
  sn_tokenizer *tokenizer = chat ? tokenizer_with_special(size % 2) : NULL;
  int32_t *ids = NULL;
  size_t count = 0;
  sn_chat_options options = {.variables = *variables ? variables : NULL};
  sn_status status = chat ? sn_chat_encode(chat, tokenizer, messages, 2, &options, &ids, &count) : sn_last_status();
  /* Without that character or an escape, the template has no way to spell the token itself. */
  if (!strstr(source, "§") && !strchr(source, '\\'))
    for (size_t i = 0; i < count; i++) assert_int_not_equal(ids[i], SPECIAL);
  free(ids);
  free(source);
  sn_chat_template_release(chat);
  return status;
}
