/* What every kernel's source starts with. It needs none of the toolkit's headers. */
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef float f32;
typedef double f64;
struct f16 {
  u16 bits;
};
struct bf16 {
  u16 bits;
};

#define INLINE __device__ __forceinline__
#define NO_UNROLL _Pragma("unroll 1")
#define EACH(name, count) _Pragma("unroll") for (int name = 0; name < (count); name++)

/* N elements that move in one access, or in several of 16 bytes. N is a power of two. */
template <class T, int N>
struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) pack {
  T at[N];
};

template <class To, class From>
INLINE To bit_cast(From value) {
  static_assert(sizeof(To) == sizeof(From), "a bit cast keeps the size");
  union {
    From from;
    To to;
  } both = {value};
  return both.to;
}

/* What is written in PTX. The tests' emulator, which runs kernels on the host, brings its own. */
#ifdef __CUDA_ARCH__
#define DYNAMIC_SHARED(name) extern __shared__ __align__(16) u8 name[]

INLINE f32 to_f32(f16 value) {
  f32 result;
  asm("cvt.f32.f16 %0, %1;" : "=f"(result) : "h"(value.bits));
  return result;
}

INLINE f16 to_f16(f32 value) {
  f16 result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
}

/* Adds a 16 by 16 matrix times a 16 by 8 one. `upper` and `lower` are two sums each, of rows 8 apart. */
#define MULTIPLY_MATRICES(type)                                                                                        \
  INLINE void multiply_matrices(type, f32 *upper, f32 *lower, const u32(&a)[4], u32 b_first, u32 b_second) {           \
    asm volatile("mma.sync.aligned.m16n8k16.row.col.f32." #type "." #type                                              \
                 ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                                \
                 : "+f"(upper[0]), "+f"(upper[1]), "+f"(lower[0]), "+f"(lower[1])                                      \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b_first), "r"(b_second));                           \
  }
MULTIPLY_MATRICES(f16)
MULTIPLY_MATRICES(bf16)
#endif

INLINE void let_next_start() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

INLINE void await_earlier_kernels() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
#endif
}

INLINE void await_inputs() {
  let_next_start();
  await_earlier_kernels();
}

/* The second-level cache is coherent, so this is safe while the kernel before still runs. */
INLINE void prefetch(const void *address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
#endif
}

/* copy_later starts to copy 16 bytes to shared memory, or zeros unless they are `present`. They are there once the
 * thread has awaited its copies. The emulator brings its own. */
#ifdef __CUDA_ARCH__
const bool COPIES_LATER = __CUDA_ARCH__ >= 800;

INLINE void copy_later(void *to, const void *from, bool present) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"((u32)__cvta_generic_to_shared(to)), "l"(from),
               "r"(present ? 16 : 0)
               : "memory");
#endif
}

INLINE void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_all;" ::: "memory");
#endif
}
#endif

INLINE bf16 to_bf16(f32 value) {
  bf16 result;
#if __CUDA_ARCH__ >= 800
  u32 pair; /* the conversion of a pair runs at a higher rate than that of one value */
  asm("cvt.rn.bf16x2.f32 %0, %1, %1;" : "=r"(pair) : "f"(value));
  result.bits = (u16)pair;
#else
  u32 bits = bit_cast<u32>(value);
  result.bits = (u16)(value != value ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16);
#endif
  return result;
}

INLINE f32 to_f32(bf16 value) { return bit_cast<f32>((u32)value.bits << 16); }
INLINE f32 to_f32(f32 value) { return value; }

/* N elements of up to 16 bytes in all, kept as words. The compiler would split a pack of halves that is loaded under a
 * condition into a register for each, and wait for each load in order to do so. */
template <class T, int N>
struct loaded {
  static const int BYTES = sizeof(T) * N;
  pack<u32, (BYTES + 3) / 4> words;

  /* Zeros, and no access, unless it is `wanted`. */
  INLINE void load(const T *from, bool wanted) {
    words = {};
#ifdef __CUDA_ARCH__
#define LOAD_IF(form, ...)                                                                                             \
  asm volatile("{ .reg .pred wanted; setp.ne.b32 wanted, " form "; }" : __VA_ARGS__ : "l"(from), "r"((u32)wanted))
    u32 *const w = words.at;
    if constexpr (BYTES == 16)
      LOAD_IF("%5, 0; @wanted ld.global.v4.b32 {%0, %1, %2, %3}, [%4]", "+r"(w[0]), "+r"(w[1]), "+r"(w[2]), "+r"(w[3]));
    else if constexpr (BYTES == 8)
      LOAD_IF("%3, 0; @wanted ld.global.v2.b32 {%0, %1}, [%2]", "+r"(w[0]), "+r"(w[1]));
    else if constexpr (BYTES == 4)
      LOAD_IF("%2, 0; @wanted ld.global.b32 %0, [%1]", "+r"(w[0]));
    else
      LOAD_IF("%2, 0; @wanted ld.global.u16 %0, [%1]", "+r"(w[0]));
#undef LOAD_IF
#else
    if (!wanted) return;
    const pack<T, N> values = *(const pack<T, N> *)from;
    __builtin_memcpy(&words, &values, BYTES);
#endif
  }

  INLINE f32 operator[](int i) const { return widen(T{}, words.at[i * sizeof(T) / 4], i % 2); }
  static INLINE f32 widen(f32, u32 word, int) { return bit_cast<f32>(word); }
  static INLINE f32 widen(f16, u32 word, int half) { return to_f32(f16{(u16)(word >> 16 * half)}); }
  static INLINE f32 widen(bf16, u32 word, int half) { return bit_cast<f32>(half ? word & 0xffff0000U : word << 16); }
};

/* from_f32<T>(value) rounds to f16, bf16 or f32. */
template <class T>
INLINE T from_f32(f32 value) {
  return (T)value;
}
template <>
INLINE f16 from_f32<f16>(f32 value) {
  return to_f16(value);
}
template <>
INLINE bf16 from_f32<bf16>(f32 value) {
  return to_bf16(value);
}

/* Two halves in the order of memory. */
template <class T>
INLINE u32 round_pair(f32 low, f32 high) {
  return from_f32<T>(low).bits | (u32)from_f32<T>(high).bits << 16;
}

#if __CUDA_ARCH__ >= 800
#define ROUND_PAIR(T)                                                                                                  \
  template <>                                                                                                          \
  INLINE u32 round_pair<T>(f32 low, f32 high) {                                                                        \
    u32 pair;                                                                                                          \
    asm("cvt.rn." #T "x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));                                         \
    return pair;                                                                                                       \
  }
ROUND_PAIR(f16)
ROUND_PAIR(bf16)
#endif
