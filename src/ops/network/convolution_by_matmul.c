/* Convolution as a matmul, for each group, of the weights and a matrix with a row for each window. */
#include "ops/network/convolution.h"

typedef struct {
  int64_t groups, batch;
  int64_t places; /* the windows of one sample */
  int64_t depth;  /* the input channels of a group times the taps */
  int64_t width;  /* the output channels of a group */
} matrix_sizes;

static matrix_sizes matrix_sizes_of(const convolution *conv) {
  sn_dims places = windows_output_shape(&conv->all, 1, 1);
  return (matrix_sizes){conv->groups, conv->batch, shape_elements(&places),
                        conv->in_channels / conv->groups * windows_taps(&conv->all), conv->out_channels / conv->groups};
}

static sn_tensor *rearranged(sn_tensor *x, sn_dims split, sn_dims order, sn_dims shape) {
  return as_shape(sn_permute(as_shape(x, split), order), shape);
}

/* [groups, batch * places, depth] */
static sn_tensor *window_rows(const convolution *conv, matrix_sizes n, sn_tensor *x) {
  sn_dims split = SN_DIMS(n.batch, n.groups, conv->in_channels / n.groups, n.places, windows_taps(&conv->all));
  return rearranged(windows_read(&conv->all, x, 0), split, SN_DIMS(1, 0, 3, 2, 4),
                    SN_DIMS(n.groups, n.batch * n.places, n.depth));
}

/* The transpose of window_rows: each element is the sum of the taps that read it. */
static sn_tensor *summed_taps(const convolution *conv, matrix_sizes n, sn_tensor *rows) {
  if (tensor_failed(rows)) return rows;
  int64_t taps = windows_taps(&conv->all);
  sn_dims split = SN_DIMS(n.groups, n.batch, n.places, conv->in_channels / n.groups, taps);
  sn_tensor *planes =
      rearranged(rows, split, SN_DIMS(1, 0, 3, 2, 4), SN_DIMS(n.batch, conv->in_channels, n.places * taps));
  window_sources sources = windows_sources(&conv->all, sn_device_of(rows));
  sn_tensor *index = only_where(sources.holds, sn_add(times(sources.window, (double)taps), sources.tap));
  sn_tensor *terms = only_where(sources.holds, look_up_in_planes(planes, index));
  return as_shape(sum_over(terms, windows_inner_axes(&conv->all)), convolution_shape(conv, CONV_X));
}

/* [groups, batch * places, width] */
static sn_tensor *output_rows(matrix_sizes n, sn_tensor *y) {
  return rearranged(y, SN_DIMS(n.batch, n.groups, n.width, n.places), SN_DIMS(1, 0, 3, 2),
                    SN_DIMS(n.groups, n.batch * n.places, n.width));
}

sn_tensor *convolve_by_matmul(const convolution *conv, sn_tensor *const *operands) {
  matrix_sizes n = matrix_sizes_of(conv);
  sn_dims shape = convolution_shape(conv, conv->result);
  if (conv->result == CONV_WEIGHT) {
    sn_tensor *columns = sn_transpose(output_rows(n, operands[CONV_Y]), 1, 2);
    return as_shape(record_matmul(columns, window_rows(conv, n, operands[CONV_X]), NULL), shape);
  }
  sn_tensor *weights = as_shape(operands[CONV_WEIGHT], SN_DIMS(n.groups, n.width, n.depth));
  if (conv->result == CONV_X)
    return summed_taps(conv, n, record_matmul(output_rows(n, operands[CONV_Y]), weights, NULL));
  sn_tensor *rows = record_matmul(window_rows(conv, n, operands[CONV_X]), sn_transpose(weights, 1, 2), NULL);
  return rearranged(rows, SN_DIMS(n.groups, n.batch, n.places, n.width), SN_DIMS(1, 0, 3, 2), shape);
}
