/* Runs any fused kernel from a list of its instructions; it follows arithmetic.cu and teams.cu. Threads share the work
 * and merge their results just as those of the generated kernel would, so both give the same bits.
 *
 * DTYPES(X)     X(name) for each dtype, whose number is is_NAME
 * STEPS, WORDS  the room in the parameter
 * REGISTERS     of a thread; each holds the bits of one value, and the first ones hold the reductions' results */
enum { CONSTANT, SCALAR, POSITION, LOAD, COMPUTE, REDUCE, STORE, STORE_ADD, STORE_SUM };
enum { SUM, PROD, MAX, MIN, ARGMAX, ARGMIN };
enum { RUN_PASSES, MERGE_SPLITS, MERGE_SUMS };
enum { AXES = 12, REDUCTIONS = 8, NO_REGISTER = 255, MOST_THREADS = 512 };

/* `from` is the dtype of the first argument, or for a load or store that of its index. At `word` is a constant, a
 * reduction's identity, or an operand: its address, its index's stride, its strides. */
struct step {
  u8 kind, op, dtype, from, to, a, b, c;
  u16 passes, word;
};

/* A team merges by pairs within each `group` of members, and then the groups, `near` of them by pairs. */
struct team_shape {
  u32 rows, members, rows_first, group, near;
};

struct arguments {
  u8 *scratch;
  u32 task, first_pass, end_pass, passes; /* the pass after the last makes the stores of whole rows */
  team_shape team;
  u32 step_count, reduction_count, kept, rank, sizes[AXES]; /* the kept axes come first */
  u32 rows, items, lanes, unroll, splits, split_step, item_step, parts;
  u16 reductions[REDUCTIONS]; /* their steps */
  step steps[STEPS];
  u64 words[WORDS];
};

struct state {
  u64 value;
  offset position;
};

#define OPERATION(name, ...)                                                                                           \
  case OP_##name: return to_bits(__VA_ARGS__);

template <class T>
INLINE u64 compute_as(int op, u64 first, u64 second) {
  const T x = from_word<T>(first), y = from_word<T>(second);
  /* clang-format off */
  if constexpr (!same<T, bool>) switch (op) {
    OPERATION(NEG, op_neg(x)) OPERATION(ABS, op_abs(x)) OPERATION(ADD, op_add(x, y)) OPERATION(SUB, op_sub(x, y))
    OPERATION(MUL, op_mul(x, y)) OPERATION(DIV, op_div(x, y)) OPERATION(MAXIMUM, op_maximum(x, y))
    OPERATION(MINIMUM, op_minimum(x, y)) OPERATION(EQUAL, x == y) OPERATION(NOT_EQUAL, x != y) OPERATION(LESS, x < y)
    OPERATION(LESS_EQUAL, x <= y)
  }
  if constexpr (!is_float<T>) switch (op) {
    OPERATION(NOT, op_not(x)) OPERATION(AND, op_and(x, y)) OPERATION(OR, op_or(x, y)) OPERATION(XOR, op_xor(x, y))
  }
  if constexpr (!is_float<T> && !same<T, bool>) switch (op) {
    OPERATION(SHIFT_LEFT, op_shift_left(x, y)) OPERATION(SHIFT_RIGHT, op_shift_right(x, y))
  }
  if constexpr (!same<T, f64> && !same<T, bool>) switch (op) {
    OPERATION(FMOD, op_fmod(x, y)) OPERATION(POW, op_pow(x, y))
  }
  if constexpr (is_float<T>) switch (op) {
    OPERATION(SQRT, op_sqrt(x)) OPERATION(ROUND, op_round(x)) OPERATION(FLOOR, op_floor(x))
    OPERATION(CEIL, op_ceil(x)) OPERATION(TRUNC, op_trunc(x))
  }
  if constexpr (same<T, f32>) switch (op) {
    OPERATION(EXP, op_exp(x)) OPERATION(EXPM1, op_expm1(x)) OPERATION(LOG, op_log(x)) OPERATION(LOG1P, op_log1p(x))
    OPERATION(SIN, op_sin(x)) OPERATION(COS, op_cos(x)) OPERATION(TAN, op_tan(x)) OPERATION(ASIN, op_asin(x))
    OPERATION(ACOS, op_acos(x)) OPERATION(ATAN, op_atan(x)) OPERATION(SINH, op_sinh(x)) OPERATION(COSH, op_cosh(x))
    OPERATION(TANH, op_tanh(x)) OPERATION(ASINH, op_asinh(x)) OPERATION(ACOSH, op_acosh(x))
    OPERATION(ATANH, op_atanh(x)) OPERATION(ERF, op_erf(x)) OPERATION(ATAN2, op_atan2(x, y))
  }
  /* clang-format on */
  return 0;
}

template <class From>
INLINE u64 cast_to(int dtype, From x) {
#define X(T)                                                                                                           \
  case is_##T: return to_bits(op_cast<T>(x));
  switch (dtype) { DTYPES(X) }
#undef X
  return 0;
}

/* Widening first loses nothing, and leaves four sources in place of one for each dtype. */
INLINE u64 cast(int to, int from, u64 bits) {
  if (from == is_f64) return cast_to(to, from_word<f64>(bits));
  if (from == is_u64) return cast_to(to, bits);
  if (from == is_f32 || from == is_f16 || from == is_bf16)
    return cast_to(to, from == is_f32   ? from_word<f32>(bits)
                       : from == is_f16 ? to_f32(from_word<f16>(bits))
                                        : to_f32(from_word<bf16>(bits)));
  return cast_to(to, from == is_i8 ? (i8)bits : from == is_i16 ? (i16)bits : from == is_i32 ? (i32)bits : (i64)bits);
}

INLINE u64 compute(const step &s, const u64 *values) {
  const u64 x = values[s.a], y = values[s.b];
  if (s.op == OP_CAST) return s.dtype == s.from ? x : cast(s.dtype, s.from, x);
  if (s.op == OP_BITCAST) return x;
  if (s.op == OP_WHERE) return x ? y : values[s.c];
  if (s.op == OP_RANDOM) return op_random(x, y);
  switch (s.from) {
  case is_f32: return compute_as<f32>(s.op, x, y);
  case is_f64: return compute_as<f64>(s.op, x, y);
  case is_i32: return compute_as<i32>(s.op, x, y);
  case is_i64: return compute_as<i64>(s.op, x, y);
  case is_u64: return compute_as<u64>(s.op, x, y);
  default: return compute_as<bool>(s.op, x, y);
  }
}

template <class Extreme>
INLINE state find_extreme(Extreme own, Extreme other) {
  own.merge(other);
  return {to_bits(own.value), own.position};
}

template <class T>
INLINE state merge_as(int op, state own, state other) {
  const T x = from_word<T>(own.value), y = from_word<T>(other.value);
  if (op == ARGMAX) return find_extreme<argmax_of<T>>({x, own.position}, {y, other.position});
  if (op == ARGMIN) return find_extreme<argmin_of<T>>({x, own.position}, {y, other.position});
  return {to_bits(op == SUM    ? op_add(x, y)
                  : op == PROD ? op_mul(x, y)
                  : op == MAX  ? op_maximum(x, y)
                               : op_minimum(x, y))};
}

__device__ __noinline__ state merge(int op, int dtype, state own, state other) {
  switch (dtype) {
  case is_f32: return merge_as<f32>(op, own, other);
  case is_f64: return merge_as<f64>(op, own, other);
  case is_i32: return merge_as<i32>(op, own, other);
  case is_i64: return merge_as<i64>(op, own, other);
  default: return merge_as<u64>(op, own, other);
  }
}

/* Every thread of the block calls it, and gets its team's result. */
__device__ __noinline__ state merge_team(team_shape team, u32 row, u32 member, int op, int dtype, state own) {
  __shared__ state all[MOST_THREADS];
  state *const of_team = all + row * team.members;
  const auto by_pairs = [&](u32 least, u32 end, u32 members) {
    for (u32 apart = least; apart < end; apart *= 2) {
      __syncthreads();
      if ((member & (2 * apart - 1)) == 0 && member < members)
        of_team[member] = merge(op, dtype, of_team[member], of_team[member + apart]);
    }
    __syncthreads();
  };
  of_team[member] = own;
  by_pairs(1, team.group, team.members);
  const u32 width = team.near * team.group < team.members ? team.near * team.group : team.members;
  if (member % team.group == 0 && member < width)
    for (u32 other = member + width; other < team.members; other += width)
      of_team[member] = merge(op, dtype, of_team[member], of_team[other]);
  by_pairs(team.group, width, width);
  own = of_team[0];
  __syncthreads();
  return own;
}

INLINE void add_bits(int dtype, u64 bits, u64 address) {
#define X(T)                                                                                                           \
  case is_##T: return add_atomically(from_word<T>(bits), (T *)address);
  switch (dtype) { DTYPES(X) }
#undef X
}

/* The host puts an operand's size in `op`. */
INLINE void store_bits(const step &s, u64 bits, u64 address) {
  if (s.op == 4) *(u32 *)address = (u32)bits;
  if (s.op == 2) *(u16 *)address = (u16)bits;
  if (s.op == 8) *(u64 *)address = bits;
  if (s.op == 1) *(u8 *)address = (u8)bits;
}

INLINE u64 load_bits(const step &s, u64 address) {
  return s.op == 4 ? *(u32 *)address : s.op == 2 ? *(u16 *)address : s.op == 8 ? *(u64 *)address : *(u8 *)address;
}

INLINE void find_place(const arguments &a, u32 *place, u32 first, u32 end, u32 rest) {
  NO_UNROLL for (u32 axis = end; axis-- > first + 1; rest /= a.sizes[axis]) place[axis] = rest % a.sizes[axis];
  if (first < end) place[first] = rest;
}

INLINE u64 address_of(const arguments &a, const step &s, const u32 *place, const u64 *values) {
  u64 elements = 0;
  NO_UNROLL for (u32 axis = 0; axis < a.rank; axis++) elements += place[axis] * a.words[s.word + 2 + axis];
  if (s.a != NO_REGISTER) elements += a.words[s.word + 1] * (s.from == is_i32 ? (i32)values[s.a] : (i64)values[s.a]);
  return a.words[s.word] + elements * s.op;
}

/* The scratch has each reduction's results for every split and then the merged ones, or each store's sums for every
 * team. A store of sums has its number in `to`. */
INLINE state &partial(const arguments &a, u32 reduction, u32 part, u32 row) {
  return ((state *)a.scratch)[((u64)reduction * (a.parts + 1) + part) * a.rows + row];
}

INLINE f32 &team_sum(const arguments &a, const step &s, u32 team, u32 point) {
  return ((f32 *)a.scratch)[((u64)s.to * a.parts + team) * (a.items * a.lanes) + point];
}

struct worker {
  u64 values[REGISTERS];
  state totals[REDUCTIONS], of_trip[REDUCTIONS];
  u32 place[AXES];
};

INLINE void run_point(const arguments &a, worker &w, u32 pass, u32 team, u32 point) {
  find_place(a, w.place, a.kept, a.rank, point);
  NO_UNROLL for (u32 i = 0; i < a.step_count; i++) {
    if (!(a.steps[i].passes >> pass & 1)) continue;
    const step s = a.steps[i];
    if (s.kind == COMPUTE) {
      w.values[s.to] = compute(s, w.values);
    } else if (s.kind <= SCALAR) {
      w.values[s.to] = a.words[s.word];
    } else if (s.kind == REDUCE) {
      w.of_trip[s.to] = merge(s.op, s.from, w.of_trip[s.to], {w.values[s.a], (offset)point});
    } else if (s.kind == STORE_SUM) {
      team_sum(a, s, team, point) += from_word<f32>(w.values[s.b]);
    } else {
      const u64 address = address_of(a, s, w.place, w.values);
      if (s.kind == LOAD) w.values[s.to] = load_bits(s, address);
      if (s.kind == POSITION) w.values[s.to] = s.dtype == is_i32 ? (u32)address : address;
      if (s.kind == STORE) store_bits(s, w.values[s.b], address);
      if (s.kind == STORE_ADD) add_bits(s.dtype, w.values[s.b], address);
    }
  }
}

INLINE state identity_of(const arguments &a, const step &s) { return {a.words[s.word], highest<offset>()}; }
INLINE u64 result_of(const step &s, state total) { return s.op >= ARGMAX ? (u64)total.position : total.value; }

#define EACH_REDUCTION(s, pass)                                                                                        \
  NO_UNROLL for (u32 r = 0; r < a.reduction_count; r++) if (const step &s = a.steps[a.reductions[r]];                  \
                                                            s.passes >> (pass)&1)

INLINE void run_passes(const arguments &a, u32 team_row, u32 member) {
  worker w;
  const u32 blocks = (a.rows + a.team.rows - 1) / a.team.rows, team = blockIdx.x * a.team.rows + team_row;
  NO_UNROLL for (u32 i = a.step_count; i-- > 0 && a.steps[i].kind >= STORE;) {
    if (a.steps[i].kind != STORE_SUM) continue;
    for (u32 point = member; point < a.items * a.lanes; point += a.team.members)
      team_sum(a, a.steps[i], team, point) = 0;
    __syncthreads();
  }
  NO_UNROLL for (u32 turn = blockIdx.x; turn < blocks * a.splits; turn += gridDim.x) {
    const u32 split = turn / blocks, row = (blocks - 1 - turn % blocks) * a.team.rows + team_row;
    const bool live = row < a.rows;
    find_place(a, w.place, 0, a.kept, row);
    NO_UNROLL for (u32 pass = 0; live && pass < a.first_pass; pass++) {
      EACH_REDUCTION(s, pass) w.values[r] = result_of(s, partial(a, r, a.parts, row));
    }
    NO_UNROLL for (u32 pass = a.first_pass; pass < a.end_pass; pass++) {
      const bool once = pass == a.passes;
      if (once && pass > a.first_pass) __syncthreads(); /* a store may go where the team is still loading */
      const u32 items = !live ? 0 : once ? 1 : a.items, lanes = once ? 1 : a.lanes;
      EACH_REDUCTION(s, pass) w.totals[r] = identity_of(a, s);
      NO_UNROLL for (u32 first = split * a.split_step + member; first < items;
                     first += a.splits * a.team.members * a.unroll) {
        EACH_REDUCTION(s, pass) w.of_trip[r] = identity_of(a, s);
        NO_UNROLL for (u32 u = 0, item = first; u < a.unroll && item < items; u++, item += a.item_step) {
          NO_UNROLL for (u32 lane = 0; lane < lanes; lane++) run_point(a, w, pass, team, item * lanes + lane);
        }
        EACH_REDUCTION(s, pass) w.totals[r] = merge(s.op, s.from, w.totals[r], w.of_trip[r]);
      }
      EACH_REDUCTION(s, pass) {
        const state total = merge_team(a.team, team_row, member, s.op, s.from, w.totals[r]);
        w.values[r] = result_of(s, total);
        if (a.splits > 1 && live && member == 0) partial(a, r, split, row) = total;
      }
    }
  }
}

INLINE void merge_splits(const arguments &a, u32 team_row, u32 member) {
  const u32 row = blockIdx.x * a.team.rows + team_row;
  EACH_REDUCTION(s, a.first_pass) {
    state total = identity_of(a, s);
    NO_UNROLL for (u32 part = member; row < a.rows && part < a.parts; part += a.team.members) {
      total = merge(s.op, s.from, total, partial(a, r, part, row));
    }
    total = merge_team(a.team, team_row, member, s.op, s.from, total);
    if (row < a.rows && member == 0) partial(a, r, a.parts, row) = total;
  }
}

INLINE void merge_sums(const arguments &a, u32 team_row, u32 member) {
  const u32 point = blockIdx.x * a.team.rows + team_row;
  const bool live = point < a.items * a.lanes;
  u32 place[AXES] = {};
  find_place(a, place, a.kept, a.rank, point);
  NO_UNROLL for (u32 i = 0; i < a.step_count; i++) {
    const step &s = a.steps[i];
    if (s.kind != STORE_SUM) continue;
    f32 sum = 0;
    for (u32 part = member; live && part < a.parts; part += a.team.members) sum += team_sum(a, s, part, point);
    const state total = merge_team(a.team, team_row, member, SUM, is_f32, {to_bits(sum)});
    if (live && member == 0)
      store_bits(s, cast_to(s.dtype, from_word<f32>(total.value)), address_of(a, s, place, nullptr));
  }
}

extern "C" __global__ void __launch_bounds__(MOST_THREADS, 2) interpreter(const __grid_constant__ arguments a) {
  const u32 team_row = a.team.rows_first ? threadIdx.x % a.team.rows : threadIdx.x / a.team.members;
  const u32 member = a.team.rows_first ? threadIdx.x / a.team.rows : threadIdx.x % a.team.members;
  if (a.task == RUN_PASSES) run_passes(a, team_row, member);
  if (a.task == MERGE_SPLITS) merge_splits(a, team_row, member);
  if (a.task == MERGE_SUMS) merge_sums(a, team_row, member);
}
