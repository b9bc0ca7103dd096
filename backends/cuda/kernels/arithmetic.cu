/* The operations and reductions of base/operation.h. OFFSET is the type of positions. */
typedef OFFSET offset;

template <class A, class B>
constexpr bool same = false;
template <class A>
constexpr bool same<A, A> = true;
template <class T>
constexpr bool is_half = same<T, f16> || same<T, bf16>;
template <class T>
constexpr bool is_float = same<T, f32> || same<T, f64>;
template <class T>
constexpr bool is_signed = T(-1) < T(0);

template <int BYTES>
struct unsigned_of;
#define UNSIGNED(T)                                                                                                    \
  template <>                                                                                                          \
  struct unsigned_of<sizeof(T)> {                                                                                      \
    typedef T type;                                                                                                    \
  };
UNSIGNED(u8)
UNSIGNED(u16)
UNSIGNED(u32)
UNSIGNED(u64)
template <class T>
using bits_of = typename unsigned_of<sizeof(T)>::type;

template <class T>
INLINE T from_word(u64 word) {
  if constexpr (same<T, bool>)
    return (u8)word != 0;
  else if constexpr (is_half<T>)
    return T{(u16)word};
  else
    return bit_cast<T>((bits_of<T>)word);
}

template <class T>
INLINE bits_of<T> to_bits(T value) {
  if constexpr (same<T, bool>)
    return value;
  else if constexpr (is_half<T>)
    return value.bits;
  else
    return bit_cast<bits_of<T>>(value);
}

template <class T>
INLINE T highest() {
  if constexpr (is_float<T>)
    return (T)bit_cast<f32>(0x7f800000u);
  else
    return (T)((bits_of<T>)-1 >> is_signed<T>);
}

template <class T>
INLINE T lowest() {
  if constexpr (is_float<T>)
    return -highest<T>();
  else
    return (T)~highest<T>();
}

template <class To, class From>
INLINE To op_cast(From x) {
  if constexpr (same<To, From>)
    return x;
  else if constexpr (is_half<From>)
    return op_cast<To>(to_f32(x));
  else if constexpr (is_half<To>)
    return from_f32<To>((f32)x);
  else if constexpr (same<To, bool>)
    return x != 0;
  else if constexpr (is_float<From> && !is_float<To>)
    return x != x ? 0 : x <= (From)lowest<To>() ? lowest<To>() : x >= (From)highest<To>() ? highest<To>() : (To)x;
  else
    return (To)x;
}

template <class To, class From>
INLINE To op_bitcast(From x) {
  return from_word<To>(to_bits(x));
}

#define MATH(name, function)                                                                                           \
  INLINE f32 op_##name(f32 x) { return function##f(x); }                                                               \
  INLINE f64 op_##name(f64 x) { return function(x); }
#define MATH_OF_TWO(name)                                                                                              \
  INLINE f32 op_##name(f32 x, f32 y) { return name##f(x, y); }                                                         \
  INLINE f64 op_##name(f64 x, f64 y) { return name(x, y); }
/* Signed overflow is undefined, so integers wrap as unsigned ones. */
#define WRAPPING(name, symbol)                                                                                         \
  template <class T>                                                                                                   \
  INLINE T op_##name(T x, T y) {                                                                                       \
    if constexpr (is_float<T>)                                                                                         \
      return x symbol y;                                                                                               \
    else                                                                                                               \
      return (T)((bits_of<T>)x symbol(bits_of<T>) y);                                                                  \
  }
#define PLAIN(Result, name, symbol)                                                                                    \
  template <class T>                                                                                                   \
  INLINE Result name(T x, T y) {                                                                                       \
    return x symbol y;                                                                                                 \
  }

/* clang-format off */
MATH(abs, fabs) MATH(sqrt, sqrt) MATH(exp, exp) MATH(expm1, expm1) MATH(log, log) MATH(log1p, log1p)
MATH(sin, sin) MATH(cos, cos) MATH(tan, tan) MATH(asin, asin) MATH(acos, acos) MATH(atan, atan)
MATH(sinh, sinh) MATH(cosh, cosh) MATH(asinh, asinh) MATH(acosh, acosh) MATH(atanh, atanh)
MATH(erf, erf) MATH(round, rint) MATH(floor, floor) MATH(ceil, ceil) MATH(trunc, trunc)
MATH_OF_TWO(fmod) MATH_OF_TWO(pow) MATH_OF_TWO(atan2)
WRAPPING(add, +) WRAPPING(sub, -) WRAPPING(mul, *)
PLAIN(T, op_and, &) PLAIN(T, op_or, |) PLAIN(T, op_xor, ^)
PLAIN(bool, op_equal, ==) PLAIN(bool, op_not_equal, !=) PLAIN(bool, op_less, <) PLAIN(bool, op_less_equal, <=)
    /* clang-format on */

    template <class T>
    INLINE T op_neg(T x) {
  if constexpr (is_float<T>)
    return -x;
  else
    return op_sub((T)0, x);
}

template <class T>
INLINE T op_abs(T x) {
  return x < 0 ? op_neg(x) : x;
}

template <class T>
INLINE T op_not(T x) {
  if constexpr (same<T, bool>)
    return !x;
  else
    return ~x;
}

template <class T>
INLINE T op_div(T x, T y) {
  if constexpr (is_float<T>)
    return x / y;
  else
    return y == 0 ? 0 : is_signed<T> && y == (T)-1 ? op_neg(x) : x / y;
}

template <class T>
INLINE T op_fmod(T x, T y) {
  return y == 0 || (is_signed<T> && y == (T)-1) ? 0 : x % y;
}

template <class T>
INLINE T op_pow(T x, T y) {
  if (y < 0) return x == 1 ? 1 : x == (T)-1 ? (y & 1 ? x : 1) : 0;
  T power = 1;
  for (; y; y >>= 1, x = op_mul(x, x))
    if (y & 1) power = op_mul(power, x);
  return power;
}

/* Of two equal floats, the bits differ only for zeros, where "and" gives +0 and "or" gives -0. */
template <class T>
INLINE T op_maximum(T x, T y) {
  if constexpr (is_float<T>)
    if (x == y) return from_word<T>(to_bits(x) & to_bits(y));
  return x > y || x != x ? x : y;
}

template <class T>
INLINE T op_minimum(T x, T y) {
  if constexpr (is_float<T>)
    if (x == y) return from_word<T>(to_bits(x) | to_bits(y));
  return x < y || x != x ? x : y;
}

#if __CUDA_ARCH__ >= 800
INLINE f32 op_maximum(f32 x, f32 y) {
  asm("max.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
}

INLINE f32 op_minimum(f32 x, f32 y) {
  asm("min.NaN.f32 %0, %0, %1;" : "+f"(x) : "f"(y));
  return x;
}
#endif

INLINE f64 op_tanh(f64 x) { return tanh(x); }

/* Within 2 ULP, as tanhf is, but in fewer instructions. Away from 0 it is 1 - 2 / (1 + e^2|x|), which also holds when
 * the power overflows. The polynomial is a minimax fit; adding 0 to it keeps the sign of -0. */
INLINE f32 op_tanh(f32 x) {
#ifdef __CUDA_ARCH__
  f32 part = fabsf(x) * 2.88539008f;
  asm("ex2.approx.ftz.f32 %0, %0; add.rn.f32 %0, %0, 1.0; rcp.approx.ftz.f32 %0, %0;" : "+f"(part));
  const f32 far = copysignf(fmaf(part, -2, 1), x), square = x * x;
  const f32 excess =
      fmaf(fmaf(fmaf(0.0156124718f, square, -0.0522117093f), square, 0.133131146f), square, -0.333325982f);
  return fabsf(x) >= 0.6f ? far : fmaf(fmaf(excess, square, 0), x, x);
#else
  return tanhf(x);
#endif
}

template <class T>
INLINE T op_shift_left(T x, T count) {
  return (bits_of<T>)count < 8 * sizeof(T) ? (T)((bits_of<T>)x << count) : 0;
}

template <class T>
INLINE T op_shift_right(T x, T count) {
  return (bits_of<T>)count < 8 * sizeof(T) ? x >> count : x < 0 ? (T)-1 : 0;
}

INLINE u64 op_random(u64 key, u64 counter) {
  const u32 keys[3] = {(u32)key, (u32)(key >> 32), (u32)key ^ (u32)(key >> 32) ^ 0x1bd11bdau};
  const int rotations[8] = {13, 15, 26, 6, 17, 29, 16, 24};
  u32 low = (u32)counter + keys[0], high = (u32)(counter >> 32) + keys[1];
  EACH(group, 5) {
    EACH(step, 4) {
      int by = rotations[group % 2 * 4 + step];
      low += high;
      high = (high << by | high >> (32 - by)) ^ low;
    }
    low += keys[(group + 1) % 3];
    high += keys[(group + 2) % 3] + group + 1;
  }
  return (u64)high << 32 | low;
}

template <class T>
INLINE T op_where(bool condition, T x, T y) {
  return condition ? x : y;
}

/* The running state of a reduction. from_lane gives that of the warp's lane whose number differs in the bits `flip`. */
#define FOLD(name, operation, identity)                                                                                \
  template <class T>                                                                                                   \
  struct name {                                                                                                        \
    T value;                                                                                                           \
    INLINE void start() { value = identity; }                                                                          \
    INLINE void add(T x, offset) { value = operation(value, x); }                                                      \
    INLINE void merge(name other) { value = operation(value, other.value); }                                           \
    INLINE name from_lane(int flip) const { return {__shfl_xor_sync(~0u, value, flip)}; }                              \
    INLINE T result() const { return value; }                                                                          \
  };

/* clang-format off */
FOLD(sum_of, op_add, 0) FOLD(prod_of, op_mul, 1) FOLD(max_of, op_maximum, lowest<T>()) FOLD(min_of, op_minimum, highest<T>())
    /* clang-format on */

    template <class T, bool GREATEST>
    struct extreme_of {
  T value;
  offset position;

  INLINE void start() { *this = {GREATEST ? lowest<T>() : highest<T>(), highest<offset>()}; }
  INLINE static bool beats(T x, T y) { return !(GREATEST ? x <= y : x >= y) & (y == y); }
  INLINE void add(T x, offset at) {
    bool better = beats(x, value) | (!beats(value, x) & (at < position));
    value = better ? x : value;
    position = better ? at : position;
  }
  INLINE void merge(extreme_of other) { add(other.value, other.position); }
  INLINE extreme_of from_lane(int flip) const {
    return {__shfl_xor_sync(~0u, value, flip), __shfl_xor_sync(~0u, position, flip)};
  }
  INLINE offset result() const { return position; }
};

template <class T>
using argmax_of = extreme_of<T, true>;
template <class T>
using argmin_of = extreme_of<T, false>;
