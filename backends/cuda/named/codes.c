#include "cuda/named/codes.h"

extern const char blocks_cu[], codes_cu[];

static void write_field(script *source, const char *name, bit_field field) {
  SCRIPT(source, "#define %s %d, %d, %d\n", name, field.at, field.bits, field.span);
}

void write_codes(script *source, const quantized_problem *problem, bool aligned) {
  const weight_format *format = weight_format_of(problem->options.bits);
  bool blocks = is_block_format(format->number);
  SCRIPT(source,
         "#define BITS %d\n#define ZERO %d\n#define GROUP %d\n#define SCALE %s\n#define HAS_BIASES %d\n"
         "#define BLOCKS %d\n#define ALIGNED %d\n%s",
         loaded_bits(format->number), unsigned_zero(format->codes),
         blocks ? format->group_size : (int)problem->options.group_size, dtype_name(problem->scale_dtype),
         !blocks || format->bias_at, blocks, aligned, codes_cu);
  if (!blocks) return;
  write_field(source, "CODES_LOW", format->codes.low);
  write_field(source, "CODES_HIGH", format->codes.high);
  write_field(source, "FACTORS_LOW", format->factors.low);
  write_field(source, "FACTORS_HIGH", format->factors.high);
  SCRIPT(source,
         "#define BLOCK_VALUES %d\n#define BLOCK_BYTES %d\n#define SCALE_AT %d\n#define BIAS_AT %d\n"
         "#define FACTORS_ZERO %d\n#define HAS_FACTORS %d\n#define IN_SIXES %d\n%s",
         format->values, format->bytes, format->scale_at, format->bias_at, format->factors.zero,
         format->layout != FACTORS_NONE, format->layout == FACTORS_SIXES, blocks_cu);
}
