/* ATen's norms, dropout, attention and losses. */
#include "torch/table.h"

#include <float.h>

static sn_tensor *flat_or_null(sn_tensor *x) { return x && sn_rank(x) > 1 ? sn_flatten(x, 0, -1) : x; }

/* Sinter's norms take the last axis, so several are merged. Returns NULL if `x` can be used as it is. */
static sn_tensor *merged_axes(import_call *call, sn_tensor *x) {
  int count = input_dims(call, 1).count;
  return count == 1 ? NULL : sn_flatten(x, -count, -1);
}

/* The native forms also give statistics that only a backward pass of PyTorch's uses. */
static void refuse_statistics(import_call *call) {
  if (wants_output(call, 1) || wants_output(call, 2) || wants_output(call, 3))
    call_fail(call, SN_ERROR_UNSUPPORTED, "only its first result is supported");
}

static sn_tensor *layer_norm(import_call *call) {
  refuse_statistics(call);
  sn_tensor *x = input_self(call), *merged = merged_axes(call, x);
  sn_tensor *y = sn_layer_norm(merged ? merged : x, flat_or_null(optional_tensor(call, 2)),
                               flat_or_null(optional_tensor(call, 3)), input_real(call, 4, 1e-5));
  return merged ? sn_reshape(y, sn_shape(x)) : y;
}

static sn_tensor *rms_norm(import_call *call) {
  sn_tensor *x = input_self(call), *merged = merged_axes(call, x);
  double epsilon = input_real(call, 3, sn_dtype_of(x) == SN_F64 ? DBL_EPSILON : FLT_EPSILON);
  sn_tensor *y = sn_rms_norm(merged ? merged : x, flat_or_null(optional_tensor(call, 2)), epsilon);
  return merged ? sn_reshape(y, sn_shape(x)) : y;
}

static sn_tensor *group_norm(import_call *call) {
  refuse_statistics(call);
  return sn_group_norm(input_self(call), input_integer(call, 1, 1), optional_tensor(call, 2), optional_tensor(call, 3),
                       input_real(call, 4, 1e-5));
}

#define NORM_PARAMETERS "input weight bias running_mean running_var training|use_input_stats|train momentum eps"

static sn_tensor *batch_norm(import_call *call) {
  refuse_statistics(call);
  bool trains = !has_input(call, 3) || aten_trains(call, input_flag(call, 5, false));
  sn_tensor *y =
      sn_batch_norm(input_self(call), optional_tensor(call, 3), optional_tensor(call, 4), optional_tensor(call, 1),
                    optional_tensor(call, 2), trains, input_real(call, 6, 0.1), input_real(call, 7, 1e-5));
  if (trains && has_input(call, 8) && sn_check(y) == SN_OK)
    call_check(call, sn_assign_statistic(input_tensor(call, 8), sn_add_scalar(input_tensor(call, 8), 1)));
  return y;
}

static void follow(import_call *call, sn_tensor *running, sn_tensor *of_each_sample) {
  sn_tensor *now = sn_cast(sn_mean(of_each_sample, SN_DIMS(0), false), sn_dtype_of(running));
  call_check(call, sn_assign_statistic(running, sn_lerp_scalar(running, now, input_real(call, 6, 0.1))));
}

static sn_tensor *instance_norm(import_call *call) {
  sn_tensor *x = input_self(call), *mean = optional_tensor(call, 3), *variance = optional_tensor(call, 4);
  if (mean && !aten_trains(call, input_flag(call, 5, false))) return batch_norm(call);
  if (mean) {
    sn_tensor *rows = sn_flatten(sn_detach(x), 2, -1);
    follow(call, mean, sn_mean(rows, SN_DIMS(2), false));
    follow(call, variance, sn_var(rows, SN_DIMS(2), 1, false));
  }
  return sn_instance_norm(x, optional_tensor(call, 1), optional_tensor(call, 2), input_real(call, 7, 1e-5));
}

/* Its further results are for PyTorch's backward pass. */
static sn_tensor *embedding_bag(import_call *call) {
  static const sn_bag_mode MODES[] = {SN_BAG_SUM, SN_BAG_MEAN, SN_BAG_MAX};
  int mode = input_int(call, 4, 0);
  refuse_statistics(call);
  if (mode < 0 || mode > 2) return call_fail(call, SN_ERROR_ARGUMENT, "%d is no mode", mode);
  sn_embedding_bag_options options = {.mode = MODES[mode],
                                      .has_padding_index = has_input(call, 7),
                                      .padding_index = input_integer(call, 7, 0),
                                      .sample_weights = optional_tensor(call, 5)};
  sn_tensor *bags = sn_embedding_bag(input_tensor(call, 1), input_self(call), input_tensor(call, 2), &options);
  return input_flag(call, 6, false) ? sn_slice(bags, 0, 0, -1, 1) : bags;
}

/* v * g / |v|, where the length is over all axes but one. */
static sn_tensor *weight_norm(import_call *call) {
  sn_tensor *v = input_self(call);
  int kept = input_int(call, 2, 0);
  sn_dims others = SN_SCALAR;
  for (int i = 0; i < sn_rank(v); i++)
    if (kept == -1 || i != plain_axis(call, v, kept)) others.at[others.count++] = i;
  return sn_mul(v, sn_div(input_tensor(call, 1), sn_norm(v, others, 2, true)));
}

static bool drops(import_call *call) {
  return input_real(call, 1, 0.5) != 0 && aten_trains(call, input_flag(call, 2, true));
}

static sn_tensor *unless_dropped(import_call *call) { return input_tensor(call, drops(call) ? 3 : 0); }
const import_op UNLESS_DROPPED_OP = {"alias", .record = unless_dropped, .flags = OP_VARIES};

static sn_tensor *dropout(import_call *call) {
  sn_tensor *x = input_self(call);
  if (wants_output(call, 1)) return call_fail(call, SN_ERROR_UNSUPPORTED, "its mask is not supported");
  if (!drops(call)) return x;
  return (aten_variant(call) ? sn_channel_dropout : sn_dropout)(x, input_real(call, 1, 0.5), NULL);
}

/* [..., heads, length, width] as exactly four axes. Those before the heads are broadcast as in `like`, and merged. */
static sn_tensor *four_axes(sn_tensor *x, sn_dims like) {
  for (int rank = sn_rank(x); rank < (like.count > 4 ? like.count : 4); rank++) x = sn_unsqueeze(x, 0);
  if (like.count <= 4) return x;
  for (int i = like.count - 3; i < like.count; i++) like.at[i] = -1;
  return sn_flatten(sn_expand(x, like), 0, -4);
}

static sn_tensor *attention(import_call *call) {
  sn_tensor *q = input_self(call), *k = input_tensor(call, 1), *v = input_tensor(call, 2);
  sn_dims shape = sn_shape(q);
  sn_attention_options options = {.mask = optional_tensor(call, 3),
                                  .dropout = call_is_training(call) ? input_real(call, 4, 0) : 0,
                                  .causal = input_flag(call, 5, false),
                                  .scale = input_real(call, 6, 0)};
  if (shape.count < 2 || sn_rank(k) > shape.count)
    return call_fail(call, SN_ERROR_UNSUPPORTED, "the query needs two axes or more, and as many as the key");
  if (has_input(call, 6) && options.scale == 0) q = sn_mul_scalar(q, 0);
  /* PyTorch's first query sees one key, while Sinter's last sees all. */
  if (options.causal && sn_size(q, -2) != sn_size(k, -2)) {
    sn_tensor *seen = sn_tril(sn_ones(call->device, SN_DIMS(sn_size(q, -2), sn_size(k, -2)), SN_BOOL), 0);
    if (options.mask) return call_fail(call, SN_ERROR_ARGUMENT, "it has both a mask and is_causal");
    options.mask = seen;
    options.causal = false;
  }
  if (shape.count == 4) return sn_attention(q, four_axes(k, shape), four_axes(v, shape), &options);
  if (options.mask) options.mask = four_axes(options.mask, shape);
  sn_tensor *y = sn_attention(four_axes(q, shape), four_axes(k, shape), four_axes(v, shape), &options);
  shape.at[shape.count - 1] = sn_size(v, -1);
  return sn_reshape(y, shape);
}

static sn_tensor *bilinear(import_call *call) {
  sn_tensor *operands[] = {input_self(call), input_tensor(call, 2), input_tensor(call, 1)};
  sn_tensor *y = sn_einsum("...i,oij,...j->...o", operands, 3);
  return has_input(call, 3) ? sn_add(y, input_tensor(call, 3)) : y;
}

/* PyTorch numbers them none, mean, sum. */
static sn_reduction input_reduction(import_call *call, size_t i) {
  int64_t given = input_integer(call, i, 1);
  return given == 0 ? SN_REDUCE_NONE : given == 1 ? SN_REDUCE_MEAN : SN_REDUCE_SUM;
}

static sn_tensor *class_loss(import_call *call) {
  sn_cross_entropy_options options = {.weight = optional_tensor(call, 2),
                                      .reduction = input_reduction(call, 3),
                                      .has_ignore_index = input_integer(call, 4, -100) != -100,
                                      .label_smoothing = input_real(call, 5, 0)};
  if (options.has_ignore_index) options.ignore_index = input_integer(call, 4, 0);
  return (aten_variant(call) ? sn_nll_loss : sn_cross_entropy)(input_self(call), input_tensor(call, 1), &options);
}

static sn_tensor *binary_loss(import_call *call) {
  sn_binary_cross_entropy_options options = {.weight = optional_tensor(call, 2),
                                             .reduction = input_reduction(call, 3),
                                             .positive_weight = optional_tensor(call, 4)};
  return (aten_variant(call) ? sn_binary_cross_entropy_with_logits
                             : sn_binary_cross_entropy)(input_self(call), input_tensor(call, 1), &options);
}

enum { SQUARED, ABSOLUTE, HUBER, SMOOTH };

static sn_tensor *distance_loss(import_call *call) {
  sn_tensor *x = input_self(call), *targets = input_tensor(call, 1);
  sn_reduction how = input_reduction(call, 2);
  switch (aten_variant(call)) {
  case SQUARED: return sn_mse_loss(x, targets, how);
  case ABSOLUTE: return sn_l1_loss(x, targets, how);
  case HUBER: return sn_huber_loss(x, targets, input_real(call, 3, 1), how);
  default: return sn_smooth_l1_loss(x, targets, input_real(call, 3, 1), how);
  }
}

#define DISTANCE(NAME, KIND)                                                                                           \
  { .op = {NAME, .record = distance_loss, .variant = (KIND)}, NULL, "self target reduction delta|beta" }

/* clang-format off */
const aten_op ATEN_NETWORK[] = {
    /* The reader gives these two LINEAR_OP and EMBEDDING_OP. */
    {.op = {"linear"}, NULL, "input weight bias"},
    {.op = {"embedding"}, NULL, "indices weight padding_idx scale_grad_by_freq"},
    {.op = {"embedding_bag", .record = embedding_bag}, "default padding_idx",
     "weight indices offsets scale_grad_by_freq mode per_sample_weights include_last_offset padding_idx"},
    {.op = {"bilinear", .record = bilinear}, NULL, "input1 input2 weight bias"},
    {.op = {"layer_norm", .record = layer_norm}, NULL, "input normalized_shape weight bias eps"},
    {.op = {"native_layer_norm", .record = layer_norm}, NULL, "input normalized_shape weight bias eps"},
    {.op = {"rms_norm", .record = rms_norm}, NULL, "input normalized_shape weight eps"},
    {.op = {"group_norm", .record = group_norm}, NULL, "input num_groups weight bias eps"},
    {.op = {"native_group_norm", .record = group_norm}, NULL, "input group weight bias eps N C HxW"},
    {.op = {"batch_norm", .record = batch_norm, .flags = OP_VARIES}, NULL, NORM_PARAMETERS " (counter)"},
    {.op = {"_native_batch_norm_legit_no_training", .record = batch_norm, .flags = OP_VARIES}, NULL, NORM_PARAMETERS " (counter)"},
    {.op = {"instance_norm", .record = instance_norm, .flags = OP_VARIES}, NULL, NORM_PARAMETERS},
    {.op = {"_weight_norm", .record = weight_norm}, NULL, "v g dim"},
    {.op = {"dropout", .record = dropout, .flags = OP_VARIES}, NULL, "input|self p train", KEEPS_OR_DROPS},
    {.op = {"native_dropout", .record = dropout, .flags = OP_VARIES}, NULL, "input p train"},
    {.op = {"feature_dropout", .record = dropout, .variant = true, .flags = OP_VARIES}, NULL, "input|self p train", KEEPS_OR_DROPS},
    {.op = {"scaled_dot_product_attention", .record = attention, .flags = OP_VARIES}, NULL,
     "query key value attn_mask dropout_p is_causal scale enable_gqa"},
    {.op = {"cross_entropy_loss", .record = class_loss}, NULL, "self target weight reduction ignore_index label_smoothing"},
    {.op = {"nll_loss_nd", .record = class_loss, .variant = true}, NULL, "self target weight reduction ignore_index"},
    {.op = {"binary_cross_entropy", .record = binary_loss}, NULL, "self target weight reduction"},
    {.op = {"binary_cross_entropy_with_logits", .record = binary_loss, .variant = true}, NULL, "self target weight reduction pos_weight"},
    DISTANCE("mse_loss", SQUARED), DISTANCE("l1_loss", ABSOLUTE),
    DISTANCE("huber_loss", HUBER), DISTANCE("smooth_l1_loss", SMOOTH),
    {.op = {NULL}}};
/* clang-format on */
