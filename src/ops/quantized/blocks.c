/* Decoding a block format with ordinary ops, by its row of base/weight_format.h. `blocks` is u8 [count, bytes]. */
#include "ops/quantized/quantized.h"

static sn_tensor *bits_of(sn_tensor *x, int first, int count) {
  return apply_constant(OP_AND, apply_constant(OP_SHIFT_RIGHT, x, first), (1 << count) - 1);
}

static sn_tensor *with_top(sn_tensor *low, int low_bits, sn_tensor *high) {
  return apply_binary(OP_OR, low, apply_constant(OP_SHIFT_LEFT, high, low_bits));
}

static sn_tensor *bytes_at(sn_tensor *blocks, int at, int count) {
  return record_cast(OP_CAST, record_slice(blocks, 1, at, 1, count), SN_I32);
}

/* The first `count` of each block, as i32 [blocks, count]. */
static sn_tensor *field_of(sn_tensor *blocks, bit_field field, int count) {
  int in_byte = 8 / field.bits;
  sn_dims shape = SN_DIMS(sn_size(blocks, 0), count / in_byte / field.span, in_byte, field.span);
  sn_tensor *bytes = record_view(blocks, shape, SN_DIMS(sn_size(blocks, 1), field.span, 0, 1), field.at);
  sn_tensor *shifts = apply_constant(OP_MUL, positions_along(sn_device_of(blocks), 4, 2, in_byte), field.bits);
  sn_tensor *shifted = apply_binary(OP_SHIFT_RIGHT, record_cast(OP_CAST, bytes, SN_I32), shifts);
  return record_reshape(bits_of(shifted, 0, field.bits), SN_DIMS(shape.at[0], count));
}

static sn_tensor *integers_of(sn_tensor *blocks, const packed_integers *how, int count) {
  sn_tensor *x = field_of(blocks, how->low, count);
  if (how->high.bits) x = with_top(x, how->low.bits, field_of(blocks, how->high, count));
  return how->low.bits == 8 ? apply_constant(OP_SUB, apply_constant(OP_XOR, x, 128), 128)
                            : apply_constant(OP_SUB, x, how->zero);
}

static sn_tensor *half_at(sn_tensor *blocks, int at) {
  sn_tensor *bits = record_cast(OP_CAST, with_top(bytes_at(blocks, at, 1), 8, bytes_at(blocks, at + 1, 1)), SN_U16);
  return record_cast(OP_CAST, record_cast(OP_BITCAST, bits, SN_F16), SN_F32);
}

/* The f32 scales of each block's groups, or their biases, in [blocks, groups, 1]. */
static sn_tensor *of_groups(sn_tensor *blocks, const weight_format *format, bool biases) {
  int groups = format->values / format->group_size;
  sn_tensor *result = half_at(blocks, biases ? format->bias_at : format->scale_at), *factors = NULL;
  if (format->layout == FACTORS_FIELDS) {
    factors = integers_of(blocks, &format->factors, format->bias_at ? 2 * groups : groups);
    factors = record_slice(factors, 1, biases ? groups : 0, 1, groups);
  } else if (format->layout == FACTORS_SIXES) {
    int at = format->factors.low.at;
    sn_tensor *first = bytes_at(blocks, at + 4 * biases, 4), *last = bytes_at(blocks, at + 8, 4);
    sn_tensor *halves[] = {bits_of(first, 0, 6), with_top(bits_of(last, 4 * biases, 4), 4, bits_of(first, 6, 2))};
    factors = record_concat(halves, 2, 1);
  }
  if (factors)
    result = apply_binary(OP_MUL, biases ? apply_unary(OP_NEG, result) : result, record_cast(OP_CAST, factors, SN_F32));
  return record_reshape(result, SN_DIMS(sn_size(blocks, 0), groups, 1));
}

sn_tensor *decoded_blocks(sn_tensor *blocks, const weight_format *format) {
  int64_t count = sn_element_count(blocks) / format->bytes;
  blocks = record_reshape(blocks, SN_DIMS(count, format->bytes));
  if (tensor_failed(blocks)) return blocks;
  sn_tensor *codes = record_cast(OP_CAST, integers_of(blocks, &format->codes, format->values), SN_F32);
  codes = record_reshape(codes, SN_DIMS(count, format->values / format->group_size, format->group_size));
  sn_tensor *values = apply_binary(OP_MUL, codes, of_groups(blocks, format, false));
  return format->bias_at ? apply_binary(OP_ADD, values, of_groups(blocks, format, true)) : values;
}
