#include "gguf/describe.h"

#include "text/plain_locale.h"
#include "weights/source.h"

#include <inttypes.h>
#include <string.h>

gguf_description gguf_describe(const sn_gguf *file, const char *path, const char *choices) {
  gguf_description d = {.made = config_parse("{}", path), .path = path};
  d.keys = gguf_keys_of(file);
  if (strcmp(gguf_text(&d.keys, "general.type", "model"), "adapter") == 0)
    gguf_refuse(&d.keys, "general.type", SN_ERROR_FILE, "an adapter goes with a model, and is not one");
  if (!gguf_is_among(d.keys.architecture, choices))
    gguf_refuse(&d.keys, "general.architecture", SN_ERROR_UNSUPPORTED,
                name_of("that is not supported here; the choices are %s", choices).text);
  return d;
}

void gguf_set(gguf_description *d, const char *key, const char *format, ...) {
  char text[1 << 15]; /* room for LongRoPE's two lists */
  va_list arguments;
  va_start(arguments, format);
  format_plainly(text, sizeof text, format, arguments);
  va_end(arguments);
  if (d->keys.status == SN_OK) config_set(&d->made, key, text);
}

int64_t gguf_copy_size(gguf_description *d, const char *to, const char *from, int64_t fallback, int64_t most) {
  int64_t size = gguf_whole(&d->keys, from, fallback, 1, most);
  gguf_set(d, to, "%" PRId64, size);
  return size;
}

int64_t gguf_copy_sizes(gguf_description *d, const char *feed_width_key) {
  gguf_keys *k = &d->keys;
  int64_t width = gguf_copy_size(d, "hidden_size", ".embedding_length", REQUIRED, MAX_SIZE);
  gguf_copy_size(d, "max_position_embeddings", ".context_length", REQUIRED, MAX_SIZE);
  gguf_copy_size(d, "num_hidden_layers", ".block_count", REQUIRED, MAX_LAYERS);
  gguf_copy_size(d, feed_width_key, ".feed_forward_length", REQUIRED, MAX_SIZE);
  gguf_expect(k, ".embedding_length_out", (double)width);
  gguf_expect(k, ".nextn_predict_layers", 0);
  const sn_gguf_tensor *tokens = sn_gguf_tensor_of(k->file, "token_embd.weight");
  if (tokens && tokens->shape.count == 2)
    gguf_set(d, "vocab_size", "%" PRId64, tokens->shape.at[0]);
  else if (k->status == SN_OK)
    k->status = sn_fail(SN_ERROR_FILE, "the matrix \"token_embd.weight\" is missing");
  return gguf_copy_size(d, "num_attention_heads", ".attention.head_count", REQUIRED, MAX_SIZE);
}

config gguf_described(gguf_description *d) {
  if (d->keys.status != SN_OK) d->made.status = sn_fail(d->keys.status, "%s: %s", d->path, sn_last_error());
  return d->made;
}
