/* The tiles of attention_tiled.cu in f32 arithmetic. TILE is 16, 32 or 64, and a block is 16 by 16 threads. */
enum { THREADS = 256, OWN = TILE / 16, OTHERS = TILE / 16, SHARING = 16 };

const bool TENSOR_CORES = false;

/* Among the bits that stand for a thread's dots. */
INLINE int bit_of(int i, int j) { return i * OTHERS + j; }
INLINE int own_row(int i) { return (int)threadIdx.x / 16 + 16 * i; }
INLINE int other_row(int j) { return (int)threadIdx.x % 16 + 16 * j; }

/* The padding spreads a column over the banks. attention.c computes the same size. */
template <int COLUMNS>
struct alignas(16) tile {
  enum { PADDED = (COLUMNS + 15) / 16 * 16 };
  f32 at[TILE][PADDED + 4];

  INLINE void write(int row, int column, const pack<T, PACK> &values) {
    EACH(e, PACK) at[row][column + e] = to_f32(values.at[e]);
  }

  template <int N>
  INLINE pack<f32, N> read(int row, int column) const {
    return *(const pack<f32, N> *)&at[row][column];
  }
};

/* Where the threads that share a row, which are in one warp, hand each other their weights. */
typedef tile<TILE> relay;

struct dots {
  f32 at[OWN][OTHERS];

  template <int COLUMNS>
  INLINE dots(const tile<COLUMNS> &own, const tile<COLUMNS> &other) : at{} {
#pragma unroll 2
    for (int column = 0; column < COLUMNS; column += 4) {
      pack<f32, 4> a[OWN], b[OTHERS];
      EACH(i, OWN) a[i] = own.template read<4>(own_row(i), column);
      EACH(j, OTHERS) b[j] = other.template read<4>(other_row(j), column);
      EACH(e, 4) EACH(i, OWN) EACH(j, OTHERS) at[i][j] = fmaf(a[i].at[e], b[j].at[e], at[i][j]);
    }
  }
};

template <int COLUMNS>
struct sums {
  enum { COUNT = tile<COLUMNS>::PADDED / 16, RUN = COUNT % 4 == 0 ? 4 : COUNT % 2 == 0 ? 2 : 1, STORED_TOGETHER = 1 };
  f32 at[OWN][COUNT];

  static INLINE int column_of(int c) { return other_row(c / RUN) * RUN + c % RUN; }

  INLINE void add(const dots &weights, const tile<COLUMNS> &other, relay &between) {
    __syncwarp();
    EACH(i, OWN) EACH(j, OTHERS) between.at[own_row(i)][other_row(j)] = weights.at[i][j];
    __syncwarp();
#pragma unroll 2
    for (int row = 0; row < TILE; row += 4) {
      pack<f32, 4> a[OWN];
      EACH(i, OWN) a[i] = between.template read<4>(own_row(i), row);
      EACH(e, 4) EACH(run, COUNT / RUN) {
        pack<f32, RUN> b = other.template read<RUN>(row + e, column_of(run * RUN));
        EACH(r, RUN) EACH(i, OWN) at[i][run * RUN + r] = fmaf(a[i].at[e], b.at[r], at[i][run * RUN + r]);
      }
    }
  }
};
