/* What CUDA C++ has built in, as far as the back end's kernels use it. */
#include "module.h"

static const emulated_machine *emulated;

#define __device__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)
#define __grid_constant__
#define __shared__ static /* blocks run one at a time, unless they form a cluster */
#define __align__(bytes) __attribute__((aligned(bytes)))
#define DYNAMIC_SHARED(name) unsigned char *const name = emulated->shared
#define threadIdx (emulated->thread)
#define blockIdx (emulated->block)
#define blockDim (emulated->block_size)
#define gridDim (emulated->grid_size)

#define DECLARE(name)                                                                                                  \
  float name##f(float);                                                                                                \
  double name(double);
#define DECLARE_OF_TWO(name)                                                                                           \
  float name##f(float, float);                                                                                         \
  double name(double, double);
/* clang-format off */
extern "C" {
DECLARE(fabs) DECLARE(sqrt) DECLARE(exp) DECLARE(exp2) DECLARE(expm1) DECLARE(log) DECLARE(log2) DECLARE(log1p)
DECLARE(sin) DECLARE(cos) DECLARE(tan) DECLARE(asin) DECLARE(acos) DECLARE(atan) DECLARE(sinh) DECLARE(cosh)
DECLARE(tanh) DECLARE(asinh) DECLARE(acosh) DECLARE(atanh) DECLARE(erf) DECLARE(rint) DECLARE(floor) DECLARE(ceil)
DECLARE(trunc) DECLARE_OF_TWO(fmod) DECLARE_OF_TWO(pow) DECLARE_OF_TWO(atan2) DECLARE_OF_TWO(fmax) DECLARE_OF_TWO(fmin)
float fmaf(float, float, float);
double fma(double, double, double);
}
/* clang-format on */

inline void __syncthreads() { emulated->wait_for_block(); }
inline void __syncwarp() { emulated->exchange(0, 0); }
inline void cluster_arrive() { emulated->cluster_arrive(); }
inline void cluster_wait() { emulated->cluster_wait(); }
inline const void *in_block(const void *place, unsigned block) { return emulated->in_block(place, block); }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned picks) {
  unsigned long long both = (unsigned long long)high << 32 | low;
  unsigned result = 0;
  for (unsigned i = 0; i < 4; i++) result |= (unsigned)(both >> 8 * (picks >> 4 * i & 7) & 0xff) << 8 * i;
  return result;
}

inline unsigned emulated_lane() { return (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) % 32; }

template <class T>
T __shfl_sync(unsigned, T value, unsigned lane, unsigned width = 32) {
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = emulated->exchange(bits, emulated_lane() / width * width + lane % width);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, unsigned flip) {
  return __shfl_sync(mask, value, emulated_lane() ^ flip);
}

inline bool __any_sync(unsigned mask, bool holds) {
  for (unsigned flip = 1; flip < 32; flip *= 2) holds |= __shfl_xor_sync(mask, holds, flip);
  return holds;
}

/* Threads change over only where they wait, so plain accesses are atomic. */
template <class T>
T atomicAdd(T *place, T value) {
  T old = *place;
  *place += value;
  return old;
}

template <class T>
T atomicCAS(T *place, T expected, T value) {
  T old = *place;
  if (old == expected) *place = value;
  return old;
}

/* A copy spoils its destination at once and fills it only when it is awaited, so a missing wait or barrier shows. */
const bool COPIES_LATER = true;
static struct {
  int count;
  struct {
    void *to;
    const void *from;
  } at[128];
} emulated_copies[256];

inline void copy_later(void *to, const void *from, bool present) {
  auto &own = emulated_copies[threadIdx.x];
  if (((unsigned long long)to | (unsigned long long)from) % 16 || own.count == 128) __builtin_trap();
  __builtin_memset(to, 0xff, 16);
  own.at[own.count++] = {to, present ? from : nullptr};
}

inline void await_copies() {
  static const char zeros[16] = {};
  for (auto &own = emulated_copies[threadIdx.x]; own.count > 0; own.count--)
    __builtin_memcpy(own.at[own.count - 1].to, own.at[own.count - 1].from ? own.at[own.count - 1].from : zeros, 16);
}

/* These stand in for the prelude's PTX, before it has defined the type. */
struct f16;
template <class Half, class = decltype(static_cast<f16 *>((Half *)nullptr))>
float to_f32(Half value) {
  return emulated->f16_to_f32(value.bits);
}
template <class Half = f16>
Half to_f16(float value) {
  return {emulated->f32_to_f16(value)};
}

/* ldmatrix and mma.m16n8k16, as kernels/tiles_half.cu wraps them. */
template <bool TRANSPOSED>
void load_matrices(unsigned (&to)[4], const void *row) {
  unsigned group = emulated_lane() / 4, pair = emulated_lane() % 4 * 2;
  for (unsigned n = 0; n < 4; n++) {
    to[n] = 0;
    for (unsigned e = 0; e < 2; e++) {
      auto from = __shfl_sync(~0U, (const unsigned short *)row, 8 * n + (TRANSPOSED ? pair + e : group));
      to[n] |= (unsigned)from[TRANSPOSED ? group : pair + e] << 16 * e;
    }
  }
  __syncwarp();
}

template <class Half>
void multiply_matrices(Half, float *upper, float *lower, const unsigned (&a)[4], unsigned b_first, unsigned b_second) {
  struct halves {
    unsigned words[2];
    float operator[](int i) const { return to_f32(Half{(unsigned short)(words[i / 2] >> i % 2 * 16)}); }
  };
  unsigned group = emulated_lane() / 4, pair = emulated_lane() % 4 * 2;
  for (unsigned quarter = 0; quarter < 4; quarter++) {
    halves above = __shfl_sync(~0U, halves{{a[0], a[2]}}, 4 * group + quarter);
    halves below = __shfl_sync(~0U, halves{{a[1], a[3]}}, 4 * group + quarter);
    for (unsigned e = 0; e < 2; e++) {
      halves column = __shfl_sync(~0U, halves{{b_first, b_second}}, 4 * (pair + e) + quarter);
      for (int i = 0; i < 4; i++) upper[e] += above[i] * column[i], lower[e] += below[i] * column[i];
    }
  }
}

template <auto ENTRY>
struct emulated_caller;
template <class... Parameters, void (*ENTRY)(Parameters...)>
struct emulated_caller<ENTRY> {
  template <class T>
  static T read(void *argument) {
    T value;
    __builtin_memcpy(&value, argument, sizeof value);
    return value;
  }

  static void run(const emulated_machine *machine, void **arguments) {
    emulated = machine;
    struct in_order { /* braces evaluate from left to right, which a call does not */
      in_order(Parameters... values) { ENTRY(values...); }
    } call{read<Parameters>(*arguments++)...};
  }

  static constexpr emulated_kernel kernel = {run, {sizeof(Parameters)...}};
};

#define EMULATE(entry)                                                                                                 \
  extern "C" __attribute__((visibility("default"))) const emulated_kernel emulated_entry =                             \
      emulated_caller<entry>::kernel;
