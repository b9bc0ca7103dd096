/* A convolution in which each channel has its own window of weights. A thread keeps the weights of PACK neighbouring
 * channels, or their gradients, in registers, and walks over tiles of positions. It reads each element around a tile
 * once, and which weight links it to which position is known when the kernel is compiled.
 *
 * ELEMENT          the element type
 * KIND             FORWARD, TO_INPUT or TO_WEIGHT
 * PACK             channels of a thread
 * DOWN, ACROSS     for each of the two axes: window, stride, padding, dilation, and the side of a tile
 * RESIDENT         blocks on a processor
 *
 * The tiles cut up the output, or for TO_INPUT the input, where their sides are multiples of the strides. The `source`
 * is the other of those two tensors. */
typedef ELEMENT T;

enum { FORWARD, TO_INPUT, TO_WEIGHT };

template <int WINDOW_, int STRIDE, int PADDING, int DILATION, int TILE_>
struct axis {
  static const bool BACK = KIND == TO_INPUT;
  static const int WINDOW = WINDOW_, TILE = TILE_, REACH = (WINDOW - 1) * DILATION;
  /* Tile t needs the source's positions from t * STEP + FIRST on, COUNT of them. */
  static const int STEP = BACK ? TILE / STRIDE : TILE * STRIDE, FIRST = BACK ? (PADDING - REACH) / STRIDE : -PADDING;
  static const int COUNT = BACK ? (TILE - 1 + PADDING) / STRIDE - FIRST + 1 : (TILE - 1) * STRIDE + REACH + 1;

  /* The weight between a position of the tile and one of those, or -1. */
  static INLINE int tap(int own, int other) {
    const int apart = PADDING + (BACK ? own - (FIRST + other) * STRIDE : FIRST + other - own * STRIDE);
    return apart >= 0 && apart <= REACH && apart % DILATION == 0 ? apart / DILATION : -1;
  }

  static INLINE bool is_used(int other) {
    bool used = false;
    EACH(own, TILE) used |= tap(own, other) >= 0;
    return used;
  }
};

typedef axis<DOWN> down;
typedef axis<ACROSS> across;

enum { THREADS = 128, TAPS = down::WINDOW * across::WINDOW };

/* A block has `lanes` packs of channels, and `teams` threads for each, which take its `run` of tiles in turn. */
struct arguments {
  const T *source;
  T *tiled, *weight;
  f32 *parts; /* [blocks along y, channels * TAPS] */
  u32 source_sizes[2], tiled_sizes[2], tile_counts[2], channels, tiles, run, lanes, teams;
};

/* The part of an image from one position on, which may lie outside it. */
struct window {
  const T *corner;
  int top, left, height, width, channels;

  INLINE window(const arguments &a, const T *tensor, const u32 (&sizes)[2], u32 image, int y, int x)
      : top(y), left(x), height(sizes[0]), width(sizes[1]), channels(a.channels) {
    corner = tensor + (((i64)image * height + y) * width + x) * channels;
  }

  INLINE const T *at(int y, int x) const { return corner + (i64)y * (width * channels) + (i64)x * channels; }

  /* The window is known to begin at most OUTSIDE columns before the image. */
  template <int OUTSIDE>
  INLINE bool has(int y, int x) const {
    return x < ((u32)(top + y) < (u32)height ? width - left : 0) && (x >= OUTSIDE || x >= -left);
  }
};

INLINE void take_tile(const arguments &a, u32 tile, u32 channel, f32 (&weights)[TAPS][PACK]) {
  const u32 line = tile / a.tile_counts[1], image = line / a.tile_counts[0];
  const int row = line % a.tile_counts[0], column = tile % a.tile_counts[1];
  const window tiled(a, a.tiled + channel, a.tiled_sizes, image, row * down::TILE, column * across::TILE);
  const window source(a, a.source + channel, a.source_sizes, image, row * down::STEP + down::FIRST,
                      column * across::STEP + across::FIRST);
  f32 own[down::TILE][across::TILE][PACK] = {};
  if (KIND == TO_WEIGHT) EACH(i, down::TILE) EACH(j, across::TILE) {
      loaded<T, PACK> values;
      values.load(tiled.at(i, j), tiled.has<0>(i, j));
      EACH(c, PACK) own[i][j][c] = values[c];
    }
  EACH(y, down::COUNT) EACH(x, across::COUNT) if (down::is_used(y) && across::is_used(x)) {
    loaded<T, PACK> values;
    values.load(source.at(y, x), source.has<-across::FIRST>(y, x));
    EACH(i, down::TILE) if (down::tap(i, y) >= 0) EACH(j, across::TILE) if (across::tap(j, x) >= 0) EACH(c, PACK) {
      f32 &weight = weights[down::tap(i, y) * across::WINDOW + across::tap(j, x)][c];
      if (KIND == TO_WEIGHT)
        weight = fmaf(values[c], own[i][j][c], weight);
      else
        own[i][j][c] = fmaf(values[c], weight, own[i][j][c]);
    }
  }
  if (KIND != TO_WEIGHT) EACH(i, down::TILE) EACH(j, across::TILE) {
      pack<T, PACK> values;
      EACH(c, PACK) values.at[c] = from_f32<T>(own[i][j][c]);
      if (tiled.has<0>(i, j)) *(pack<T, PACK> *)tiled.at(i, j) = values;
    }
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) depthwise(const arguments a) {
  /* The weights pass through here, since in memory those of a thread are far from its neighbour's. */
  __shared__ f32 staged[THREADS * TAPS];
  const u32 lane = threadIdx.x % a.lanes, team = threadIdx.x / a.lanes, first = blockIdx.x * a.lanes * PACK;
  const u32 channels = a.channels - first < a.lanes * PACK ? a.channels - first : a.lanes * PACK;
  const bool works = team < a.teams && lane * PACK < channels;
  await_inputs();
  f32 weights[TAPS][PACK] = {};
  if (KIND != TO_WEIGHT) {
#pragma unroll 8
    for (u32 n = threadIdx.x; n < channels * TAPS; n += THREADS) staged[n] = to_f32(a.weight[first * TAPS + n]);
    __syncthreads();
    if (works) EACH(tap, TAPS) EACH(c, PACK) weights[tap][c] = staged[(lane * PACK + c) * TAPS + tap];
  }
  const u32 begin = blockIdx.y * a.run, end = a.tiles - begin < a.run ? a.tiles : begin + a.run;
  NO_UNROLL for (u32 tile = begin + team; works && tile < end; tile += a.teams)
      take_tile(a, tile, first + lane * PACK, weights);
  if (KIND == TO_WEIGHT) EACH(c, PACK) {
      __syncthreads();
      EACH(tap, TAPS) staged[threadIdx.x * TAPS + tap] = weights[tap][c];
      __syncthreads();
      for (u32 n = threadIdx.x; n < channels / PACK * TAPS; n += THREADS) {
        f32 sum = 0;
        for (u32 other = 0; other < a.teams; other++) sum += staged[other * a.lanes * TAPS + n];
        a.parts[((u64)blockIdx.y * a.channels + first + n / TAPS * PACK + c) * TAPS + n % TAPS] = sum;
      }
    }
}
