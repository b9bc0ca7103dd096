#include <sinter/sinter.h>

/* Draws once for each place on the first `axes` axes. */
static sn_tensor *drop(const char *name, sn_tensor *x, int axes, double probability, sn_generator *generator) {
  if (!x) return sn_error(SN_ERROR_ARGUMENT, "%s: x is NULL", name);
  if (sn_check(x) != SN_OK) return sn_share(x);
  if (!sn_dtype_is_float(sn_dtype_of(x)))
    return sn_error(SN_ERROR_DTYPE, "%s: x is %s, expected floating point", name, sn_dtype_name(sn_dtype_of(x)));
  if (!(probability >= 0 && probability <= 1))
    return sn_error(SN_ERROR_ARGUMENT, "%s: probability is %g, expected 0 to 1", name, probability);
  sn_dims draws = sn_shape(x);
  if (draws.count < axes)
    return sn_error(SN_ERROR_SHAPE, "%s: x has rank %d, expected [batch, channels, ...]", name, draws.count);
  if (probability == 0) return sn_cast(x, sn_dtype_of(x));
  for (int i = axes; i < draws.count; i++) draws.at[i] = 1;
  sn_scope *scope = sn_scope_begin();
  sn_tensor *kept = sn_bernoulli(sn_device_of(x), draws, 1 - probability, SN_BOOL, generator);
  return sn_scope_return(scope, sn_mul_scalar(sn_mul(x, kept), probability < 1 ? 1 / (1 - probability) : 0));
}

sn_tensor *sn_dropout(sn_tensor *x, double probability, sn_generator *generator) {
  return drop("dropout", x, sn_rank(x), probability, generator);
}

sn_tensor *sn_channel_dropout(sn_tensor *x, double probability, sn_generator *generator) {
  return drop("channel_dropout", x, 2, probability, generator);
}
