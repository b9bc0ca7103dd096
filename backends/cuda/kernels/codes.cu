/* Reading quantized weights. A run is 32 codes, which are BITS words. A value is scale * (code - ZERO) + bias.
 *
 * GROUP, SCALE  how many codes share a scale, and its type
 * HAS_BIASES    whether any bias is not 0
 * BLOCKS        whether the format is one of blocks, which blocks.cu then loads
 * ALIGNED       whether the first run starts at a multiple of 16 bytes */
enum { RUN = 32, GROUPS_IN_RUN = GROUP < RUN ? 2 : 1 };

template <class Item, int COUNT, int AT_ONCE>
struct packs {
  pack<Item, AT_ONCE> at[COUNT / AT_ONCE];
  INLINE Item operator[](int i) const { return at[i / AT_ONCE].at[i % AT_ONCE]; }
};

typedef packs<u32, BITS, !ALIGNED ? 1 : BITS % 4 == 0 ? 4 : BITS % 2 == 0 ? 2 : 1> run_words;

struct weight_run {
  run_words words;
  SCALE scales[GROUPS_IN_RUN], biases[GROUPS_IN_RUN];
};

#if !BLOCKS
/* Runs are counted through the whole stack of matrices. */
INLINE weight_run load_run(const void *codes, const SCALE *scales, const SCALE *biases, u64 run) {
  return {((const run_words *)codes)[run], {scales[run / (GROUP / RUN)]}, {biases[run / (GROUP / RUN)]}};
}

INLINE void prefetch_run(const void *codes, const SCALE *table, u64 run) {
  prefetch((const run_words *)codes + run);
  prefetch(table + run / (GROUP / RUN));
}
#endif

/* Group g's part of a product, from its sums of code * x and of x. */
INLINE f32 scaled(const weight_run &run, int g, f32 dot, f32 total) {
  return HAS_BIASES ? fmaf(to_f32(run.scales[g]), dot, to_f32(run.biases[g]) * total) : to_f32(run.scales[g]) * dot;
}

/* (word & mask) | others, which the compiler would do in two steps. */
INLINE u32 masked_into(u32 word, u32 mask, u32 others) {
#ifdef __CUDA_ARCH__
  asm("lop3.b32 %0, %0, %1, %2, 0xea;" : "+r"(word) : "r"(mask), "r"(others));
  return word;
#else
  return (word & mask) | others;
#endif
}

/* Converting an integer is slow. The code stays where it is, under the exponent that makes its lowest bit worth 1. */
INLINE f32 code_of(const run_words &words, int e) {
  int shift = e * BITS % 32;
  u32 word = words[e * BITS / 32];
  if (shift + BITS > 23) {
    word = word >> 16 | (shift + BITS > 32 ? words[e * BITS / 32 + 1] << 16 : 0);
    shift -= 16;
  }
  u32 power = (u32)(150 - shift) << 23;
  return bit_cast<f32>(masked_into(word, ((1U << BITS) - 1) << shift, power)) - (bit_cast<f32>(power) + ZERO);
}
