#include "base/weight_format.h"

const weight_format *weight_format_of(int64_t number) {
#define BLOCKS(name, ...) &format_##name,
#define AFFINE(bits) &format_##bits,
  static const weight_format *const formats[] = {AFFINE_FORMATS(AFFINE) BLOCK_FORMATS(BLOCKS) NULL};
  const weight_format *const *format = formats;
  while (*format && (*format)->number != number) format++;
  return *format;
}
