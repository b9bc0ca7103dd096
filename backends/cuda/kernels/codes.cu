/* Reading quantized weights. A run is 32 codes, which are BITS words of one group. ALIGNED says whether the first run
 * starts at a multiple of 16 bytes. */
enum { RUN = 32 };

template <class Item, int COUNT, int AT_ONCE>
struct packs {
  pack<Item, AT_ONCE> at[COUNT / AT_ONCE];
  INLINE Item operator[](int i) const { return at[i / AT_ONCE].at[i % AT_ONCE]; }
};

typedef packs<u32, BITS, !ALIGNED ? 1 : BITS % 4 == 0 ? 4 : BITS % 2 == 0 ? 2 : 1> run_words;

struct weight_run {
  run_words words;
  SCALE scale, bias;
};

/* Runs are counted through the whole stack of matrices. */
INLINE weight_run load_run(const void *codes, const SCALE *scales, const SCALE *biases, u64 run) {
  return {((const run_words *)codes)[run], scales[run / (GROUP / RUN)], biases[run / (GROUP / RUN)]};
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
  return bit_cast<f32>(masked_into(word, ((1U << BITS) - 1) << shift, power)) - bit_cast<f32>(power);
}
