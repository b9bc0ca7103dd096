/* The tiles of attention_tiled.cu on the tensor cores, for halves in packs of 8. TILE is 64, and each of four warps
 * owns 16 rows. A thread's elements are where the instruction mma.m16n8k16 keeps them. */
enum { THREADS = 128, OWN = 2, OTHERS = TILE / 4, SHARING = 4 };

const bool TENSOR_CORES = true;

/* Among the bits that stand for a thread's dots. */
INLINE int bit_of(int i, int j) { return j / 2 * 4 + i * 2 + j % 2; }
INLINE int own_row(int i) { return (int)threadIdx.x / 32 * 16 + (int)threadIdx.x % 32 / 4 + 8 * i; }
INLINE int other_row(int j) { return j / 2 * 8 + (int)threadIdx.x % 4 * 2 + j % 2; }

/* The tests' emulator brings its own. */
#ifdef __CUDA_ARCH__
/* Lanes 8 n to 8 n + 7 point to the rows of the 8 by 8 matrix n, and each lane gets two elements of each matrix. */
template <bool TRANSPOSED>
INLINE void load_matrices(u32 (&to)[4], const void *row) {
  u32 address = (u32)__cvta_generic_to_shared(row);
  if (TRANSPOSED)
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(address)
                 : "memory");
  else
    asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
                 : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
                 : "r"(address)
                 : "memory");
}
#endif

/* The padding spreads a column over the banks. attention.c computes the same size. */
template <int COLUMNS>
struct alignas(16) tile {
  enum { PADDED = (COLUMNS + 15) / 16 * 16 };
  T at[TILE][PADDED + 8];

  INLINE void write(int row, int column, const pack<T, PACK> &values) { *(pack<T, PACK> *)&at[row][column] = values; }

  /* A block of 16 by 16, as its quarters: upper left, lower left, upper right, lower right. */
  template <bool TRANSPOSED>
  INLINE void read(u32 (&to)[4], int block_row, int block_column) const {
    load_matrices<TRANSPOSED>(to,
                              &at[16 * block_row + threadIdx.x % 16][16 * block_column + threadIdx.x % 32 / 16 * 8]);
  }
};

/* The weights stay in registers. */
struct alignas(16) relay {};

struct dots {
  f32 at[OWN][OTHERS];

  template <int COLUMNS>
  INLINE dots(const tile<COLUMNS> &own, const tile<COLUMNS> &other) : at{} {
    EACH(step, tile<COLUMNS>::PADDED / 16) {
      u32 a[4], b[4];
      own.template read<false>(a, threadIdx.x / 32, step);
      EACH(block, TILE / 16) {
        other.template read<false>(b, block, step);
        EACH(n, 2) multiply_matrices(T{}, at[0] + 4 * block + 2 * n, at[1] + 4 * block + 2 * n, a, b[n], b[n + 2]);
      }
    }
  }
};

template <int COLUMNS>
struct sums {
  enum { COUNT = tile<COLUMNS>::PADDED / 4, STORED_TOGETHER = 2 };
  f32 at[OWN][COUNT];

  static INLINE int column_of(int c) { return other_row(c); }

  INLINE void add(const dots &weights, const tile<COLUMNS> &other, relay &) {
    EACH(step, TILE / 16) {
      u32 a[4], b[4];
      EACH(n, 4) {
        const f32 *pair = weights.at[n % 2] + 4 * step + n / 2 * 2;
        a[n] = round_pair<T>(pair[0], pair[1]);
      }
      EACH(block, COUNT / 4) {
        other.template read<true>(b, step, block);
        EACH(n, 2) {
          multiply_matrices(T{}, at[0] + 4 * block + 2 * n, at[1] + 4 * block + 2 * n, a, b[2 * n], b[2 * n + 1]);
        }
      }
    }
  }
};
