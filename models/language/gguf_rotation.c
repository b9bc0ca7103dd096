/* RoPE's settings in a GGUF file. Scalings that transformers computes from a few numbers, such as Llama 3's, are there
 * tensors with a divisor for each pair of features. Those, and any gain, are written as LongRoPE, which has both. */
#include "language/gguf.h"

#include "text/plain_locale.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

typedef struct {
  char text[18 * MAX_HEAD_WIDTH / 2];
} number_list;

typedef struct {
  double base, factor, gain;
  int64_t width, trained;
  bool is_yarn;
} turning;

SN_PRINTF(2, 3) static void append(number_list *list, const char *format, ...) {
  size_t used = strlen(list->text);
  va_list arguments;
  va_start(arguments, format);
  format_plainly(list->text + used, sizeof list->text - used, format, arguments);
  va_end(arguments);
}

static sn_status read_divisors(const sn_gguf *file, const char *name, float *values, int64_t count) {
  const sn_gguf_tensor *stored = sn_gguf_tensor_of(file, name);
  for (int64_t i = 0; i < count; i++) values[i] = 1;
  if (!stored) return SN_OK;
  if (stored->shape.count != 1 || stored->shape.at[0] != count || !sn_dtype_is_float(stored->dtype))
    return sn_fail(SN_ERROR_FILE, "the tensor \"%s\" is not %" PRId64 " floats", name, count);
  sn_device *cpu = sn_device_open("cpu");
  if (!cpu) return sn_last_status();
  sn_tensor *x = sn_gguf_read(file, cpu, name);
  sn_status status = sn_read(x, values, (size_t)count, SN_F32);
  sn_release(x);
  sn_device_close(cpu);
  for (int64_t i = 0; status == SN_OK && i < count; i++)
    if (!(values[i] > 0 && isfinite(values[i])))
      status = sn_fail(SN_ERROR_FILE, "the tensor \"%s\" holds a divisor that is not positive", name);
  return status;
}

static void list_divisors(gguf_description *d, const turning *t, const char *name, number_list *list) {
  float values[MAX_HEAD_WIDTH / 2];
  if (sn_gguf_tensor_of(d->keys.file, "rope_freqs.weight")) name = "rope_freqs.weight";
  if (d->keys.status == SN_OK) d->keys.status = read_divisors(d->keys.file, name, values, t->width / 2);
  for (int64_t i = 0; d->keys.status == SN_OK && i < t->width / 2; i++)
    append(list, i ? ", %.9g" : "%.9g", values[i] * t->factor);
}

static turning read_turning(gguf_keys *k, int64_t head_width) {
  const char *type = gguf_text(k, ".rope.scaling.type", "linear");
  if (!gguf_is_among(type, "none linear yarn longrope"))
    gguf_refuse(k, ".rope.scaling.type", SN_ERROR_UNSUPPORTED, "the choices are none, linear, yarn and longrope");
  turning t = {.base = gguf_real(k, ".rope.freq_base", 1e4, 1, 1e30), .is_yarn = strcmp(type, "yarn") == 0};
  t.factor = gguf_real(k, ".rope.scaling.factor", gguf_real(k, ".rope.scale_linear", 0, 0, 1e9), 0, 1e9);
  if (t.factor == 0 || strcmp(type, "none") == 0) t.factor = 1;
  t.gain = gguf_real(k, ".rope.scaling.attn_factor", 1, 1e-9, 1e9);
  t.width = gguf_whole(k, ".rope.dimension_count", head_width, 2, head_width);
  t.trained = gguf_whole(k, ".rope.scaling.original_context_length", 0, 0, MAX_SIZE);
  if (!t.trained) t.trained = gguf_whole(k, ".context_length", REQUIRED, 1, MAX_SIZE);
  if (t.width % 2 || t.width > MAX_HEAD_WIDTH || (t.width != head_width && strcmp(k->architecture, "phi3") != 0))
    gguf_refuse(k, ".rope.dimension_count", SN_ERROR_UNSUPPORTED, "it must be the even width of a head, up to 1024");
  gguf_expect(k, ".rope.dimension_count_swa", (double)t.width);
  /* The converter writes these, and llama.cpp does not read them for any of these families. */
  gguf_expect(k, ".rope.scaling.yarn_beta_fast", 32);
  gguf_expect(k, ".rope.scaling.yarn_beta_slow", 1);
  gguf_expect(k, ".rope.scaling.yarn_ext_factor", 1);
  if (gguf_key(k, ".rope.scaling.yarn_attn_factor"))
    gguf_refuse(k, ".rope.scaling.yarn_attn_factor", SN_ERROR_UNSUPPORTED, "that is not supported");
  return t;
}

static void describe_scaling(gguf_description *d, const turning *t) {
  gguf_keys *k = &d->keys;
  bool is_phi = strcmp(k->architecture, "phi3") == 0, has_divisors = false;
  for (size_t i = 0; i < GGUF_ROPE_TENSOR_COUNT; i++)
    has_divisors |= sn_gguf_tensor_of(k->file, gguf_rope_tensors[i]) != NULL;
  if (t->is_yarn && (has_divisors || is_phi)) {
    gguf_refuse(k, ".rope.scaling.type", SN_ERROR_UNSUPPORTED, "that is not supported together with LongRoPE");
  } else if (t->is_yarn) {
    gguf_set(d, "rope_scaling",
             "{\"rope_type\": \"yarn\", \"factor\": %.9e, \"original_max_position_embeddings\": %" PRId64
             ", \"attention_factor\": %.9e}",
             t->factor, t->trained, t->gain * (t->factor > 1 ? 1 + 0.1 * log(t->factor) : 1));
  } else if (has_divisors || t->gain != 1 || (is_phi && t->factor != 1)) {
    number_list near = {""}, far = {""};
    list_divisors(d, t, "rope_factors_short.weight", &near);
    list_divisors(d, t, "rope_factors_long.weight", &far);
    /* Frequencies that stay the same need no change of them on the way. */
    int64_t context = gguf_whole(k, ".context_length", REQUIRED, 1, MAX_SIZE);
    int64_t span = strcmp(near.text, far.text) == 0 ? context : t->trained;
    gguf_set(d, "original_max_position_embeddings", "%" PRId64, span);
    gguf_set(d, "rope_scaling",
             "{\"rope_type\": \"longrope\", \"short_factor\": [%s], \"long_factor\": [%s], \"factor\": %.9e, "
             "\"original_max_position_embeddings\": %" PRId64 ", \"attention_factor\": %.9e}",
             near.text, far.text, (double)context / (double)span, span, t->gain);
  } else if (t->factor != 1) {
    gguf_set(d, "rope_scaling", "{\"rope_type\": \"linear\", \"factor\": %.9e}", t->factor);
  }
}

void gguf_describe_rotation(gguf_description *d, int64_t head_width) {
  gguf_keys *k = &d->keys;
  turning t = read_turning(k, head_width);
  gguf_set(d, "rope_theta", "%.9e", t.base);
  /* A little more than the share, since the width is found again by rounding down. */
  if (t.width != head_width)
    gguf_set(d, "partial_rotary_factor", "%.9g", ((double)t.width + 1e-3) / (double)head_width);
  if (strcmp(k->architecture, "gemma3") == 0) {
    gguf_set(d, "rope_local_base_freq", "%.9e", gguf_real(k, ".rope.freq_base_swa", 1e4, 1, 1e30));
    gguf_expect(k, ".rope.scaling.attn_factor", 1);
  } else {
    gguf_expect(k, ".rope.freq_base_swa", t.base);
  }
  describe_scaling(d, &t);
}
