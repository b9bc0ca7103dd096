/* A 2-D convolution with so few weights for each output channel that its time is that of moving the output: the first
 * layer on grey or colour images. A thread keeps the weights of four channels, or their gradients, in registers, and
 * walks over positions. FORWARD or WEIGHT_PARTS picks the kernel.
 *
 * ELEMENT              the element type
 * HEIGHT, WIDTH, IN    of the window, and its channels
 * OUT                  channels of the output: a power of two from 4 to 128
 * PACK                 elements of the output in one access: 4 or 1 */
typedef ELEMENT T;

enum { THREADS = 256, WARPS = THREADS / 32, TAPS = HEIGHT * WIDTH * IN, TEAM = OUT / 4, TEAMS = THREADS / TEAM };

struct arguments {
  T *x, *weight, *y;
  f32 *parts; /* [blocks, OUT * TAPS] */
  int in[2], out[2], stride[2], padding[2], dilation[2];
  u32 positions, blocks;
};

INLINE u32 first_position() { return blockIdx.x * TEAMS + threadIdx.x / TEAM; }
INLINE int first_channel() { return threadIdx.x % TEAM * 4; }

INLINE pack<T, PACK> *output_at(const arguments &a, u32 position) {
  return (pack<T, PACK> *)(a.y + (i64)position * OUT + first_channel());
}

INLINE void read_window(const arguments &a, u32 position, f32 (&window)[TAPS]) {
  u32 line = position / a.out[1];
  int top = (int)(line % a.out[0]) * a.stride[0] - a.padding[0];
  int left = (int)(position % a.out[1]) * a.stride[1] - a.padding[1];
  const T *image = a.x + (i64)(line / a.out[0]) * a.in[0] * a.in[1] * IN;
  EACH(i, HEIGHT) EACH(j, WIDTH) EACH(c, IN) {
    u32 row = top + i * a.dilation[0], column = left + j * a.dilation[1];
    bool inside = row < (u32)a.in[0] && column < (u32)a.in[1];
    window[(i * WIDTH + j) * IN + c] = inside ? to_f32(image[(row * a.in[1] + column) * IN + c]) : 0;
  }
}

#ifdef FORWARD
extern "C" __global__ void __launch_bounds__(THREADS) shallow_conv(const arguments a) {
  await_inputs();
  f32 weights[4][TAPS];
  EACH(c, 4) EACH(tap, TAPS) weights[c][tap] = to_f32(a.weight[(first_channel() + c) * TAPS + tap]);
#pragma unroll 2
  for (u32 position = first_position(); position < a.positions; position += a.blocks * TEAMS) {
    f32 window[TAPS], sums[4] = {};
    read_window(a, position, window);
    EACH(tap, TAPS) EACH(c, 4) sums[c] = fmaf(window[tap], weights[c][tap], sums[c]);
    EACH(n, 4 / PACK) {
      pack<T, PACK> values;
      EACH(e, PACK) values.at[e] = from_f32<T>(sums[n * PACK + e]);
      output_at(a, position)[n] = values;
    }
  }
}
#endif

#ifdef WEIGHT_PARTS
extern "C" __global__ void __launch_bounds__(THREADS) shallow_conv_weight_parts(const arguments a) {
  __shared__ f32 of_warps[WARPS][OUT * TAPS];
  await_inputs();
  f32 sums[4][TAPS] = {};
#pragma unroll 2
  for (u32 position = first_position(); position < a.positions; position += a.blocks * TEAMS) {
    f32 window[TAPS];
    pack<T, PACK> gradient[4 / PACK];
    EACH(n, 4 / PACK) gradient[n] = output_at(a, position)[n];
    read_window(a, position, window);
    EACH(tap, TAPS) EACH(c, 4) sums[c][tap] = fmaf(window[tap], to_f32(gradient[c / PACK].at[c % PACK]), sums[c][tap]);
  }
  EACH(c, 4) EACH(tap, TAPS) {
    for (int apart = TEAM; apart < 32; apart *= 2) sums[c][tap] += __shfl_xor_sync(~0U, sums[c][tap], apart);
    if (threadIdx.x % 32 < TEAM) of_warps[threadIdx.x / 32][(first_channel() + c) * TAPS + tap] = sums[c][tap];
  }
  __syncthreads();
  for (int n = threadIdx.x; n < OUT * TAPS; n += THREADS) {
    f32 sum = 0;
    EACH(warp, WARPS) sum += of_warps[warp][n];
    a.parts[blockIdx.x * OUT * TAPS + n] = sum;
  }
}
#endif
