#include <sinter/sinter.h>

sn_tensor *sn_dropout(sn_tensor *x, double probability, sn_generator *generator) {
  if (!x) return sn_error(SN_ERROR_ARGUMENT, "dropout: x is NULL");
  if (sn_check(x) != SN_OK) return sn_share(x);
  if (!sn_dtype_is_float(sn_dtype_of(x)))
    return sn_error(SN_ERROR_DTYPE, "dropout: x is %s, expected floating point", sn_dtype_name(sn_dtype_of(x)));
  if (!(probability >= 0 && probability <= 1))
    return sn_error(SN_ERROR_ARGUMENT, "dropout: probability is %g, expected 0 to 1", probability);
  if (probability == 0) return sn_cast(x, sn_dtype_of(x));
  sn_scope *scope = sn_scope_begin();
  sn_tensor *kept = sn_bernoulli(sn_device_of(x), sn_shape(x), 1 - probability, SN_BOOL, generator);
  return sn_scope_return(scope, sn_mul_scalar(sn_mul(x, kept), probability < 1 ? 1 / (1 - probability) : 0));
}
