#include "language/weights.h"

#include "common.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

weight_name name_of(const char *format, ...) {
  weight_name name;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(name.text, sizeof name.text, format, arguments);
  va_end(arguments);
  return name;
}

bool is_quantization(int64_t bits, int64_t group_size) {
  return bits >= 2 && bits <= 8 && bits != 7 && (group_size == 32 || group_size == 64 || group_size == 128);
}

static sn_quantized packed_of(const piece *p) {
  return (sn_quantized){p->weight, p->scales, p->biases, p->bits, p->group_size};
}

/* Taking */

static weight_name full_name(const weight_source *source, const char *name, const char *ending) {
  return name_of("%s%s%s", source->prefix, name, ending);
}

void skip_weight(weight_source *source, weight_name name) {
  if (source->file) sn_dict_remove(source->file, full_name(source, name.text, "").text);
}

/* The file's tensor on the device: floats, or u32 if `packed`. */
static sn_tensor *take(weight_source *source, const char *name, const char *ending, sn_dims shape, bool packed) {
  weight_name full = full_name(source, name, ending);
  if (!sn_dict_has(source->file, full.text)) return sn_error(SN_ERROR_FILE, "the tensor \"%s\" is missing", full.text);
  sn_tensor *x = sn_dict_get(source->file, full.text);
  sn_dict_remove(source->file, full.text);
  if (sn_check(x) != SN_OK) return x;
  dims_text found = spell_dims(sn_shape(x)), expected = spell_dims(shape);
  sn_dtype dtype = sn_dtype_of(x);
  if (strcmp(found.text, expected.text) != 0 || !(packed ? dtype == SN_U32 : sn_dtype_is_float(dtype)))
    return sn_error(SN_ERROR_FILE, "the tensor \"%s\" is %s %s, but the config calls for %s %s", full.text,
                    sn_dtype_name(dtype), found.text, packed ? "u32" : "floats", expected.text);
  return sn_safetensors_read(source->stored, source->device, full.text);
}

static sn_tensor *take_vector(weight_source *source, const char *name, const char *ending, int64_t size, double start) {
  return source->file ? sn_cast(take(source, name, ending, SN_DIMS(size), false), source->options.dtype)
                      : sn_full(source->device, SN_DIMS(size), start, source->options.dtype);
}

static int64_t columns_in_file(const weight_source *source, const char *name, const char *ending) {
  return sn_size(sn_dict_get(source->file, full_name(source, name, ending).text), 1);
}

/* The shapes tell the bits and the groups, which may differ from one matrix to the next. */
static piece take_packed(weight_source *source, const char *name, int64_t out, int64_t in) {
  int64_t words = columns_in_file(source, name, ".weight"), groups = columns_in_file(source, name, ".scales");
  if (!groups || in % groups || words > in || words * 32 % in || !is_quantization(words * 32 / in, in / groups))
    return (piece){.weight = sn_error(SN_ERROR_FILE,
                                      "\"%s\" has %" PRId64 " words and %" PRId64 " scales for a row of %" PRId64
                                      ", which fits no quantization",
                                      full_name(source, name, "").text, words, groups, in)};
  piece p = {.bits = (int)(words * 32 / in), .group_size = (int)(in / groups)};
  p.weight = take(source, name, ".weight", SN_DIMS(out, words), true);
  p.scales = take(source, name, ".scales", SN_DIMS(out, groups), false);
  p.biases = take(source, name, ".biases", SN_DIMS(out, groups), false);
  return p;
}

static piece take_piece(weight_source *source, const matrix_spec *spec, const char *name, int64_t out) {
  piece p = {0};
  if (!source->file) {
    p.weight = sn_normal(source->device, SN_DIMS(out, spec->in), 0, spec->deviation, source->options.dtype, NULL);
  } else if (sn_dict_has(source->file, full_name(source, name, ".scales").text)) {
    p = take_packed(source, name, out, spec->in);
  } else {
    p.transposed = spec->file_is_transposed;
    p.weight = take(source, name, ".weight", p.transposed ? SN_DIMS(spec->in, out) : SN_DIMS(out, spec->in), false);
  }
  if (spec->has_bias) p.bias = take_vector(source, name, ".bias", out, 0);
  return p;
}

/* Floats [out, in]. */
static sn_tensor *rows_of(const piece *p, sn_dtype dtype) {
  if (!p->scales) return p->transposed ? sn_transpose(p->weight, 0, 1) : p->weight;
  return sn_dequantize(
      (sn_quantized){p->weight, sn_cast(p->scales, dtype), sn_cast(p->biases, dtype), p->bits, p->group_size});
}

/* Makes the piece [out, in], which the matrix-vector kernels read fastest, and quantizes it if that is asked for. */
static void rearrange(const weight_source *source, const matrix_spec *spec, piece *p) {
  const sn_language_model_options *options = &source->options;
  bool packs = options->bits && !spec->never_quantized && spec->in % options->group_size == 0;
  if (p->scales && (!packs || (p->bits == options->bits && p->group_size == options->group_size))) return;
  sn_tensor *rows = rows_of(p, options->dtype);
  /* Half-precision weights keep half-precision scales, whatever the activations are. */
  if (!packs || sn_dtype_size(sn_dtype_of(rows)) > sn_dtype_size(options->dtype)) rows = sn_cast(rows, options->dtype);
  sn_quantized q = packs ? sn_quantize(rows, options->bits, options->group_size) : (sn_quantized){.codes = rows};
  *p = (piece){q.codes, q.scales, q.biases, p->bias, q.bits, q.group_size, .transposed = false};
}

enum { WEIGHT, SCALES, BIASES, BIAS, FIELDS };
static const char *const endings[FIELDS] = {"weight", "scales", "biases", "bias"};

static sn_tensor **field_of(piece *p, int field) {
  return field == WEIGHT ? &p->weight : field == SCALES ? &p->scales : field == BIASES ? &p->biases : &p->bias;
}

static void fuse_pieces(matrix *m) {
  for (int i = 1; i < m->piece_count; i++)
    if (m->pieces[i].bits != m->pieces[0].bits || m->pieces[i].group_size != m->pieces[0].group_size) return;
  for (int field = 0; m->piece_count > 1 && field < FIELDS; field++) {
    sn_tensor *parts[MAX_PARTS] = {0};
    for (int i = 0; i < m->piece_count; i++) parts[i] = *field_of(&m->pieces[i], field);
    if (parts[0]) *field_of(&m->pieces[0], field) = sn_cat(parts, (size_t)m->piece_count, 0);
  }
  m->piece_count = 1;
}

/* Computes the value now, so that only one matrix at a time is held twice, and gives it to the module. */
static sn_tensor *add(weight_source *source, weight_name name, sn_tensor *value, bool is_parameter, bool trained) {
  if (source->status != SN_OK || (source->status = sn_eval(&value, 1)) != SN_OK) return NULL;
  sn_tensor *added = (is_parameter ? sn_module_add_parameter : sn_module_add_buffer)(source->module, name.text, value);
  source->status = !added ? sn_last_status() : is_parameter ? sn_set_requires_grad(added, trained) : SN_OK;
  return added;
}

static void add_piece(weight_source *source, const char *name, piece *p) {
  bool packed = p->scales != NULL;
  source->has_quantized |= packed;
  if (source->status == SN_OK && packed && source->options.trainable)
    source->status = sn_fail(SN_ERROR_ARGUMENT, "quantized weights cannot be trained, but LoRA can be on top of them");
  sn_tensor *values[FIELDS] = {0};
  size_t count = 0;
  for (int field = 0; field < FIELDS; field++)
    if (*field_of(p, field)) values[count++] = *field_of(p, field);
  if (source->status == SN_OK) source->status = sn_eval(values, count);
  for (int field = 0; field < FIELDS; field++) {
    sn_tensor **at = field_of(p, field);
    if (*at)
      *at =
          add(source, name_of("%s.%s", name, endings[field]), *at, !packed || field == BIAS, source->options.trainable);
  }
}

/* As in the paper, the update starts at zero. It stays in f32 beside weights in half precision. */
static void add_lora(weight_source *source, const char *name, matrix *m, int64_t in, int64_t out) {
  int64_t rank = source->options.lora_rank;
  double bound = 1 / sqrt((double)in);
  sn_tensor *down = sn_uniform(source->device, SN_DIMS(rank, in), -bound, bound, SN_F32, NULL);
  m->lora_down = add(source, name_of("%s.lora_A.weight", name), down, true, true);
  m->lora_up =
      add(source, name_of("%s.lora_B.weight", name), sn_zeros(source->device, SN_DIMS(out, rank), SN_F32), true, true);
  m->lora_scale = source->options.lora_alpha != 0 ? source->options.lora_alpha / (double)rank : 1;
}

/* On the CPU the file's tensors are used as they were read, unless they need converting anyway. Training gets one
 * layout on every device, so that its checkpoints can move. */
static bool stays_as_stored(const weight_source *source, const matrix *m) {
  const sn_language_model_options *options = &source->options;
  for (int i = 0; i < m->piece_count; i++)
    if (!m->pieces[i].scales && sn_dtype_of(m->pieces[i].weight) != options->dtype) return false;
  return source->file && strcmp(sn_device_name(source->device), "cpu") == 0 && !options->bits && !options->trainable &&
         !options->lora_rank;
}

matrix take_matrix(weight_source *source, const matrix_spec *spec) {
  matrix m = {.packed_options.allow_int8 = source->options.allow_int8};
  if (source->status != SN_OK) return m;
  sn_scope *scope = plain_scope();
  int64_t out = 0;
  for (int i = 0; i < MAX_PARTS && spec->parts[i].name; i++) {
    m.names[i] = name_of("%s%s", spec->stem, spec->parts[i].name);
    out += m.outs[i] = spec->parts[i].out;
    m.pieces[i] = take_piece(source, spec, m.names[i].text, m.outs[i]);
    m.piece_count = m.part_count = i + 1;
  }
  if (!stays_as_stored(source, &m)) {
    for (int i = 0; i < m.piece_count; i++) rearrange(source, spec, &m.pieces[i]);
    fuse_pieces(&m);
  }
  weight_name whole = name_of("%s%s", m.names[0].text, m.part_count > 1 ? "_fused" : "");
  for (int i = 0; i < m.piece_count; i++)
    add_piece(source, m.piece_count > 1 ? m.names[i].text : whole.text, &m.pieces[i]);
  if (spec->takes_lora && source->options.lora_rank) add_lora(source, whole.text, &m, spec->in, out);
  sn_scope_end(scope);
  return m;
}

norm take_norm(weight_source *source, weight_name name, int64_t width, bool has_bias) {
  norm n = {.name = name};
  if (source->status != SN_OK) return n;
  sn_scope *scope = plain_scope();
  bool trained = source->options.trainable;
  n.weight =
      add(source, name_of("%s.weight", name.text), take_vector(source, name.text, ".weight", width, 1), true, trained);
  if (has_bias && source->status == SN_OK)
    n.bias =
        add(source, name_of("%s.bias", name.text), take_vector(source, name.text, ".bias", width, 0), true, trained);
  sn_scope_end(scope);
  return n;
}

/* Applying */

sn_tensor *project(const matrix *m, sn_tensor *x) {
  sn_tensor *outputs[MAX_PARTS] = {0};
  for (int i = 0; i < m->piece_count; i++) {
    const piece *p = &m->pieces[i];
    outputs[i] = p->scales ? sn_quantized_linear(x, packed_of(p), p->bias, &m->packed_options)
                           : sn_linear(x, rows_of(p, sn_dtype_of(x)), p->bias);
  }
  sn_tensor *y = m->piece_count == 1 ? outputs[0] : sn_cat(outputs, (size_t)m->piece_count, -1);
  if (!m->lora_up) return y;
  if (sn_autocast_dtype() == SN_F32) x = sn_cast(x, sn_dtype_of(m->lora_down));
  sn_tensor *update = sn_linear(sn_mul_scalar(sn_linear(x, m->lora_down, NULL), m->lora_scale), m->lora_up, NULL);
  return sn_cast(sn_add(y, update), sn_dtype_of(y));
}

sn_tensor *look_up(const matrix *m, sn_tensor *ids, sn_dtype dtype) {
  piece p = m->pieces[0];
  for (int field = 0; field < FIELDS; field++)
    if (*field_of(&p, field)) *field_of(&p, field) = sn_embedding(ids, *field_of(&p, field), NULL);
  return rows_of(&p, dtype);
}

static piece some_rows(piece p, int64_t start, int64_t count) {
  for (int field = 0; field < FIELDS; field++) {
    sn_tensor **at = field_of(&p, field);
    if (*at) *at = sn_slice(*at, field == WEIGHT && p.transposed, start, start + count, 1);
  }
  return p;
}

sn_tensor *rows_from(const matrix *m, int64_t start, int64_t count, sn_dtype dtype) {
  piece p = some_rows(m->pieces[0], start, count);
  return rows_of(&p, dtype);
}

/* Saving */

static bool save(const weight_sink *sink, const char *name, const char *ending, sn_tensor *x) {
  return !x || sn_dict_set(sink->dict, name_of("%s%s.%s", sink->prefix, name, ending).text, sn_detach(x)) == SN_OK;
}

bool save_norm(const weight_sink *sink, const norm *n) {
  return save(sink, n->name.text, "weight", n->weight) && save(sink, n->name.text, "bias", n->bias);
}

bool save_matrix(weight_sink *sink, const matrix *m, bool transposed) {
  int64_t start = 0;
  for (int i = 0; i < m->part_count; start += m->outs[i++]) {
    piece p = m->piece_count == m->part_count ? m->pieces[i] : some_rows(m->pieces[0], start, m->outs[i]);
    if (p.scales && sink->packed) {
      sink->bits = p.bits;
      sink->group_size = p.group_size;
    } else {
      sn_tensor *weight = rows_of(&p, sink->dtype);
      if (m->lora_up) {
        sn_tensor *update = sn_matmul(sn_slice(m->lora_up, 0, start, start + m->outs[i], 1), m->lora_down);
        weight = sn_cast(sn_add(weight, sn_mul_scalar(update, m->lora_scale)), sn_dtype_of(weight));
      }
      p = (piece){.weight = transposed ? sn_transpose(weight, 0, 1) : weight, .bias = p.bias};
    }
    for (int field = 0; field < FIELDS; field++)
      if (!save(sink, m->names[i].text, endings[field], *field_of(&p, field))) return false;
  }
  return true;
}
