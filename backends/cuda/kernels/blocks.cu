/* Reading runs from blocks, by a row of base/weight_format.h. It follows codes.cu, whose runs then have a byte for each
 * code, and scales and biases in f32.
 *
 * BLOCK_VALUES, BLOCK_BYTES, SCALE_AT, BIAS_AT    as in that row
 * CODES_LOW, CODES_HIGH, FACTORS_LOW, FACTORS_HIGH  its fields, each as three numbers
 * FACTORS_ZERO, HAS_FACTORS, IN_SIXES             how the factors are stored */
enum { RUNS_IN_BLOCK = BLOCK_VALUES / RUN, GROUPS_IN_BLOCK = BLOCK_VALUES / GROUP, EVERY_BYTE = 0x01010101 };

/* Of what lies at a multiple of 16 bytes after byte AT of any block. */
template <int AT>
constexpr int alignment_at = ALIGNED ? (BLOCK_BYTES | AT | 16) & -(BLOCK_BYTES | AT | 16) : 1;

/* Words that are not aligned are cut from the aligned ones that hold them. */
template <int COUNT, int ALIGNMENT>
INLINE pack<u32, COUNT> load_words(const u8 *at) {
  pack<u32, COUNT> words;
  if (ALIGNMENT >= 4) {
    const auto whole = *(const packs<u32, COUNT, ALIGNMENT >= 16 && COUNT >= 4 ? 4 : 1> *)at;
    EACH(i, COUNT) words.at[i] = whole[i];
    return words;
  }
  const u32 skew = (u32)(u64)at % 4;
  u32 around[COUNT + 1];
  EACH(i, COUNT + 1) around[i] = ((const u32 *)(at - skew))[i < COUNT || skew ? i : i - 1];
  EACH(i, COUNT) words.at[i] = __byte_perm(around[i], around[i + 1], 0x3210 + 0x1111 * skew);
  return words;
}

template <int AT>
INLINE f32 half_at(const u8 *block) {
  return to_f32(f16{alignment_at<AT> >= 2 ? *(const u16 *)(block + AT) : (u16)(block[AT] | block[AT + 1] << 8)});
}

template <int AT, int WIDTH, int SPAN>
struct bit_field {
  enum { BITS_EACH = WIDTH, IN_BYTE = WIDTH ? 8 / WIDTH : 1, APART = SPAN ? SPAN : 1, MASK = (1 << WIDTH) - 1 };

  static INLINE u32 byte_of(u32 index) { return AT + index / APART / IN_BYTE * APART + index % APART; }
  static INLINE u32 shift_of(u32 index) { return index / APART % IN_BYTE * WIDTH; }
  static INLINE int number(const u8 *block, u32 index) {
    return WIDTH ? block[byte_of(index)] >> shift_of(index) & MASK : 0;
  }

  /* Puts its bits of a run's codes `up` in their bytes. */
  static INLINE void add_to(u32 (&codes)[8], const u8 *block, u32 run, int up) {
    enum { WORDS = SPAN >= RUN ? 8 : SPAN >= 4 ? SPAN / 4 : 1 };
    if (!WIDTH) return;
    const auto words = load_words<WORDS, alignment_at<AT>>(block + byte_of(run * RUN));
    EACH(i, 8) {
      u32 bits = SPAN == 1 ? (words.at[0] >> 4 * i & 15) * 0x204081
                           : words.at[i % WORDS] >> shift_of(run * RUN + i / WORDS * SPAN);
      codes[i] |= (WIDTH == 8 ? bits ^ 0x80808080 : bits & (u32)MASK * EVERY_BYTE) << up;
    }
  }

  /* The factor of a scale, or of a bias, if the field is in sixes. */
  static INLINE int six(const u8 *block, u32 group, int is_bias) {
    const u32 first = load_words<1, alignment_at<AT>>(block + AT + 4 * is_bias).at[0] >> group % 4 * 8;
    const u32 last = load_words<1, alignment_at<AT>>(block + AT + 8).at[0] >> group % 4 * 8;
    return group < 4 ? first & 63 : (last >> 4 * is_bias & 15) | (first >> 2 & 48);
  }
};

INLINE f32 factor_of(const u8 *block, u32 group, int is_bias) {
  typedef bit_field<FACTORS_LOW> low;
  if (!HAS_FACTORS) return 1;
  const u32 index = group + is_bias * GROUPS_IN_BLOCK;
  int factor = IN_SIXES ? low::six(block, group, is_bias)
                        : low::number(block, index) | bit_field<FACTORS_HIGH>::number(block, index) << low::BITS_EACH;
  factor = low::BITS_EACH == 8 ? (i8)factor : factor - FACTORS_ZERO;
  return (f32)(is_bias ? -factor : factor);
}

INLINE const u8 *block_of(const void *blocks, u64 run) {
  return (const u8 *)blocks + run / RUNS_IN_BLOCK * BLOCK_BYTES;
}

INLINE weight_run load_run(const void *blocks, const SCALE *, const SCALE *, u64 run) {
  const u8 *block = block_of(blocks, run);
  const u32 within = (u32)run % RUNS_IN_BLOCK;
  u32 codes[8] = {};
  bit_field<CODES_LOW>::add_to(codes, block, within, 0);
  bit_field<CODES_HIGH>::add_to(codes, block, within, bit_field<CODES_LOW>::BITS_EACH);
  weight_run result;
  result.words =
      bit_cast<run_words>(pack<u32, 8>{codes[0], codes[1], codes[2], codes[3], codes[4], codes[5], codes[6], codes[7]});
  EACH(g, GROUPS_IN_RUN) {
    result.scales[g] = half_at<SCALE_AT>(block) * factor_of(block, within * GROUPS_IN_RUN + g, 0);
    result.biases[g] = BIAS_AT ? half_at<BIAS_AT>(block) * factor_of(block, within * GROUPS_IN_RUN + g, 1) : 0;
  }
  return result;
}

INLINE void prefetch_run(const void *blocks, const SCALE *, u64 run) {
  prefetch(block_of(blocks, run) + run % RUNS_IN_BLOCK * (BLOCK_BYTES / RUNS_IN_BLOCK));
}
