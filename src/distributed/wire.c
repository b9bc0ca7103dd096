/* Transports sum only numbers of 32 and 64 bits, and compare only signed integers: neither MPI nor NCCL says what its
 * maximum makes of NaN. */
#include "distributed/group.h"

static bool combines(const collective *what) { return what->kind == ALL_REDUCE || what->kind == REDUCE_SCATTER; }

static sn_dtype widened(sn_dtype dtype) {
  return sn_dtype_size(dtype) >= 4 ? dtype : sn_dtype_is_float(dtype) ? SN_F32 : SN_I32;
}

static sn_dtype signed_like(sn_dtype dtype) { return sn_dtype_size(dtype) == 8 ? SN_I64 : SN_I32; }

static sn_tensor *extreme(sn_tensor *bits, bool highest) {
  bool wide = sn_dtype_of(bits) == SN_I64;
  sn_tensor *lowest = sn_full(sn_device_of(bits), SN_SCALAR, wide ? -0x1p63 : -0x1p31, sn_dtype_of(bits));
  return highest ? sn_bitwise_not(lowest) : lowest;
}

/* Between the bits of a `dtype` and signed integers in the same order, either way. Negative floats run backwards. */
static sn_tensor *reordered(sn_tensor *bits, sn_dtype dtype) {
  if (dtype == SN_U32 || dtype == SN_U64) return sn_bitwise_xor(bits, extreme(bits, false));
  if (!sn_dtype_is_float(dtype)) return bits;
  return sn_where(sn_less_scalar(bits, 0), sn_bitwise_xor(bits, extreme(bits, true)), bits);
}

sn_tensor *to_wire(const collective *what, sn_tensor *x) {
  if (!combines(what)) return x;
  sn_dtype dtype = widened(sn_dtype_of(x));
  bool is_float = sn_dtype_is_float(dtype);
  x = sn_cast(x, dtype);
  if (what->how != SN_COMBINE_MAX) return is_float ? x : sn_bitcast(x, signed_like(dtype));
  sn_tensor *key = reordered(sn_bitcast(x, signed_like(dtype)), dtype);
  return is_float ? sn_where(sn_isnan(x), extreme(key, true), key) : key; /* whose bits are a NaN's too */
}

sn_tensor *from_wire(const collective *what, sn_tensor *x, sn_dtype dtype, int ranks) {
  if (!combines(what)) return x;
  if (what->how == SN_COMBINE_MAX) x = reordered(x, widened(dtype));
  if (what->how == SN_COMBINE_MEAN) x = sn_div_scalar(x, ranks);
  return sn_cast(sn_bitcast(x, widened(dtype)), dtype);
}
