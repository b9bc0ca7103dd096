/* From a case's name and arguments to the call. Ops with one signature are a family. */
#include "case.h"

#include "base/memory.h"

#include <math.h>
#include <string.h>

/* The position of sn_`name` in a list of names with commas between, or SIZE_MAX. */
static size_t position_in(const char *names, const char *name) {
  size_t length = strlen(name);
  for (size_t at = 0; (names = strstr(names, "sn_")); at++) {
    names += strlen("sn_");
    if (strcspn(names, ",") == length && strncmp(names, name, length) == 0) return at;
  }
  return SIZE_MAX;
}

#define FIRST(first, ...) first
#define FAMILY(arguments, ...)                                                                                         \
  do {                                                                                                                 \
    size_t at = position_in(#__VA_ARGS__, row->name);                                                                  \
    __typeof__(FIRST(__VA_ARGS__, 0)) *const functions[] = {__VA_ARGS__};                                              \
    if (at < COUNT_OF(functions)) return functions[at] arguments; /* NOLINT(bugprone-macro-parentheses): a list */     \
  } while (0)

#define NUMBER(at) row->numbers[at]
#define INTEGER(at) row->integers[at]
#define AXIS(at) (int)row->integers[at]
#define FLAG(at) (row->integers[at] != 0)
#define LIST(at) row->lists[at]

static sn_tensor *call_creation(const op_case *row, sn_tensor *const *x) {
  sn_device *device = test_device();
  sn_dtype dtype = row->dtype;
  FAMILY((device, LIST(0), NUMBER(0), dtype), sn_full);
  FAMILY((device, LIST(0), dtype), sn_zeros, sn_ones, sn_empty);
  FAMILY((x[0], NUMBER(0)), sn_full_like);
  FAMILY((x[0]), sn_zeros_like, sn_ones_like, sn_empty_like);
  FAMILY((device, NUMBER(0), NUMBER(1), NUMBER(2), dtype), sn_arange);
  FAMILY((device, NUMBER(0), NUMBER(1), INTEGER(2), dtype), sn_linspace);
  FAMILY((device, INTEGER(0), INTEGER(1), dtype), sn_eye);
  FAMILY((x[0], INTEGER(0), dtype), sn_one_hot);
  FAMILY((x[0], dtype), sn_cast, sn_bitcast);
  FAMILY((device, LIST(0), NUMBER(0), NUMBER(1), dtype, NULL), sn_uniform, sn_normal);
  FAMILY((device, LIST(0), NUMBER(0), dtype, NULL), sn_bernoulli);
  FAMILY((x[0], NULL), sn_bernoulli_tensor);
  FAMILY((device, LIST(0), INTEGER(0), INTEGER(1), dtype, NULL), sn_randint);
  FAMILY((device, INTEGER(0), NULL), sn_permutation);
  FAMILY((x[0], AXIS(0), NULL), sn_categorical);
  return NULL;
}

static sn_tensor *call_elementwise(const op_case *row, sn_tensor *const *x) {
  FAMILY((x[0]), sn_sqrt, sn_exp, sn_expm1, sn_log, sn_log2, sn_log10, sn_log1p, sn_sin, sn_cos, sn_tan, sn_asin,
         sn_acos, sn_atan, sn_sinh, sn_cosh, sn_tanh, sn_asinh, sn_acosh, sn_atanh, sn_erf, sn_reciprocal, sn_rsqrt,
         sn_sigmoid, sn_neg, sn_abs, sn_square, sn_sign, sn_round, sn_floor, sn_ceil, sn_trunc, sn_isnan, sn_isinf,
         sn_isfinite, sn_logical_not, sn_bitwise_not);
  FAMILY((x[0], x[1]), sn_atan2, sn_add, sn_sub, sn_mul, sn_div, sn_pow, sn_floor_div, sn_remainder, sn_fmod,
         sn_maximum, sn_minimum, sn_equal, sn_not_equal, sn_less, sn_less_equal, sn_greater, sn_greater_equal,
         sn_logical_and, sn_logical_or, sn_logical_xor, sn_bitwise_and, sn_bitwise_or, sn_bitwise_xor, sn_shift_left,
         sn_shift_right);
  FAMILY((x[0], NUMBER(0)), sn_add_scalar, sn_sub_scalar, sn_mul_scalar, sn_div_scalar, sn_pow_scalar,
         sn_floor_div_scalar, sn_remainder_scalar, sn_fmod_scalar, sn_maximum_scalar, sn_minimum_scalar, sn_clamp_min,
         sn_clamp_max, sn_equal_scalar, sn_not_equal_scalar, sn_less_scalar, sn_less_equal_scalar, sn_greater_scalar,
         sn_greater_equal_scalar, sn_bitwise_and_scalar, sn_bitwise_or_scalar, sn_bitwise_xor_scalar,
         sn_shift_left_scalar, sn_shift_right_scalar);
  FAMILY((NUMBER(0), x[0]), sn_scalar_sub, sn_scalar_div, sn_scalar_pow);
  FAMILY((x[0], x[1], x[2]), sn_lerp, sn_clamp_tensor, sn_where);
  FAMILY((x[0], x[1], NUMBER(0)), sn_lerp_scalar, sn_masked_fill);
  FAMILY((x[0], NUMBER(0), NUMBER(1)), sn_clamp);
  FAMILY((x[0], x[1], NUMBER(0), NUMBER(1), FLAG(2)), sn_isclose);
  return NULL;
}

static sn_tensor *call_reduction(const op_case *row, sn_tensor *const *x, sn_tensor **indices) {
  FAMILY((x[0], LIST(0), FLAG(0)), sn_sum, sn_prod, sn_max, sn_min, sn_any, sn_all, sn_mean, sn_logsumexp);
  FAMILY((x[0], LIST(0), NUMBER(0), FLAG(1)), sn_var, sn_std, sn_norm);
  FAMILY((x[0], AXIS(0), FLAG(1)), sn_argmax, sn_argmin, sn_sort, sn_argsort);
  FAMILY((x[0], AXIS(0), FLAG(1), indices), sn_max_with_indices, sn_min_with_indices, sn_sort_with_indices);
  FAMILY((x[0], AXIS(0), INTEGER(1), FLAG(2), indices), sn_topk);
  FAMILY((x[0], AXIS(0)), sn_softmax, sn_log_softmax);
  FAMILY((x[0], AXIS(0), FLAG(1), FLAG(2)), sn_cumsum, sn_cumprod, sn_cummax, sn_cummin);
  FAMILY((x[0], x[1]), sn_matmul);
  FAMILY((row->text, x, row->inputs.count), sn_einsum);
  return NULL;
}

static sn_tensor *call_shape(const op_case *row, sn_tensor *const *x) {
  FAMILY((x[0], LIST(0)), sn_reshape, sn_squeeze, sn_permute, sn_flip, sn_expand, sn_tile);
  FAMILY((x[0], AXIS(0), AXIS(1)), sn_flatten, sn_transpose, sn_move_axis);
  FAMILY((x[0], AXIS(0)), sn_unsqueeze);
  FAMILY((x[0], AXIS(0), INTEGER(1)), sn_repeat, sn_roll, sn_select);
  FAMILY((x[0], LIST(0), LIST(1), (sn_pad_mode)INTEGER(0), NUMBER(1)), sn_pad);
  FAMILY((x, row->inputs.count, AXIS(0)), sn_cat, sn_stack);
  FAMILY((x[0], INTEGER(0)), sn_tril, sn_triu, sn_diag, sn_diag_embed);
  FAMILY((x[0], AXIS(1), AXIS(2), INTEGER(0)), sn_diagonal);
  FAMILY((x[0], AXIS(0), INTEGER(1), INTEGER(2)), sn_unfold);
  return NULL;
}

static sn_tensor *call_index(const op_case *row, sn_tensor *const *x) {
  sn_range ranges[CASE_NUMBERS];
  for (size_t i = 0; i < row->list_count; i++)
    ranges[i] = (sn_range){(int)LIST(i).at[0], LIST(i).at[1], LIST(i).at[2], LIST(i).at[3]};
  FAMILY((x[0], AXIS(0), INTEGER(1), INTEGER(2), INTEGER(3)), sn_slice);
  FAMILY((x[0], AXIS(0), INTEGER(1), INTEGER(2), INTEGER(3), x[1]), sn_slice_assign, sn_slice_add);
  FAMILY((x[0], ranges, row->list_count), sn_slice_axes);
  FAMILY((x[0], ranges, row->list_count, x[1]), sn_slice_axes_assign);
  FAMILY((x[0], AXIS(0), x[1]), sn_gather, sn_index_select);
  FAMILY((x[0], AXIS(0), x[1], x[2]), sn_scatter, sn_scatter_add, sn_index_assign, sn_index_add);
  FAMILY((x[0], x[1]), sn_masked_select);
  FAMILY((x[0]), sn_nonzero);
  return NULL;
}

static sn_tensor *call_grouping(const op_case *row, sn_tensor *const *x, sn_tensor **outputs) {
  FAMILY((x[0], x + 1, row->inputs.count - 1), sn_index);
  FAMILY((x[0], x + 2, row->inputs.count - 2, x[1], FLAG(0)), sn_index_put);
  FAMILY((x[0], AXIS(0), x[1], x[2], (sn_aggregation)INTEGER(1), FLAG(2)), sn_scatter_reduce, sn_index_reduce);
  FAMILY((x[0], AXIS(0), x[1], INTEGER(1), (sn_aggregation)INTEGER(2)), sn_segment_reduce);
  FAMILY((x[0], AXIS(0), x[1], INTEGER(1)), sn_segment_softmax, sn_repeat_interleave);
  FAMILY((x[0], x[1], FLAG(0)), sn_searchsorted, sn_bucketize);
  FAMILY((x[0], x[1]), sn_isin);
  FAMILY((x[0], &outputs[1], &outputs[2]), sn_unique);
  FAMILY((x[0], x[1], INTEGER(0)), sn_bincount);
  FAMILY((x[0], x[1], x[2]), sn_histogram);
  FAMILY((x[0], AXIS(0), FLAG(1), &outputs[1]), sn_median);
  FAMILY((x[0], x[1], AXIS(0), (sn_quantile_method)INTEGER(1), FLAG(2)), sn_quantile);
  FAMILY((x[0], INTEGER(0), FLAG(1), NULL), sn_multinomial);
  return NULL;
}

static sn_tensor *call_vision(const op_case *row, sn_tensor *const *x, sn_tensor **indices) {
  FAMILY((x[0], &(sn_resize_options){.sizes = LIST(0),
                                     .mode = (sn_resize_mode)INTEGER(0),
                                     .align_corners = FLAG(1),
                                     .antialias = FLAG(2),
                                     .factors = {NUMBER(3), NUMBER(4)}}),
         sn_resize);
  FAMILY((x[0], LIST(0),
          &(sn_pool_options){.stride = LIST(1), .padding = LIST(2), .dilation = LIST(3), .ceil_mode = FLAG(0)},
          indices),
         sn_max_pool_with_indices);
  FAMILY((x[0], LIST(0), indices), sn_adaptive_max_pool_with_indices);
  FAMILY((x[0], x[1], LIST(0)), sn_max_unpool);
  FAMILY((x[0], x[1],
          &(sn_grid_sample_options){
              .mode = (sn_sample_mode)INTEGER(0), .outside = (sn_outside)INTEGER(1), .align_corners = FLAG(2)}),
         sn_grid_sample);
  FAMILY((x[0], LIST(0), FLAG(0)), sn_affine_grid);
  FAMILY((x[0], LIST(0), &(sn_patch_options){.stride = LIST(1), .padding = LIST(2), .dilation = LIST(3)}), sn_im2col);
  FAMILY((x[0], LIST(0), LIST(1), &(sn_patch_options){.stride = LIST(2), .padding = LIST(3), .dilation = LIST(4)}),
         sn_col2im);
  FAMILY((x[0], INTEGER(0)), sn_pixel_shuffle, sn_pixel_unshuffle);
  FAMILY((x[0], NUMBER(0), NULL), sn_channel_dropout);
  FAMILY((x[0], x[1], NUMBER(0)), sn_nms);
  FAMILY((x[0], x[1], x[2], NUMBER(0)), sn_batched_nms);
  FAMILY((x[0], x[1], LIST(0), &(sn_roi_align_options){.scale = NUMBER(0), .samples = INTEGER(1), .aligned = FLAG(2)}),
         sn_roi_align);
  return NULL;
}

static sn_tensor *call_training(const op_case *row, sn_tensor *const *x) {
  FAMILY((x[0], x[1], x[2], x[3],
          &(sn_ctc_options){.blank = INTEGER(0), .reduction = (sn_reduction)INTEGER(1), .zero_infinity = FLAG(2)}),
         sn_ctc_loss);
  FAMILY((x[0], x[1], x[2],
          &(sn_embedding_bag_options){.sample_weights = x[3],
                                      .mode = (sn_bag_mode)INTEGER(0),
                                      .has_padding_index = FLAG(1),
                                      .padding_index = INTEGER(2)}),
         sn_embedding_bag);
  FAMILY((x[0], x[1], x[2], NUMBER(0)), sn_instance_norm);
  FAMILY((x[0], x[1], INTEGER(0)), sn_top_k_accuracy, sn_confusion_matrix);
  FAMILY((x[0], (sn_average)INTEGER(0)), sn_precision, sn_recall, sn_f1_score);
  FAMILY((x[0], x[1]), sn_auroc, sn_mixup);
  FAMILY((x[0], LIST(0), INTEGER(0), NULL), sn_random_crop);
  FAMILY((x[0], AXIS(0), NUMBER(1), NULL), sn_random_flip);
  FAMILY(
      (x[0], &(sn_color_jitter_options){.brightness = NUMBER(0), .contrast = NUMBER(1), .saturation = NUMBER(2)}, NULL),
      sn_color_jitter);
  return NULL;
}

static sn_tensor *call_layer(const op_case *row, sn_tensor *const *x) {
  FAMILY((x[0]), sn_relu, sn_gelu, sn_gelu_tanh, sn_silu, sn_mish, sn_softplus, sn_log_sigmoid, sn_hard_sigmoid,
         sn_hard_swish);
  FAMILY((x[0], NUMBER(0)), sn_leaky_relu, sn_elu);
  FAMILY((x[0], x[1]), sn_prelu);
  FAMILY((x[0], AXIS(0)), sn_glu);
  FAMILY((x[0], x[1], x[2]), sn_grouped_matmul);
  FAMILY((x[0], x[1], x[2], x[3]), sn_integer_matmul);
  FAMILY((x[0], x[1], x[2],
          &(sn_conv_options){.stride = LIST(0),
                             .padding = LIST(1),
                             .dilation = LIST(2),
                             .output_padding = LIST(3),
                             .groups = AXIS(0),
                             .same_padding = FLAG(1)}),
         sn_conv, sn_conv_transpose);
  FAMILY((x[0], x[1], x[2],
          &(sn_attention_options){.mask = x[3],
                                  .key_lengths = x[4],
                                  .sinks = x[5],
                                  .sequence_ids = x[6],
                                  .causal = FLAG(0),
                                  .scale = NUMBER(1),
                                  .window = INTEGER(2),
                                  .soft_cap = NUMBER(3)}),
         sn_attention);
  return NULL;
}

static sn_tensor *call_function(const op_case *row, sn_tensor *const *x) {
  FAMILY((x[0]), sn_lgamma, sn_digamma, sn_erfc, sn_erfinv, sn_relu6, sn_selu, sn_softsign, sn_tanh_shrink);
  FAMILY((x[0], x[1]), sn_logaddexp, sn_xlogy);
  FAMILY((x[0], AXIS(0)), sn_logcumsumexp, sn_softmin);
  FAMILY((x[0], NUMBER(0)), sn_celu, sn_hard_shrink, sn_soft_shrink);
  FAMILY((x[0], NUMBER(0), NUMBER(1)), sn_hard_tanh, sn_threshold);
  FAMILY((x[0], NUMBER(0), NUMBER(1), NUMBER(2)), sn_nan_to_num);
  FAMILY((x[0], NUMBER(0), NUMBER(1), NULL), sn_rrelu);
  FAMILY((x[0], x[1], NUMBER(0)), sn_cdist);
  FAMILY((x[0], NULL), sn_standard_gamma, sn_poisson);
  FAMILY((x[0], x[1], NULL), sn_beta);
  FAMILY((test_device(), LIST(0), NUMBER(0), NUMBER(1), NUMBER(2), NUMBER(3), row->dtype, NULL), sn_truncated_normal);
  return NULL;
}

/* Cholesky and eigh read one triangle and have a symmetric gradient. Finite differences see that only if the matrix
 * stays symmetric, which a case asks for with its second flag. */
static sn_tensor *symmetric_if_asked(const op_case *row, sn_tensor *a) {
  return FLAG(1) && a && row->check != CHECK_ERROR ? sn_add(a, sn_transpose(a, -2, -1)) : a;
}

/* Each vector along `axis` times its first element, since its sign is the library's choice. */
static void drop_signs(sn_tensor **vectors, int axis) {
  *vectors = sn_mul(*vectors, sn_slice(*vectors, axis, 0, 1, 1));
}

static sn_tensor *call_linear_algebra(const op_case *row, sn_tensor *const *x, sn_tensor **outputs) {
  sn_tensor **second = row->outputs.count > 1 ? &outputs[1] : NULL, **third = second ? &outputs[2] : NULL;
  FAMILY((x[0]), sn_inverse, sn_det);
  FAMILY((x[0], x[1]), sn_solve);
  FAMILY((x[0], x[1], FLAG(0), FLAG(1)), sn_solve_triangular);
  FAMILY((x[0], second), sn_slogdet);
  FAMILY((x[0], second, third), sn_lu);
  FAMILY((symmetric_if_asked(row, x[0]), FLAG(0)), sn_cholesky);
  FAMILY((x[0], FLAG(0), second), sn_qr);
  FAMILY((x[0], x[1], NUMBER(0)), sn_lstsq);
  FAMILY((x[0], NUMBER(0)), sn_pinv);
  sn_tensor *values = NULL;
  if (strcmp(row->name, "eigh") == 0) values = sn_eigh(symmetric_if_asked(row, x[0]), FLAG(0), second);
  if (strcmp(row->name, "svd") == 0) values = sn_svd(x[0], FLAG(0), second, third);
  if (values && second) drop_signs(second, -2);
  if (values && row->outputs.count > 2) drop_signs(third, -1);
  return values;
}

static sn_tensor *call_signal(const op_case *row, sn_tensor *const *x) {
  sn_device *device = test_device();
  sn_stft_options frames = {INTEGER(1), x[1], (sn_stft_edges)INTEGER(2), FLAG(3), FLAG(4), {0}};
  FAMILY((x[0], x[1]), sn_complex, sn_polar);
  FAMILY((x[0]), sn_real, sn_imag, sn_conj, sn_angle, sn_view_as_real, sn_view_as_complex);
  FAMILY((x[0], INTEGER(0), AXIS(1), (sn_fft_norm)INTEGER(2)), sn_fft, sn_ifft, sn_rfft, sn_irfft);
  FAMILY((x[0], LIST(0), LIST(1), (sn_fft_norm)INTEGER(0)), sn_fftn, sn_ifftn, sn_rfftn, sn_irfftn);
  FAMILY((x[0], LIST(0)), sn_fftshift, sn_ifftshift);
  FAMILY((device, INTEGER(0), NUMBER(1), row->dtype), sn_fftfreq, sn_rfftfreq);
  FAMILY((device, INTEGER(0), FLAG(1), row->dtype), sn_hann_window, sn_hamming_window, sn_blackman_window,
         sn_bartlett_window);
  FAMILY((device, INTEGER(0), FLAG(1), NUMBER(2), row->dtype), sn_kaiser_window);
  FAMILY((x[0], INTEGER(0), &frames), sn_stft);
  FAMILY((x[0], INTEGER(0), INTEGER(5), &frames), sn_istft);
  FAMILY((device, LIST(0).at[0], LIST(0).at[1], NUMBER(0), row->dtype,
          &(sn_mel_options){NUMBER(1), NUMBER(2), FLAG(3), FLAG(4), {0}}),
         sn_mel_filters);
  FAMILY((x[0], INTEGER(0), INTEGER(1), &(sn_resample_options){INTEGER(2), NUMBER(3), {0}}), sn_resample);
  return NULL;
}

static sn_tensor *to_host_and_back(sn_tensor *x) {
  sn_device *host = sn_device_open("cpu");
  sn_tensor *result = sn_to_device(sn_to_device(x, host), test_device());
  sn_device_close(host);
  return result;
}

/* The element that sn_argpartition puts at `kth`, or NaN if one is on the wrong side of it or an index repeats. */
static sn_tensor *partition_pivot(sn_tensor *x, int axis, int64_t kth) {
  sn_tensor *order = sn_argpartition(x, axis, kth);
  sn_tensor *moved = sn_cast(sn_gather(sn_detach(x), axis, order), SN_F64);
  sn_tensor *pivot = sn_slice(moved, axis, kth, kth + 1, 1);
  sn_tensor *sorted = sn_sort(order, axis, false);
  sn_tensor *faults[] = {sn_greater(sn_slice(moved, axis, 0, kth, 1), pivot),
                         sn_less(sn_slice(moved, axis, kth, SN_END, 1), pivot),
                         sn_equal(sn_slice(sorted, axis, 0, -1, 1), sn_slice(sorted, axis, 1, SN_END, 1))};
  return sn_masked_fill(pivot, sn_any(sn_cat(faults, 3, axis), SN_DIMS(axis), true), NAN);
}

void case_call(const op_case *row, sn_tensor *const *x, sn_tensor **outputs) {
  if (strcmp(row->name, "split") == 0) {
    sn_split(x[0], AXIS(0), LIST(0).count ? LIST(0).at : NULL, (size_t)INTEGER(1), outputs);
    return;
  }
  if (strcmp(row->name, "meshgrid") == 0) {
    sn_meshgrid(x, row->inputs.count, outputs);
    return;
  }
  if (strcmp(row->name, "recurrence") == 0) {
    sn_recurrent_state end;
    outputs[0] = sn_recurrence((sn_cell)INTEGER(0), x[0], x[1],
                               &(sn_recurrence_options){.bias = x[2], .start = {x[3], x[4]}, .mask = x[5]}, &end);
    outputs[1] = end.hidden, outputs[2] = end.cell;
    return;
  }
  sn_tensor *result = call_creation(row, x);
  if (!result) result = call_elementwise(row, x);
  if (!result) result = call_reduction(row, x, &outputs[1]);
  if (!result) result = call_vision(row, x, &outputs[1]);
  if (!result) result = call_training(row, x);
  if (!result) result = call_shape(row, x);
  if (!result) result = call_signal(row, x);
  if (!result) result = call_index(row, x);
  if (!result) result = call_grouping(row, x, outputs);
  if (!result) result = call_layer(row, x);
  if (!result) result = call_function(row, x);
  if (!result) result = call_linear_algebra(row, x, outputs);
  if (strcmp(row->name, "to_device") == 0) result = to_host_and_back(x[0]);
  if (strcmp(row->name, "argpartition") == 0) result = partition_pivot(x[0], AXIS(0), INTEGER(1));
  if (!result) fail_test("no family in case_call.c has sn_%s", row->name);
  outputs[0] = result;
}
