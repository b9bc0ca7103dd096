/* Initializers. A file does not say which of them were trained, so that is told from their names and their uses:
 *
 * - Floats are parameters if they have a name of the model's own, or are used as a layer's weights. Batch norm's
 *   statistics are buffers, and an op's settings, such as the scales of Resize, are constants.
 * - Other floats, such as a table that the exporter worked out, are constants.
 * - Integers are constants, but large ones that have their own name or 8 bits are buffers. */
#include "graph/finish.h"
#include "onnx/file/data.h"
#include "onnx/translation.h"

#include <stdlib.h>
#include <string.h>

/* Each is a set of the op's inputs, with bit 0 for the first. */
static const struct {
  const char *op;
  unsigned weights, settings, statistics;
} USES[] = {{"linear", 0x6, 0, 0},
            {"embedding", 0x2, 0, 0},
            {"norm", 0x6, 0, 0},
            {"Conv", 0x6, 0, 0},
            {"ConvTranspose", 0x6, 0, 0},
            {"MatMul", 0x3, 0, 0},
            {"Gemm", 0x7, 0, 0},
            {"Transpose", 0x1, 0, 0},
            {"Cast", 0x1, 0, 0},
            {"PRelu", 0x2, 0, 0},
            {"RNN", 0xe, 0, 0},
            {"GRU", 0xe, 0, 0},
            {"LSTM", 0x8e, 0, 0},
            {"LayerNormalization", 0x6, 0, 0},
            {"RMSNormalization", 0x2, 0, 0},
            {"GroupNormalization", 0x6, 0, 0},
            {"BatchNormalization", 0x6, 0, 0x18},
            {"Resize", 0, 0xe, 0},
            {"Upsample", 0, 0x2, 0},
            {"Clip", 0, 0x6, 0},
            {"Range", 0, 0x7, 0},
            {"Pow", 0, 0x2, 0},
            {"Pad", 0, 0x6, 0},
            {"Dropout", 0, 0x6, 0},
            {"OneHot", 0, 0x6, 0},
            {"STFT", 0, 0x4, 0},
            {"RotaryEmbedding", 0, 0x6, 0},
            {"NonMaxSuppression", 0, 0x1c, 0},
            {"QuantizeLinear", 0, 0x6, 0},
            {"DequantizeLinear", 0, 0x6, 0},
            {"QLinearMatMul", 0, 0xf6, 0},
            {"QLinearConv", 0, 0xf6, 0},
            {"SimplifiedLayerNormalization", 0x2, 0, 0},
            {"com.microsoft.MatMulNBits", 0, 0xe, 0},
            {"com.microsoft.RotaryEmbedding", 0, 0xc, 0},
            {"com.microsoft.GroupQueryAttention", 0, 0x180, 0}};

static bool is_dotted(const char *name) { return strchr(name, '.') && !strchr(name, '/') && !strstr(name, "::"); }

bool is_generated_name(const char *name) {
  size_t length = strlen(name), stem = length;
  while (stem && name[stem - 1] >= '0' && name[stem - 1] <= '9') stem--;
  bool numbered = stem < length && (!stem || name[stem - 1] == '_');
  return strstr(name, "::") || name[0] == '/' || (numbered && !is_dotted(name));
}

static int64_t count_of(sn_dims shape) {
  int64_t count = 1;
  for (int i = 0; i < shape.count; i++) count *= shape.at[i];
  return count;
}

static bool fail_on(translation *t, const proto_tensor *tensor) {
  return model_fail(t->model, sn_last_status(), "the tensor \"%s\": %s", tensor->name, sn_last_error());
}

static bool describe(translation *t, const proto_tensor *tensor, sn_dims *shape, sn_dtype *dtype) {
  if (proto_describe_tensor(tensor, shape, dtype)) return true;
  if (sn_last_status() != SN_ERROR_UNSUPPORTED) return fail_on(t, tensor);
  model_refuse(t->model, "a constant (%s)", sn_last_error());
  return false;
}

value_id add_constant_tensor(translation *t, const proto_tensor *tensor) {
  sn_dims shape;
  sn_dtype dtype;
  if (!model_is_sound(t->model) || !describe(t, tensor, &shape, &dtype)) return NO_VALUE;
  void *elements = proto_read_elements(t->file, tensor, false);
  if (!elements) return fail_on(t, tensor);
  if (count_of(shape) > HOST_ARRAY_LIMIT)
    return model_add_constant(t->model, value_of_tensor(model_take_tensor(t->model, elements, shape, dtype)));
  value_id id = model_add_data(t->model, elements, shape, dtype);
  free(elements);
  return id;
}

/* What is a constant whatever its uses. The patterns need these numbers. */
static bool is_plainly_constant(const char *name, sn_dims shape, sn_dtype dtype) {
  if (!sn_dtype_is_float(dtype)) return count_of(shape) <= HOST_ARRAY_LIMIT;
  return shape.count ? count_of(shape) == 0 : !is_dotted(name);
}

bool rename_initializer(translation *t, initializer *weight, const char *name) {
  size_t length = strlen(name);
  if (names_find(&t->initializer_names, name, length)) return weight->name && strcmp(weight->name, name) == 0;
  const char *copy = model_copy_text(t->model, name, length);
  if (!copy || !names_set(&t->initializer_names, copy, length, 1)) return model_check(t->model, SN_ERROR_MEMORY);
  weight->name = copy;
  return true;
}

/* Two subgraphs may use one name, so the second gets a number after it. */
static value_id add_placeholder(translation *t, initializer added, const char *name) {
  added.name = NULL;
  added.placeholder = model_add_value(t->model);
  bool named = *name && rename_initializer(t, &added, name);
  for (size_t number = added.placeholder; !named && model_is_sound(t->model); number += MODEL_VALUE_LIMIT) {
    char numbered[256];
    snprintf(numbered, sizeof numbered, "%.200s_%zu", name, number);
    named = rename_initializer(t, &added, numbered);
  }
  initializer *all = model_grow(t->model, t->initializers, t->initializer_count, sizeof *all);
  if (!all) return NO_VALUE;
  t->initializers = all;
  all[t->initializer_count++] = added;
  return added.placeholder;
}

value_id add_initializer(translation *t, proto_tensor *tensor) {
  initializer added = {.tensor = tensor};
  if (tensor->made || !describe(t, tensor, &added.shape, &added.dtype)) return tensor->made;
  bool constant = is_plainly_constant(tensor->name, added.shape, added.dtype);
  return tensor->made = constant ? add_constant_tensor(t, tensor) : add_placeholder(t, added, tensor->name);
}

/* PyTorch's older exporter stores equal parameters once, such as biases that are all still zero, and makes the others
 * by Identity. They must train apart. The placeholders are in rising order. */
value_id copy_initializer(translation *t, value_id id, const char *name) {
  size_t low = 0, high = t->initializer_count;
  while (low < high) {
    size_t middle = (low + high) / 2;
    if (t->initializers[middle].placeholder < id)
      low = middle + 1;
    else
      high = middle;
  }
  if (low == t->initializer_count || t->initializers[low].placeholder != id) return id;
  initializer copy = t->initializers[low];
  if (!is_dotted(name) && !strstr(name, "::")) return id;
  if (!copy.original) copy.original = (uint32_t)low + 1;
  return add_placeholder(t, copy, name);
}

static void note_uses(import_model *model, import_node *node, void *context) {
  (void)model;
  const translation *t = context;
  for (size_t i = 0; i < node->input_count && i < 16; i++) {
    initializer *used = initializer_of(t, node->inputs[i]);
    for (size_t k = 0; used && k < sizeof USES / sizeof *USES; k++) {
      if (strcmp(USES[k].op, node->op->name) != 0) continue;
      used->as_weight |= USES[k].weights >> i & 1;
      used->as_setting |= USES[k].settings >> i & 1;
      used->as_statistic |= USES[k].statistics >> i & 1;
    }
  }
}

static bool is_weight(const initializer *it) {
  if (!sn_dtype_is_float(it->dtype))
    return !it->as_setting && (sn_dtype_size(it->dtype) == 1 || !is_generated_name(it->name));
  return it->as_weight || it->as_statistic || (!it->as_setting && !is_generated_name(it->name));
}

/* Copies share their storage until one is trained. `read` has two places for each initializer, as it is and transposed.
 */
static sn_tensor *read_once(translation *t, const initializer *it, sn_tensor **read) {
  size_t position = it->original ? it->original - 1 : (size_t)(it - t->initializers);
  sn_tensor **place = &read[2 * position + it->transposed];
  if (*place) return *place;
  void *elements = proto_read_elements(t->file, it->tensor, it->transposed);
  sn_dims shape = it->transposed ? SN_DIMS(it->shape.at[1], it->shape.at[0]) : it->shape;
  if (!elements) fail_on(t, it->tensor);
  return *place = elements ? model_take_tensor(t->model, elements, shape, it->dtype) : NULL;
}

static value_id read_initializer(translation *t, const initializer *it, sn_tensor **read) {
  import_model *model = t->model;
  if (!is_weight(it) && count_of(it->shape) <= HOST_ARRAY_LIMIT) return add_constant_tensor(t, it->tensor);
  sn_tensor *x = read_once(t, it, read);
  if (!x || !is_weight(it)) return model_add_constant(model, value_of_tensor(x));
  value_id id = model_add_weight(model, it->name, x, it->as_statistic ? WEIGHT_BUFFER : WEIGHT_PARAMETER);
  if (id) model_weight_of(model, id)->precise = it->as_statistic;
  return id;
}

void read_initializers(translation *t) {
  graph_visit(t->model, t->model->main, note_uses, t);
  sn_tensor **read = (sn_tensor **)proto_allocate(t->file, 2 * t->initializer_count, sizeof(sn_tensor *));
  if (!read) model_check(t->model, sn_last_status());
  for (size_t i = 0; read && i < t->initializer_count && model_is_sound(t->model); i++)
    t->initializers[i].value = read_initializer(t, &t->initializers[i], read);
}
