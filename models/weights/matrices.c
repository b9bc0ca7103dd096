/* Linear layers and embeddings from a file's matrices, which are converted, quantized and fused on the way. */
#include "weights/quantization.h"
#include "weights/source.h"

#include <inttypes.h>
#include <string.h>

/* The tensors of one layer, before it is made. */
typedef struct {
  sn_tensor *weight;          /* [out, in], or [in, out] if `transposed`, or packed if there are `bits` */
  sn_tensor *scales, *biases; /* of the groups; blocks have none */
  sn_tensor *bias;
  int bits, group_size;
  bool transposed;
} piece;

enum { WEIGHT, SCALES, BIASES, BIAS, FIELDS };
static const char *const endings[FIELDS] = {"weight", "scales", "biases", "bias"};

static sn_tensor **field_of(piece *p, int field) {
  return field == WEIGHT ? &p->weight : field == SCALES ? &p->scales : field == BIASES ? &p->biases : &p->bias;
}

static weight_name field_name(const char *layer, int field) { return name_of("%s.%s", layer, endings[field]); }

static int64_t columns_in_file(const weight_source *source, const char *name, int field) {
  return sn_size(sn_dict_get(source->file, field_name(name, field).text), -1);
}

static sn_dims shape_in_file(const matrix_spec *spec, int64_t rows, int64_t columns) {
  return spec->experts ? SN_DIMS(spec->experts, rows, columns) : SN_DIMS(rows, columns);
}

/* The shapes tell the bits and the groups, which may differ from one matrix to the next. */
static piece take_packed(weight_source *source, const matrix_spec *spec, const char *name, int64_t out) {
  int64_t in = spec->in, words = columns_in_file(source, name, WEIGHT), groups = columns_in_file(source, name, SCALES);
  if (!groups || in % groups || words > in || words * 32 % in || !is_quantization(words * 32 / in, in / groups))
    return (piece){.weight = sn_error(SN_ERROR_FILE,
                                      "\"%s\" has %" PRId64 " words and %" PRId64 " scales for a row of %" PRId64
                                      ", which fits no quantization",
                                      name, words, groups, in)};
  piece p = {.bits = (int)(words * 32 / in), .group_size = (int)(in / groups)};
  p.weight = source_take(source, field_name(name, WEIGHT).text, shape_in_file(spec, out, words), true);
  p.scales = source_take(source, field_name(name, SCALES).text, shape_in_file(spec, out, groups), false);
  p.biases = source_take(source, field_name(name, BIASES).text, shape_in_file(spec, out, groups), false);
  return p;
}

/* `name` is the layer's full name in the file. */
static piece take_piece(weight_source *source, const matrix_spec *spec, const char *name, int part, bool transposed) {
  int64_t out = spec->parts[part].out;
  sn_dtype dtype = source->options.dtype;
  piece p = {0};
  if (!source->file) {
    p.weight = sn_normal(source->device, shape_in_file(spec, out, spec->in), 0, spec->deviation, dtype, NULL);
  } else if (sn_dict_has(source->file, field_name(name, SCALES).text)) {
    p = take_packed(source, spec, name, out);
  } else if (source_format_of(source, field_name(name, WEIGHT).text)) {
    sn_quantized q = source_take_blocks(source, field_name(name, WEIGHT).text, shape_in_file(spec, out, spec->in));
    p = (piece){q.codes, .bits = q.bits};
    if (spec->never_quantized) p = (piece){.weight = sn_dequantize(q)};
  } else {
    p.transposed = transposed;
    p.weight = source_take(source, field_name(name, WEIGHT).text,
                           transposed ? SN_DIMS(spec->in, out) : shape_in_file(spec, out, spec->in), false);
  }
  if (spec->has_bias)
    p.bias = source->file && !spec->lacks_bias[part]
                 ? sn_cast(source_take(source, field_name(name, BIAS).text, SN_DIMS(out), false), dtype)
                 : sn_zeros(source->device, SN_DIMS(out), dtype);
  return p;
}

/* Floats [out, in]. */
static sn_tensor *rows_of(const piece *p, sn_dtype dtype) {
  if (!p->bits) return p->transposed ? sn_transpose(p->weight, 0, 1) : p->weight;
  if (!p->scales) return sn_dequantize((sn_quantized){.codes = p->weight, .bits = p->bits});
  return sn_dequantize(
      (sn_quantized){p->weight, sn_cast(p->scales, dtype), sn_cast(p->biases, dtype), p->bits, p->group_size});
}

/* A narrow model loses several times as much to rounding as a wide one, and has few bytes to save. */
static int bits_for(const sn_language_model_options *options, const matrix_spec *spec) {
  enum { NARROW = 1024, MOST_IF_NARROW = 6 };
  if (options->uniform_bits) return options->bits;
  if (spec->sensitivity == SENSITIVE_ALWAYS) return WIDE_BITS;
  int64_t out = 0;
  for (int i = 0; i < MAX_PARTS; i++) out += spec->parts[i].out;
  if (options->bits >= MOST_IF_NARROW || (spec->in >= NARROW && out >= NARROW)) return options->bits;
  int bits = options->bits + (spec->sensitivity == SENSITIVE_IF_NARROW ? 2 : 1);
  return bits < MOST_IF_NARROW ? bits : MOST_IF_NARROW;
}

/* At 8 bits the search is not worth its time. */
static sn_quantized quantize_rows(const sn_language_model_options *options, sn_tensor *rows, int bits) {
  return options->uniform_bits || bits == WIDE_BITS ? sn_quantize(rows, bits, options->group_size)
                                                    : sn_quantize_closest(rows, bits, options->group_size);
}

/* Makes the piece [out, in], which the matrix-vector kernels read fastest, and quantizes it if that is asked for. */
static void rearrange(const weight_source *source, const matrix_spec *spec, piece *p) {
  const sn_language_model_options *options = &source->options;
  bool packs = options->bits && !spec->never_quantized && spec->in % options->group_size == 0;
  int bits = bits_for(options, spec);
  /* What the file has already rounded gains nothing from being wider. */
  if (p->bits && (!packs || (p->bits >= options->bits && p->bits <= bits && p->group_size == options->group_size)))
    return;
  sn_tensor *rows = rows_of(p, options->dtype);
  /* Half-precision weights keep half-precision scales, whatever the activations are. */
  if (!packs || sn_dtype_size(sn_dtype_of(rows)) > sn_dtype_size(options->dtype)) rows = sn_cast(rows, options->dtype);
  sn_quantized q = packs ? quantize_rows(options, rows, bits) : (sn_quantized){.codes = rows};
  *p = (piece){q.codes, q.scales, q.biases, p->bias, q.bits, q.group_size, .transposed = false};
}

/* Returns how many pieces are left. */
static int fuse_pieces(piece *pieces, int count) {
  for (int i = 1; i < count; i++)
    if (pieces[i].bits != pieces[0].bits || pieces[i].group_size != pieces[0].group_size) return count;
  for (int field = 0; count > 1 && field < FIELDS; field++) {
    sn_tensor *parts[MAX_PARTS] = {0};
    for (int i = 0; i < count; i++) parts[i] = *field_of(&pieces[i], field);
    if (parts[0]) *field_of(&pieces[0], field) = sn_cat(parts, (size_t)count, 0);
  }
  return 1;
}

/* On the CPU the file's tensors are used as they were read, unless they need converting anyway. Training gets one
 * layout on every device, so that its checkpoints can move. Blocks are few bytes to copy, and fusing them speeds
 * decoding by a tenth. */
static bool stays_as_stored(const weight_source *source, const piece *pieces, int count) {
  const sn_language_model_options *options = &source->options;
  if (count > 1 && pieces[0].bits >= SN_GGML_TYPE) return false;
  for (int i = 0; i < count; i++)
    if (!pieces[i].bits && sn_dtype_of(pieces[i].weight) != options->dtype) return false;
  return source->file && strcmp(sn_device_name(source->device), "cpu") == 0 && !options->bits && !options->trainable &&
         !options->lora_rank;
}

/* Computes the values now, so that only one matrix at a time is held twice. */
static bool compute(weight_source *source, piece *p) {
  source->has_quantized |= p->bits != 0;
  if (source->status == SN_OK && p->bits && source->options.trainable)
    source_check(source,
                 sn_fail(SN_ERROR_ARGUMENT, "quantized weights cannot be trained, but LoRA can be on top of them"));
  sn_tensor *values[FIELDS] = {0};
  size_t count = 0;
  for (int field = 0; field < FIELDS; field++)
    if (*field_of(p, field)) values[count++] = *field_of(p, field);
  return source->status == SN_OK && source_check(source, sn_eval(values, count));
}

static sn_quantized packed_of(const piece *p) {
  return (sn_quantized){p->weight, p->scales, p->biases, p->bits, p->group_size};
}

static sn_module *linear_of(const weight_source *source, const piece *p, int64_t in) {
  if (p->bits)
    return sn_nn_quantized_linear(
        packed_of(p), p->bias,
        &(sn_nn_quantized_linear_options){.allow_int8 = source->options.allow_int8, .fixed_scales = true});
  sn_nn_linear_options options = {
      .no_bias = !p->bias, .weight = p->weight, .bias = p->bias, .transposed = p->transposed};
  return sn_nn_linear(source->device, in, sn_size(p->weight, p->transposed), &options);
}

projection take_projection(weight_source *source, const matrix_spec *spec) {
  projection made = {0};
  if (source->status != SN_OK) return made;
  sn_scope *scope = plain_scope();
  piece pieces[MAX_PARTS] = {0};
  int parts = 0;
  for (; parts < MAX_PARTS && spec->parts[parts].name; parts++)
    pieces[parts] =
        take_piece(source, spec, source_full_name(source, spec->parts[parts].name).text, parts, source->transposed);
  made.count = parts;
  if (!stays_as_stored(source, pieces, parts)) {
    for (int i = 0; i < parts; i++) rearrange(source, spec, &pieces[i]);
    if (!source->options.unfused) made.count = fuse_pieces(pieces, parts);
  }
  bool fused = made.count < parts;
  int64_t start = 0;
  for (int i = 0; i < parts; i++) {
    const matrix_part *part = &spec->parts[i];
    weight_name path = fused ? name_of("%s_fused", spec->parts[0].name) : name_of("%s", part->name);
    if (i < made.count && compute(source, &pieces[i]))
      made.layers[i] = source_add(source, path.text, linear_of(source, &pieces[i], spec->in));
    source_place(source, (placement){name_of("%s", part->name), path, .is_layer = true,
                                     .has_bias = spec->has_bias && !spec->lacks_bias[i], .is_linear = true,
                                     .columns = spec->in, .start = start, .rows = fused ? part->out : 0, .member = -1});
    start += fused ? part->out : 0;
  }
  sn_scope_end(scope);
  return made;
}

sn_tensor *project(const projection *p, sn_tensor *x) {
  sn_tensor *outputs[MAX_PARTS] = {0};
  for (int i = 0; i < p->count; i++) outputs[i] = sn_forward(p->layers[i], x);
  return p->count == 1 ? outputs[0] : sn_cat(outputs, (size_t)p->count, -1);
}

sn_module *take_linear(weight_source *source, const matrix_spec *spec) {
  return take_projection(source, spec).layers[0];
}

sn_tensor *take_values(weight_source *source, const matrix_spec *spec) {
  piece p = take_piece(source, spec, source_full_name(source, spec->parts[0].name).text, 0, false);
  return rows_of(&p, source->options.dtype);
}

sn_module *take_quantized_experts(weight_source *source, const matrix_spec *spec, sn_tensor *values) {
  piece p = values ? (piece){.weight = values}
                   : take_piece(source, spec, source_full_name(source, spec->parts[0].name).text, 0, false);
  rearrange(source, spec, &p);
  sn_nn_quantized_linear_options options = {.allow_int8 = source->options.allow_int8, .fixed_scales = true};
  return compute(source, &p) ? sn_nn_quantized_experts(packed_of(&p), &options) : NULL;
}

static sn_module *embedding_of(const weight_source *source, const piece *p) {
  if (!p->bits)
    return sn_nn_embedding(source->device, sn_size(p->weight, 0), sn_size(p->weight, 1),
                           &(sn_nn_embedding_options){.weight = p->weight});
  sn_nn_quantized_embedding_options options = {.f32_rows = p->scales && sn_dtype_of(p->scales) != source->options.dtype,
                                               .fixed_scales = true};
  return sn_nn_quantized_embedding_with(packed_of(p), &options);
}

sn_module *take_embedding(weight_source *source, const matrix_spec *spec, const char *stored_as) {
  if (source->status != SN_OK) return NULL;
  sn_scope *scope = plain_scope();
  weight_name name = name_of("%s", spec->parts[0].name);
  piece p = take_piece(source, spec, stored_as ? stored_as : source_full_name(source, name.text).text, 0, false);
  if (!stays_as_stored(source, &p, 1)) rearrange(source, spec, &p);
  sn_module *layer = compute(source, &p) ? source_add(source, name.text, embedding_of(source, &p)) : NULL;
  source_place(source, (placement){name, name, .is_layer = true, .columns = spec->in, .member = -1});
  sn_scope_end(scope);
  return layer;
}

sn_module *tie_linear(weight_source *source, const char *name, const sn_module *embedding, int64_t width) {
  if (source->status != SN_OK) return NULL;
  sn_scope *scope = plain_scope();
  sn_quantized q = sn_module_quantized_weight(embedding);
  if (!q.codes) q.codes = sn_module_tensor(embedding, "weight");
  piece p = {q.codes, q.scales, q.biases, .bits = q.bits, .group_size = q.group_size};
  sn_module *layer = compute(source, &p) ? source_add(source, name, linear_of(source, &p, width)) : NULL;
  source_place(source, (placement){name_of("%s", name), name_of("%s", name), .is_layer = true, .is_linear = true,
                                   .columns = width, .member = -1});
  sn_scope_end(scope);
  return layer;
}

static bool tensors_equal(weight_source *source, const char *a, const char *b) {
  bool has_a = sn_dict_has(source->file, a), has_b = sn_dict_has(source->file, b), equal = false;
  if (!has_a || !has_b) return has_a == has_b;
  sn_scope *scope = plain_scope();
  sn_tensor *x = sn_safetensors_read(source->stored, source->device, a);
  sn_tensor *y = sn_safetensors_read(source->stored, source->device, b);
  if (source_check(source, sn_check(x)) && source_check(source, sn_check(y)) &&
      strcmp(spell_dims(sn_shape(x)).text, spell_dims(sn_shape(y)).text) == 0)
    source_check(source, sn_read(sn_all(sn_equal(x, y), SN_ALL_AXES, false), &equal, 1, SN_BOOL));
  sn_scope_end(scope);
  return equal;
}

sn_module *take_tokens(weight_source *source, matrix_spec spec, const char *head, bool *tied) {
  weight_name own = source_full_name(source, spec.parts[0].name);
  bool has_head = *tied && source->file && sn_dict_has(source->file, field_name(head, WEIGHT).text);
  bool has_both = has_head && sn_dict_has(source->file, field_name(own.text, WEIGHT).text);
  for (int field = 0; has_both && *tied && field < FIELDS; field++)
    *tied = tensors_equal(source, field_name(own.text, field).text, field_name(head, field).text);
  for (int field = 0; has_both && *tied && field < FIELDS; field++)
    sn_dict_remove(source->file, field_name(head, field).text);
  /* Rounding a row that is looked up changes one input a little, but rounding the head changes every logit. */
  if (*tied) spec.sensitivity = SENSITIVE_ALWAYS;
  return take_embedding(source, &spec, has_head && !has_both ? head : NULL);
}
