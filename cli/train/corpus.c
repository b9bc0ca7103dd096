#include "train/corpus.h"

#include "text.h"
#include "train/folder.h"

#include <inttypes.h>
#include <sinter/gguf.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Windows overlap, so that they start anywhere, but there are few enough to shuffle in a moment. */
enum { MOST_WINDOWS = 1 << 20 };

static sn_status tokenize(corpus *c, const char *text, size_t size, const char *folder, const char *path) {
  if (!folder) {
    if (!(c->ids = calloc(size + 1, sizeof *c->ids))) return sn_fail(SN_ERROR_MEMORY, "out of host memory");
    for (; c->count < size; c->count++) c->ids[c->count] = (unsigned char)text[c->count];
    return SN_OK;
  }
  sn_tokenizer *tokenizer = sn_tokenizer_load(folder);
  if (!tokenizer) return sn_last_status();
  sn_status status = sn_tokenizer_encode(tokenizer, text, size, NULL, &c->ids, &c->count);
  sn_tokenizer_release(tokenizer);
  return status == SN_OK ? SN_OK : sn_fail(status, "--data %s: %s", path, sn_last_error());
}

sn_status corpus_read(corpus *c, const char *path, const char *encoding, const char *folder, int64_t vocabulary) {
  size_t size;
  char *text = read_flagged_text("--data", path, encoding, &size);
  if (!text) return sn_last_status();
  sn_status status = tokenize(c, text, size, folder, path);
  free(text);
  for (size_t i = 0; status == SN_OK && i < c->count; i++) {
    c->fingerprint = (c->fingerprint ^ (uint64_t)c->ids[i]) * 0x100000001b3 + 1;
    if (c->ids[i] >= vocabulary)
      status = sn_fail(SN_ERROR_FILE, "--data %s: it has token %" PRId32 ", but the model has %" PRId64 " tokens", path,
                       c->ids[i], vocabulary);
  }
  return status;
}

typedef struct {
  const int32_t *ids;
  int64_t length, stride;
} windows;

static sn_status read_window(int64_t index, void *const *fields, void *context) {
  const windows *w = context;
  for (int shift = 0; shift < 2; shift++)
    memcpy(fields[shift], w->ids + index * w->stride + shift, (size_t)w->length * sizeof *w->ids);
  return SN_OK;
}

/* Up to `most` windows of the `count` ids, at least `least_stride` apart. */
static sn_dataset *windows_of(const int32_t *ids, int64_t count, int64_t length, int64_t least_stride, int64_t most) {
  windows *w = malloc(sizeof *w);
  if (!w) {
    sn_fail(SN_ERROR_MEMORY, "out of host memory");
    return NULL;
  }
  int64_t starts = count - length, stride = (starts + most - 1) / most;
  *w = (windows){ids, length, stride > least_stride ? stride : least_stride};
  sn_field field = {SN_DIMS(length), SN_I32};
  return sn_dataset_new(&(sn_dataset_source){.count = (starts - 1) / w->stride + 1,
                                             .field_count = 2,
                                             .fields = {field, field},
                                             .read = read_window,
                                             .release = free,
                                             .context = w});
}

sn_status corpus_cut(corpus *c, const char *path, int64_t length, double holdout, int64_t most_tested) {
  int64_t count = (int64_t)c->count, held_out = (int64_t)(holdout * (double)count);
  if (held_out <= length) held_out = length + 1;
  if (count - held_out <= length)
    return sn_fail(SN_ERROR_FILE,
                   "--data %s: its %" PRId64 " tokens are too few for a window of %" PRId64
                   " to train on and one to hold out: give more text, or a lower --context",
                   path, count, length);
  c->held_out = (size_t)held_out;
  c->train = windows_of(c->ids, count - held_out, length, 1, MOST_WINDOWS);
  if (c->train) c->test = windows_of(c->ids + count - held_out, held_out, length, length, most_tested);
  return c->test ? SN_OK : sn_last_status();
}

void corpus_close(corpus *c) {
  sn_dataset_release(c->train);
  sn_dataset_release(c->test);
  free(c->ids);
}

/* Byte-level BPE spells a visible Latin-1 byte as itself, and each other byte as the next character from U+0100. */
static sn_status save_byte_tokenizer(const char *folder) {
  static const char level[] =
      "{\"type\": \"ByteLevel\", \"add_prefix_space\": false, \"trim_offsets\": true, \"use_regex\": false}";
  char text[8192];
  char *end =
      text +
      sprintf(text,
              "{\"version\": \"1.0\", \"added_tokens\": [], \"normalizer\": null, \"post_processor\": null,\n"
              "\"pre_tokenizer\": %s,\n\"decoder\": %s,\n\"model\": {\"type\": \"BPE\", \"merges\": [], \"vocab\": {",
              level, level);
  for (unsigned byte = 0, spare = BYTE_TOKENS; byte < BYTE_TOKENS; byte++) {
    bool visible = (byte > ' ' && byte < 0x7f) || (byte > 0xa0 && byte != 0xad);
    end += sprintf(end, "%s\"\\u%04x\": %u", byte ? ", " : "", visible ? byte : spare++, byte);
  }
  end += sprintf(end, "}}}\n");
  static const char settings[] = "{\"tokenizer_class\": \"PreTrainedTokenizerFast\"}\n";
  sn_status status = sn_save_bytes(join_path(folder, "tokenizer.json").text, text, (size_t)(end - text));
  if (status != SN_OK) return status;
  return sn_save_bytes(join_path(folder, "tokenizer_config.json").text, settings, sizeof settings - 1);
}

/* The model's name and architecture also bear on its tokenizer. */
static sn_status save_gguf_tokenizer(const char *from, const char *folder) {
  enum { MOST_KEYS = 256 };
  sn_gguf *file = sn_gguf_open(from);
  if (!file) return sn_last_status();
  sn_gguf_value kept[MOST_KEYS];
  size_t count = 0;
  const sn_gguf_value *v;
  for (size_t i = 0; count < MOST_KEYS && (v = sn_gguf_value_at(file, i)); i++)
    if (strncmp(v->key, "tokenizer.", strlen("tokenizer.")) == 0 || strcmp(v->key, "general.name") == 0 ||
        strcmp(v->key, "general.architecture") == 0)
      kept[count++] = *v;
  sn_status status = count < MOST_KEYS ? sn_save_gguf(join_path(folder, GGUF_TOKENIZER_NAME).text, kept, count, NULL)
                                       : sn_fail(SN_ERROR_FILE, "%s: its tokenizer has too many keys", from);
  sn_gguf_close(file);
  return status;
}

sn_status save_tokenizer(const char *from, const char *to) {
  static const char *const names[] = {TOKENIZER_NAMES};
  if (!from) return save_byte_tokenizer(to);
  path_text inherited = join_path(from, GGUF_TOKENIZER_NAME);
  if (sn_is_gguf(from)) return save_gguf_tokenizer(from, to);
  if (access(inherited.text, F_OK) == 0) return save_gguf_tokenizer(inherited.text, to);
  for (size_t i = 0; i < COUNT(names); i++) {
    if (access(join_path(from, names[i]).text, F_OK) != 0) continue;
    size_t size;
    char *bytes = sn_load_text(join_path(from, names[i]).text, NULL, &size);
    sn_status status = bytes ? sn_save_bytes(join_path(to, names[i]).text, bytes, size) : sn_last_status();
    free(bytes);
    if (status != SN_OK) return status;
  }
  return SN_OK;
}
