/* What fused kernels are made of besides arithmetic: accesses, positions, and the merging of a team's results. The
 * terms are those of emitter/schedule.h. */
#define UNROLL_BY_4 _Pragma("unroll 4")

template <class T, int N>
struct lanes {
  T at[N];
  INLINE T &operator[](int lane) { return at[lane]; }
  INLINE T operator[](int lane) const { return at[lane]; }
};

/* Lanes as they lie in memory. Narrow ones stay together in their registers until they are used. */
template <class T, int N>
struct packed {
  static constexpr int SIZE = sizeof(T), WORD = SIZE == 8 ? 8 : SIZE * N < 4 ? SIZE * N : 4, PER_WORD = WORD / SIZE;
  typedef typename unsigned_of<WORD>::type word;
  typedef pack<word, N / PER_WORD> memory;
  memory words;

  INLINE void load(const T *from) { words = *(const memory *)from; }
  INLINE T operator[](int lane) const { return from_word<T>(words.at[lane / PER_WORD] >> lane % PER_WORD * 8 * SIZE); }
};

/* Correctly rounded, as each sigmoid needs. A division branches around its rare cases, which keeps the lanes from
 * overlapping, so here they share one branch. Otherwise one Newton step on the hardware's estimate is exact. */
template <int N>
INLINE lanes<f32, N> reciprocals(const lanes<f32, N> &x) {
  lanes<f32, N> y;
#ifdef __CUDA_ARCH__
  bool ordinary = true;
  EACH(l, N) {
    asm("rcp.approx.ftz.f32 %0, %1;" : "=f"(y[l]) : "f"(x[l]));
    y[l] = fmaf(y[l], fmaf(-x[l], y[l], 1), y[l]);
    ordinary &= (fabsf(x[l]) >= 0x1p-100F) & (fabsf(x[l]) <= 0x1p100F);
  }
  if (__builtin_expect(ordinary, true)) return y;
#endif
  EACH(l, N) y[l] = 1 / x[l];
  return y;
}

/* The hardware rounds two at a time. */
template <class T, int N>
INLINE packed<T, N> round_lanes(const lanes<f32, N> &values) {
  packed<T, N> rounded;
  EACH(i, N / 2) rounded.words.at[i] = round_pair<T>(values[2 * i], values[2 * i + 1]);
  return rounded;
}

template <class T, int N>
INLINE typename packed<T, N>::memory words_of(const lanes<T, N> &values) {
  typedef packed<T, N> form;
  typename form::memory words = {};
  EACH(l, N)
  words.at[l / form::PER_WORD] |= (typename form::word)to_bits(values[l]) << l % form::PER_WORD * 8 * form::SIZE;
  return words;
}

template <class T, int N>
INLINE void store_lanes(const lanes<T, N> &values, T *to) {
  *(typename packed<T, N>::memory *)to = words_of(values);
}

template <class T>
INLINE void store(T value, T *to) {
  *to = value;
}

template <class T>
INLINE T stored_sum(T x, T y) {
  if constexpr (is_half<T>)
    return from_f32<T>(to_f32(x) + to_f32(y));
  else if constexpr (same<T, bool>)
    return x | y;
  else
    return op_add(x, y);
}

template <class T>
INLINE void add_to(T value, T *to) {
  *to = stored_sum(*to, value);
}

template <class T>
INLINE void add_atomically(T value, T *to) {
  if constexpr (same<T, bool>) {
    if (value) *to = true;
  } else if constexpr (is_float<T>) {
    atomicAdd(to, value);
  } else if constexpr (sizeof(T) >= 4) {
    atomicAdd((bits_of<T> *)to, (bits_of<T>)value);
  } else {
    u32 *word = (u32 *)((u64)to & ~3ull), shift = ((u64)to & 3) * 8, mask = (u32)(bits_of<T>)-1 << shift;
    for (u32 seen = *word, assumed = ~seen; seen != assumed;) {
      assumed = seen;
      u32 sum = to_bits(stored_sum(from_word<T>(assumed >> shift), value));
      seen = atomicCAS(word, assumed, (assumed & ~mask) | sum << shift);
    }
  }
}

#if __CUDA_ARCH__ >= 900
INLINE void add_atomically(f16 value, f16 *to) {
  asm volatile("red.add.noftz.f16 [%0], %1;" ::"l"(to), "h"(value.bits) : "memory");
}

INLINE void add_atomically(bf16 value, bf16 *to) {
  asm volatile("red.add.noftz.bf16 [%0], %1;" ::"l"(to), "h"(value.bits) : "memory");
}

INLINE void cluster_arrive() { asm volatile("barrier.cluster.arrive;" ::: "memory"); }
INLINE void cluster_wait() { asm volatile("barrier.cluster.wait;" ::: "memory"); }

/* The same place in the shared memory of another block of the cluster. */
INLINE const void *in_block(const void *place, u32 block) {
  asm("mapa.u64 %0, %0, %1;" : "+l"(place) : "r"(block));
  return place;
}
#elif defined __CUDA_ARCH__
__device__ const void *in_block(const void *place, u32 block);
#endif

/* Each lane is added atomically. Compute capability 9.0 takes 16 bytes in one instruction. */
template <class T, int N>
INLINE void add_lanes(const lanes<T, N> &values, T *to) {
#if __CUDA_ARCH__ >= 900
  if constexpr (sizeof(T) * N % 16 == 0) {
    const auto words = words_of(values);
#define ADD_WORDS(form, kind, word)                                                                                    \
  asm volatile("red.global.add" form " [%0], {%1, %2, %3, %4};" ::"l"((u32 *)to + 4 * n), kind(word(0)),               \
               kind(word(1)), kind(word(2)), kind(word(3))                                                             \
               : "memory")
#define PAIR(i) words.at[4 * n + i]
#define SINGLE(i) bit_cast<f32>(PAIR(i))
    EACH(n, sizeof(T) * N / 16) {
      if constexpr (same<T, f32>) ADD_WORDS(".v4.f32", "f", SINGLE);
      if constexpr (same<T, f16>) ADD_WORDS(".noftz.v4.f16x2", "r", PAIR);
      if constexpr (same<T, bf16>) ADD_WORDS(".noftz.v4.bf16x2", "r", PAIR);
    }
    return;
  }
#endif
  EACH(l, N) add_atomically(values[l], to + l);
}

/* Orders a kernel after those before it, which may still run. One that starts at once needs only what had ended when
 * the leading one let it start. It must not end before them, since the next kernel waits for it alone. */
struct ordering {
  enum { START_WAITING, START_LEADING, START_AT_ONCE };
  const u32 start;

  INLINE ordering(u64 word) : start((u32)word) {
    if (start == START_LEADING) await_earlier_kernels();
    let_next_start();
    if (start == START_WAITING) await_earlier_kernels();
  }
  INLINE ~ordering() {
    if (start == START_AT_ONCE && blockIdx.x == gridDim.x - 1) await_earlier_kernels();
  }
};

INLINE u64 read_scalar(const u64 *block, u64 word) { return block ? block[word] : word; }

/* take() divides `rest` and gives the remainder. source.c has the formula of `magic`. */
struct divisor {
  u64 value, magic;
  INLINE offset take(offset &rest) const {
    offset whole = rest;
    if (sizeof(offset) == 4 || ((u64)rest | value) >> 31 == 0)
      rest = (__umulhi((u32)rest, (u32)magic) + (u32)rest) >> (u32)(magic >> 32);
    else
      rest = (u64)rest / value;
    return whole - rest * (offset)value;
  }
};

template <u32 VALUE>
struct fixed_divisor {
  INLINE offset take(offset &rest) const {
    offset whole = rest;
    rest /= VALUE;
    return whole % VALUE;
  }
};

/* at[across][along]; memory is contiguous along. The odd width spreads a column over the banks. */
template <class T, int SIDE>
struct tile {
  T at[SIDE][SIDE + 1];

  template <int THREADS>
  INLINE void fill(const T *from, offset stride, offset across_left, offset along_left) {
    const int STEP = THREADS / SIDE, along = threadIdx.x % SIDE, across = threadIdx.x / SIDE;
    T loaded[SIDE / STEP] = {};
    EACH(i, SIDE / STEP)
    if (along < along_left && across + i * STEP < across_left) loaded[i] = from[(across + i * STEP) * stride + along];
    EACH(i, SIDE / STEP) at[across + i * STEP][along] = loaded[i];
  }
};

/* A team is GROUPS groups of NEAR members that share a warp, GAP lanes apart. */
template <int ROWS_, int MEMBERS_, bool ROWS_FIRST>
struct team_of {
  static constexpr int ROWS = ROWS_, MEMBERS = MEMBERS_, THREADS = ROWS * MEMBERS, GAP = ROWS_FIRST ? ROWS : 1;
  static constexpr int NEAR = GAP >= 32 ? 1 : MEMBERS < 32 / GAP ? MEMBERS : 32 / GAP, GROUPS = MEMBERS / NEAR;

  INLINE static int row() { return threadIdx.x / (ROWS_FIRST ? 1 : MEMBERS) % ROWS; }
  INLINE static int member() { return threadIdx.x / GAP % MEMBERS; }
};

/* Every member merges the same values in the same order, or in its mirror image, and so ends with the same bits. */
template <class State, int N>
struct alignas(sizeof(State) * N < 16 ? sizeof(State) * N : 16) partials {
  State at[N];

  INLINE void start() { EACH(l, N) at[l].start(); }
  INLINE void merge(const partials other) { EACH(l, N) at[l].merge(other.at[l]); }
  INLINE void take(const partials &from) { *this = from; }
  INLINE void put(partials &to) const { to = *this; }

  template <class Result>
  INLINE lanes<Result, N> results() const {
    lanes<Result, N> values;
    EACH(l, N) values[l] = (Result)at[l].result();
    return values;
  }

  /* Among the first COUNT members of the group, or any later COUNT. */
  template <class team, int COUNT>
  INLINE void merge_near() {
    _Pragma("unroll") for (int apart = 1; apart < team::NEAR && apart < COUNT; apart *= 2) {
      partials other;
      EACH(l, N) other.at[l] = at[l].from_lane(apart * team::GAP);
      merge(other);
    }
  }

  /* The group shares out the reading of COUNT entries. */
  template <class team, int COUNT, class Entry>
  INLINE void merge_entries(Entry entry) {
    const int first = team::member() % (team::NEAR < COUNT ? team::NEAR : COUNT);
    take(*entry(first));
    EACH(i, COUNT / team::NEAR - 1) merge(*entry(first + (i + 1) * team::NEAR));
    merge_near<team, COUNT>();
  }

  template <class team>
  INLINE static partials *place(u8 *shared, int group) {
    return (partials *)shared + (group * team::ROWS + team::row());
  }

  template <class team>
  INLINE void post(u8 *shared) {
    merge_near<team, team::NEAR>();
    if (team::GROUPS > 1 && team::member() % team::NEAR == 0) put(*place<team>(shared, team::member() / team::NEAR));
  }

  template <class team>
  INLINE void gather(u8 *shared) {
    merge_entries<team, team::GROUPS>([=](int group) { return place<team>(shared, group); });
  }

  template <class team>
  INLINE void merge_team(u8 *shared) {
    post<team>(shared);
    __syncthreads();
    if (team::GROUPS > 1) gather<team>(shared);
  }

  template <class team>
  INLINE void post_to_cluster(u8 *shared) {
    if (team::member() == 0) put(*place<team>(shared, team::GROUPS > 1 ? team::GROUPS : 0));
  }

  template <class team, int BLOCKS>
  INLINE void gather_cluster(u8 *shared) {
    const partials *own = place<team>(shared, team::GROUPS > 1 ? team::GROUPS : 0);
    merge_entries<team, BLOCKS>([=](int block) { return (const partials *)in_block(own, block); });
  }
};
