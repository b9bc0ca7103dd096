/* A 2-D convolution of halves with very few input channels, on the tensor cores: the first layer on colour images. The
 * windows are gathered straight into the registers of a product. FORWARD or WEIGHT_PARTS picks the kernel.
 *
 * ELEMENT              the element type
 * HEIGHT, WIDTH, IN    of the window, up to 15 by 15, and its channels
 * OUT                  channels of the output: a multiple of 16
 * SLICES               of WEIGHT_PARTS: the warps that share out the taps, 1, 2 or 4
 *
 * In a product, lane 4 g + t has the rows g and g + 8 of the first factor and the column g of the second, at four
 * depths that depend on t alone. Which taps, positions and channels those stand for is free, and is chosen for wide
 * accesses. */
typedef ELEMENT T;

enum { THREADS = 128, WARPS = THREADS / 32, TAPS = HEIGHT * WIDTH * IN };

struct arguments {
  T *x, *weight, *y;
  f32 *parts; /* [blocks * WARPS / SLICES, OUT * TAPS] */
  int in[2], out[2], stride[2], padding[2], dilation[2];
  u32 positions, blocks;
};

/* An offset in x, and a bit for each row of the window, from bit 16 on for each column, and bit 31. A tap has the bits
 * that it needs, and a window those that lie outside the image. */
struct alignas(8) place {
  u32 offset, bits;
};

INLINE place tap_at(const arguments &a, u32 tap) {
  const u32 i = tap / (WIDTH * IN), j = tap / IN % WIDTH;
  return {(i * a.dilation[0] * a.in[1] + j * a.dilation[1]) * IN + tap % IN,
          tap < TAPS ? 1U << i | 1U << (16 + j) : 1U << 31};
}

INLINE place window_at(const arguments &a, u32 position) {
  const u32 line = position / a.out[1];
  const u32 top = line % a.out[0] * a.stride[0] - a.padding[0], left = position % a.out[1] * a.stride[1] - a.padding[1];
  u32 outside = position < a.positions ? 1U << 31 : ~0U;
  EACH(i, HEIGHT) outside |= (u32)(top + i * a.dilation[0] >= (u32)a.in[0]) << i;
  EACH(j, WIDTH) outside |= (u32)(left + j * a.dilation[1] >= (u32)a.in[1]) << (16 + j);
  return {((line / a.out[0] * a.in[0] + top) * a.in[1] + left) * IN, outside};
}

INLINE place from_lane(place own, int lane) {
  return {__shfl_sync(~0U, own.offset, lane), __shfl_sync(~0U, own.bits, lane)};
}

INLINE u32 element_at(const arguments &a, place window, place tap) {
  loaded<T, 1> value;
  value.load(a.x + (window.offset + tap.offset), !(window.bits & tap.bits));
  return value.words.at[0];
}

INLINE u32 low_halves(u32 first, u32 second) { return __byte_perm(first, second, 0x5410); }

#ifdef FORWARD
/* The sums of RUN neighbouring blocks of 8 columns are neighbouring channels in a thread. */
enum { STEPS = (TAPS + 15) / 16, BLOCKS = OUT / 8, RUN = BLOCKS % 4 ? 2 : 4 };

extern "C" __global__ void __launch_bounds__(THREADS, 3) stem_conv(const arguments a) {
  __shared__ pack<place, 2> taps[STEPS * 8];
  __shared__ pack<u16, 4> weights[STEPS][BLOCKS][32];
  const u32 lane = threadIdx.x % 32, g = lane / 4, t = lane % 4;
  for (u32 tap = threadIdx.x; tap < STEPS * 16; tap += THREADS) taps[tap / 2].at[tap % 2] = tap_at(a, tap);
  await_inputs();
#pragma unroll 8
  for (u32 n = threadIdx.x; n < OUT * STEPS * 16; n += THREADS) {
    const u32 channel = n / (STEPS * 16), tap = n % (STEPS * 16);
    const u32 block = channel / (8 * RUN) * RUN + channel / 2 % RUN, column = channel / (2 * RUN) % 4 * 2 + channel % 2;
    weights[tap / 16][block][column * 4 + tap % 16 / 4].at[tap % 4] =
        tap < TAPS ? a.weight[channel * TAPS + tap].bits : 0;
  }
  __syncthreads();
  NO_UNROLL for (u32 first = blockIdx.x * THREADS + threadIdx.x / 32 * 32; first < a.positions;
                 first += a.blocks * THREADS) {
    const place own = window_at(a, first + lane);
    place windows[4];
    EACH(r, 4) windows[r] = from_lane(own, g + 8 * r);
    f32 sums[4][2 * BLOCKS] = {};
#pragma unroll 2
    for (int step = 0; step < STEPS; step++) {
      u32 factors[2][4];
      EACH(half, 2) {
        const pack<place, 2> pair = taps[step * 8 + 2 * t + half];
        EACH(r, 4) {
          factors[r / 2][2 * half + r % 2] =
              low_halves(element_at(a, windows[r], pair.at[0]), element_at(a, windows[r], pair.at[1]));
        }
      }
      EACH(block, BLOCKS) {
        const auto weight = bit_cast<pack<u32, 2>>(weights[step][block][lane]);
        EACH(m, 2) {
          multiply_matrices(T{}, sums[2 * m] + 2 * block, sums[2 * m + 1] + 2 * block, factors[m], weight.at[0],
                            weight.at[1]);
        }
      }
    }
    EACH(r, 4) EACH(run, BLOCKS / RUN) {
      pack<u32, RUN> words;
      EACH(e, RUN) words.at[e] = round_pair<T>(sums[r][2 * (run * RUN + e)], sums[r][2 * (run * RUN + e) + 1]);
      const u32 position = first + g + 8 * r;
      if (position < a.positions) ((pack<u32, RUN> *)(a.y + (u64)position * OUT))[4 * run + t] = words;
    }
  }
}
#endif

#ifdef WEIGHT_PARTS
/* The rows are channels, of which a thread has 2 PAIRS neighbours, the columns are taps, and the depths positions. */
enum { PAIRS = OUT / 16, RUN = PAIRS % 4 == 0 ? 4 : 2 - PAIRS % 2, BLOCKS = (TAPS + 8 * SLICES - 1) / (8 * SLICES) };

extern "C" __global__ void __launch_bounds__(THREADS, 3) stem_conv_weight_parts(const arguments a) {
  const u32 lane = threadIdx.x % 32, g = lane / 4, t = lane % 4, warp = blockIdx.x * WARPS + threadIdx.x / 32;
  const u32 first_tap = warp % SLICES * BLOCKS * 8, part = warp / SLICES;
  place taps[BLOCKS];
  EACH(block, BLOCKS) taps[block] = tap_at(a, first_tap + 8 * block + g);
  await_inputs();
  f32 sums[PAIRS][2][2 * BLOCKS] = {};
  const u32 parts = a.blocks * (WARPS / SLICES), run = (a.positions + 32 * parts - 1) / (32 * parts) * 32;
  const place bottom = tap_at(a, (HEIGHT - 1 - warp % SLICES % HEIGHT) * WIDTH * IN + WIDTH / 2 * IN);
  place next = window_at(a, part * run + lane);
  NO_UNROLL for (u32 first = part * run; first < (part + 1) * run && first < a.positions; first += 32) {
    /* The registers hold too few loads to cover the memory's delay, so the next positions' data are sent for now. */
    const place own = next;
    next = window_at(a, first + 32 + lane);
    if (!(next.bits & bottom.bits)) prefetch(a.x + (next.offset + bottom.offset));
    if (first + 64 + lane < a.positions)
      prefetch(a.y + (u64)(first + 64 + lane) * OUT + warp % SLICES * (OUT / SLICES));
    EACH(half, 2) {
      loaded<T, 2 * RUN> gradients[4][PAIRS / RUN];
      u32 inputs[BLOCKS][4];
      EACH(e, 4) {
        const u32 from = 16 * half + 4 * e + t;
        const place window = from_lane(own, from);
        EACH(run, PAIRS / RUN)
        gradients[e][run].load(a.y + (u64)(first + from) * OUT + 2 * (g * PAIRS + run * RUN),
                               first + from < a.positions);
        EACH(block, BLOCKS) inputs[block][e] = element_at(a, window, taps[block]);
      }
      EACH(pair, PAIRS) {
        u32 factors[4];
        EACH(n, 4) {
          factors[n] = __byte_perm(gradients[n / 2 * 2][pair / RUN].words.at[pair % RUN],
                                   gradients[n / 2 * 2 + 1][pair / RUN].words.at[pair % RUN], n % 2 ? 0x7632 : 0x5410);
        }
        EACH(block, BLOCKS) {
          multiply_matrices(T{}, sums[pair][0] + 2 * block, sums[pair][1] + 2 * block, factors,
                            low_halves(inputs[block][0], inputs[block][1]),
                            low_halves(inputs[block][2], inputs[block][3]));
        }
      }
    }
  }
  EACH(pair, PAIRS) EACH(r, 2) EACH(n, 2 * BLOCKS) {
    const u32 channel = 2 * (g * PAIRS + pair) + r, tap = first_tap + n / 2 * 8 + 2 * t + n % 2;
    if (tap < TAPS) a.parts[((u64)part * OUT + channel) * TAPS + tap] = sums[pair][r][n];
  }
}
#endif
