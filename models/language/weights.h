/* The matrices and norms of a language model: taken from a file or drawn at random, applied, and saved. */
#ifndef SINTER_MODELS_LANGUAGE_WEIGHTS_H
#define SINTER_MODELS_LANGUAGE_WEIGHTS_H

#include <sinter/models/language.h>
#include <sinter/sinter.h>

enum { MAX_PARTS = 3 };

typedef struct {
  char text[96];
} weight_name;

weight_name name_of(const char *format, ...) SN_PRINTF(1, 2);

/* Where weights come from and go. The first failure stays in `status`, and nothing more is done. */
typedef struct {
  sn_module *module; /* gets the variables */
  sn_device *device;
  sn_safetensors *stored;
  sn_dict *file;      /* its outline, from which each tensor is removed as it is taken; NULL draws them */
  const char *prefix; /* of its names */
  sn_language_model_options options;
  bool has_quantized;
  sn_status status;
} weight_source;

/* Some rows of a matrix. */
typedef struct {
  sn_tensor *weight;          /* [out, in], or [in, out] if `transposed`, or packed if there are scales */
  sn_tensor *scales, *biases; /* of the groups */
  sn_tensor *bias;
  int bits, group_size;
  bool transposed;
} piece;

typedef struct {
  const char *name;
  int64_t out;
} matrix_part;

typedef struct {
  const char *stem; /* what each name begins with */
  int64_t in;
  matrix_part parts[MAX_PARTS]; /* matrices that take the same input; the result has their outputs side by side */
  bool has_bias;
  bool file_is_transposed;
  bool takes_lora, never_quantized;
  double deviation; /* of random weights */
} matrix_spec;

typedef struct {
  weight_name names[MAX_PARTS];
  int64_t outs[MAX_PARTS];
  int part_count;
  piece pieces[MAX_PARTS]; /* one for each part, or one for all */
  int piece_count;
  sn_tensor *lora_down, *lora_up;
  double lora_scale;
  sn_quantized_options packed_options;
} matrix;

typedef struct {
  weight_name name;
  sn_tensor *weight, *bias;
} norm;

bool is_quantization(int64_t bits, int64_t group_size);

matrix take_matrix(weight_source *source, const matrix_spec *spec);
norm take_norm(weight_source *source, weight_name name, int64_t width, bool has_bias);
/* The file may have a tensor of this name, which is of no use. */
void skip_weight(weight_source *source, weight_name name);

/* x [..., in] to [..., out]. */
sn_tensor *project(const matrix *m, sn_tensor *x);
/* The rows at `ids`, of a matrix of one part that the file does not transpose. `dtype` is the model's. */
sn_tensor *look_up(const matrix *m, sn_tensor *ids, sn_dtype dtype);
sn_tensor *rows_from(const matrix *m, int64_t start, int64_t count, sn_dtype dtype);

typedef struct {
  sn_dict *dict;
  const char *prefix;
  sn_dtype dtype;       /* the model's */
  bool packed;          /* quantized matrices stay so */
  int bits, group_size; /* of the last that did */
} weight_sink;

/* False on failure. A matrix that was never taken adds nothing. */
bool save_matrix(weight_sink *sink, const matrix *m, bool transposed);
bool save_norm(const weight_sink *sink, const norm *n);

#endif
