#include "support/blocks.h"

#include "base/dtype.h"
#include "base/shape.h"
#include "base/weight_format.h"

#include <stdlib.h>
#include <string.h>

static uint32_t next_word(uint64_t *state) { return (uint32_t)((*state = *state * 0xd1342543de82ef95U + 1) >> 32); }

static void put_half(uint8_t *to, double size, uint64_t *state) {
  uint16_t bits = f32_to_f16((float)(size * (int32_t)next_word(state) * 0x1p-31));
  memcpy(to, &bits, sizeof bits);
}

sn_quantized random_blocks(sn_device *device, int format, sn_dims shape, double size, uint64_t seed) {
  const weight_format *row = weight_format_of(format);
  int factor_bits = row->layout == FACTORS_SIXES ? 6 : row->factors.low.bits + row->factors.high.bits;
  shape.at[shape.count - 1] /= row->values;
  shape.at[shape.count++] = row->bytes;
  int64_t count = shape_elements(&shape);
  uint8_t *bytes = malloc((size_t)count);
  assert_non_null(bytes);
  for (int64_t i = 0; i < count; i++) bytes[i] = (uint8_t)next_word(&seed);
  for (uint8_t *block = bytes; block < bytes + count; block += row->bytes) {
    put_half(block + row->scale_at, size / (1 << (row->codes.low.bits + row->codes.high.bits + factor_bits)), &seed);
    if (row->bias_at) put_half(block + row->bias_at, size / (2 << factor_bits), &seed);
  }
  sn_quantized weight = {.codes = sn_from_data(device, bytes, shape, SN_U8), .bits = format};
  free(bytes);
  return weight;
}
