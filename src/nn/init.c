/* Initializers. */
#include "nn/module.h"

#include <math.h>
#include <stdlib.h>

static sn_status check_target(const char *call, sn_tensor *variable, int least_rank) {
  if (!variable) return sn_fail(SN_ERROR_ARGUMENT, "%s: the variable is NULL", call);
  if (sn_check(variable) != SN_OK) return sn_last_status();
  if (!sn_is_variable(variable)) return sn_fail(SN_ERROR_ARGUMENT, "%s: the tensor is not a variable", call);
  if (sn_rank(variable) < least_rank)
    return sn_fail(SN_ERROR_SHAPE, "%s: a weight has at least 2 axes, not %s", call,
                   nn_dims_words(sn_shape(variable)).text);
  return SN_OK;
}

typedef sn_tensor *distribution(sn_device *device, sn_dims shape, double a, double b, sn_dtype dtype,
                                sn_generator *generator);

static sn_status draw(const char *call, sn_tensor *variable, distribution *from, double a, double b,
                      sn_generator *generator) {
  sn_status status = check_target(call, variable, 0);
  if (status != SN_OK) return status;
  sn_scope *scope = nn_plain_scope();
  status =
      sn_assign(variable, from(sn_device_of(variable), sn_shape(variable), a, b, sn_dtype_of(variable), generator));
  sn_scope_end(scope);
  return status;
}

static sn_tensor *constant(sn_device *device, sn_dims shape, double value, double unused, sn_dtype dtype,
                           sn_generator *generator) {
  (void)unused;
  (void)generator;
  return sn_full(device, shape, value, dtype);
}

sn_status sn_init_constant(sn_tensor *variable, double value) {
  return draw("init_constant", variable, constant, value, 0, NULL);
}

sn_status sn_init_uniform(sn_tensor *variable, double low, double high, sn_generator *generator) {
  return draw("init_uniform", variable, sn_uniform, low, high, generator);
}

sn_status sn_init_normal(sn_tensor *variable, double mean, double deviation, sn_generator *generator) {
  return draw("init_normal", variable, sn_normal, mean, deviation, generator);
}

/* Draws with the deviation gain / sqrt(fan), where the fan takes `in_share` of the fan-in and the rest of the fan-out.
 */
static sn_status draw_by_fan(const char *call, sn_tensor *weight, bool uniform, double gain, double in_share,
                             sn_generator *generator) {
  sn_status status = check_target(call, weight, 2);
  if (status != SN_OK || sn_element_count(weight) == 0) return status;
  if (!(gain > 0)) return sn_fail(SN_ERROR_ARGUMENT, "%s: the gain must be positive, not %g", call, gain);
  if (in_share < 0) return sn_fail(SN_ERROR_ARGUMENT, "%s: the fan must be SN_FAN_IN or SN_FAN_OUT", call);
  double count = (double)sn_element_count(weight);
  double fan = in_share * count / (double)sn_size(weight, 0) + (1 - in_share) * count / (double)sn_size(weight, 1);
  double deviation = gain / sqrt(fan), bound = sqrt(3) * deviation;
  return uniform ? draw(call, weight, sn_uniform, -bound, bound, generator)
                 : draw(call, weight, sn_normal, 0, deviation, generator);
}

static double share_of(sn_fan fan) { return fan == SN_FAN_IN ? 1 : fan == SN_FAN_OUT ? 0 : -1; }

sn_status sn_init_kaiming_uniform(sn_tensor *weight, double gain, sn_fan fan, sn_generator *generator) {
  return draw_by_fan("init_kaiming_uniform", weight, true, gain, share_of(fan), generator);
}

sn_status sn_init_kaiming_normal(sn_tensor *weight, double gain, sn_fan fan, sn_generator *generator) {
  return draw_by_fan("init_kaiming_normal", weight, false, gain, share_of(fan), generator);
}

sn_status sn_init_xavier_uniform(sn_tensor *weight, double gain, sn_generator *generator) {
  return draw_by_fan("init_xavier_uniform", weight, true, gain, 0.5, generator);
}

sn_status sn_init_xavier_normal(sn_tensor *weight, double gain, sn_generator *generator) {
  return draw_by_fan("init_xavier_normal", weight, false, gain, 0.5, generator);
}

/* Four sums, so that the additions do not wait for each other. */
static double dot(const double *a, const double *b, int64_t length) {
  double sums[4] = {0};
  int64_t i = 0;
  for (; i + 4 <= length; i += 4)
    for (int lane = 0; lane < 4; lane++) sums[lane] += a[i + lane] * b[i + lane];
  for (; i < length; i++) sums[0] += a[i] * b[i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Modified Gram-Schmidt: QR with a positive diagonal, which makes the rows of a normal matrix uniform among orthonormal
 * sets. In f64 its error, the condition number times 1e-16, is far below what f32 can hold. */
static void orthonormalize_rows(double *rows, int64_t count, int64_t length) {
  for (double *row = rows; row < rows + count * length; row += length) {
    for (const double *earlier = rows; earlier < row; earlier += length) {
      double overlap = dot(row, earlier, length);
      for (int64_t i = 0; i < length; i++) row[i] -= overlap * earlier[i];
    }
    double norm = sqrt(dot(row, row, length));
    for (int64_t i = 0; i < length; i++) row[i] /= norm;
  }
}

/* A matrix on the host, with no more rows than columns. */
static sn_tensor *orthonormal_matrix(sn_device *host, int64_t count, int64_t length, sn_generator *generator) {
  size_t size = (size_t)(count * length);
  double *rows = nn_allocate(size, sizeof *rows);
  sn_tensor *matrix = NULL;
  if (rows && sn_read(sn_normal(host, SN_DIMS(count, length), 0, 1, SN_F64, generator), rows, size, SN_F64) == SN_OK) {
    orthonormalize_rows(rows, count, length);
    matrix = sn_from_data(host, rows, SN_DIMS(count, length), SN_F64);
  }
  free(rows);
  return matrix ? matrix : sn_last_error_tensor();
}

sn_status sn_init_orthogonal(sn_tensor *weight, double gain, sn_generator *generator) {
  sn_status status = check_target("init_orthogonal", weight, 2);
  if (status != SN_OK || sn_element_count(weight) == 0) return status;
  sn_device *host = sn_device_open("cpu");
  if (!host) return sn_last_status();
  sn_scope *scope = nn_plain_scope();
  int64_t rows = sn_size(weight, 0), columns = sn_element_count(weight) / rows;
  sn_tensor *matrix = rows <= columns ? orthonormal_matrix(host, rows, columns, generator)
                                      : sn_transpose(orthonormal_matrix(host, columns, rows, generator), 0, 1);
  matrix = sn_cast(sn_reshape(sn_mul_scalar(matrix, gain), sn_shape(weight)), sn_dtype_of(weight));
  status = sn_assign(weight, sn_to_device(matrix, sn_device_of(weight)));
  sn_scope_end(scope);
  sn_device_close(host);
  return status;
}
