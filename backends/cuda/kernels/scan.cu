/* Scans x [outer, length, inner] along its length, in STATE, a reduction of T.
 *
 * A team of MEMBERS x COLUMNS threads walks along one segment of the length, for COLUMNS x LANES neighbouring columns.
 * Each step, a member takes RUN consecutive positions. Where the length has several segments, a first launch with
 * TOTALS finds each one's total, and the second starts each from the totals before it. */
typedef STATE<T> state;
constexpr int TEAM = MEMBERS * COLUMNS, NEAR = TEAM < 32 ? MEMBERS : 32 / COLUMNS, GROUPS = MEMBERS / NEAR;

struct line {
  state at[LANES];
  INLINE void start() { EACH(l, LANES) at[l].start(); }
  INLINE void merge(const line &other) { EACH(l, LANES) at[l].merge(other.at[l]); }
  INLINE line from_member(int near) const {
    line other;
    EACH(l, LANES)
    other.at[l].value = __shfl_sync(~0u, at[l].value, near * COLUMNS + threadIdx.x % COLUMNS, NEAR * COLUMNS);
    return other;
  }
};

struct run {
  line at[RUN];
};

/* With CONTIGUOUS, inner is 1 and a run is one aligned access. */
struct walker {
  i64 first_place, step, end; /* `step` is negative in a reverse scan */

  INLINE i64 place(i64 position) const { return first_place + position * step; }
  INLINE i64 run_place(i64 first) const { return place(step < 0 ? first + RUN - 1 : first); }

  INLINE run load(const T *x, i64 first) const {
    run values;
    EACH(i, RUN) values.at[i].start();
    if (CONTIGUOUS && first < end) {
      pack<T, RUN> all = *(const pack<T, RUN> *)(x + run_place(first));
      EACH(i, RUN) values.at[i].at[0].value = step < 0 ? all.at[RUN - 1 - i] : all.at[i];
    }
    EACH(i, RUN) if (!CONTIGUOUS && first + i < end) {
      pack<T, LANES> all = *(const pack<T, LANES> *)(x + place(first + i));
      EACH(l, LANES) values.at[i].at[l].value = all.at[l];
    }
    return values;
  }

  INLINE void store(T *y, i64 first, const run &values) const {
    if (CONTIGUOUS && first < end) {
      pack<T, RUN> all;
      EACH(i, RUN) all.at[i] = step < 0 ? values.at[RUN - 1 - i].at[0].value : values.at[i].at[0].value;
      *(pack<T, RUN> *)(y + run_place(first)) = all;
    }
    EACH(i, RUN) if (!CONTIGUOUS && first + i < end) {
      pack<T, LANES> all;
      EACH(l, LANES) all.at[l] = values.at[i].at[l].value;
      *(pack<T, LANES> *)(y + place(first + i)) = all;
    }
  }
};

/* Gives what the members before this one hold, on top of `carry`, and adds the whole team's to `carry`. Calls use the
 * two halves of the shared memory in turn, so that one barrier is enough. */
INLINE line scan_team(line own, line &carry, int half) {
  __shared__ line totals[2][THREADS / 32 * COLUMNS];
  const int member = threadIdx.x / COLUMNS % MEMBERS, near = member % NEAR;
  _Pragma("unroll") for (int apart = 1; apart < NEAR; apart *= 2) {
    line earlier = own.from_member((near - apart) & (NEAR - 1));
    if (near >= apart) own.merge(earlier);
  }
  line before = carry, previous = own.from_member((near - 1) & (NEAR - 1)), all;
  if (GROUPS == 1) {
    all = own.from_member(NEAR - 1);
  } else {
    line *groups = totals[half] + threadIdx.x / TEAM * GROUPS * COLUMNS + threadIdx.x % COLUMNS;
    if (near == NEAR - 1) groups[member / NEAR * COLUMNS] = own;
    __syncthreads();
    all.start();
    line earlier = all;
    EACH(group, GROUPS) {
      if (group == member / NEAR) earlier = all;
      all.merge(groups[group * COLUMNS]);
    }
    before.merge(earlier);
  }
  if (near > 0) before.merge(previous);
  carry.merge(all);
  return before;
}

extern "C" __global__ void __launch_bounds__(THREADS, 2)
    scan(const T *x, T *y, line *totals, i64 outer, i64 length, i64 inner, i64 segments, i64 segment_length,
         bool reverse, bool exclusive) {
  await_inputs();
  const int member = threadIdx.x / COLUMNS % MEMBERS;
  const i64 stripes = (inner + COLUMNS * LANES - 1) / (COLUMNS * LANES);
  const i64 team = (i64)blockIdx.x * (THREADS / TEAM) + threadIdx.x / TEAM, segment = blockIdx.y;
  const i64 column = (team % stripes * COLUMNS + threadIdx.x % COLUMNS) * LANES, begin = segment * segment_length;
  const i64 end = begin + segment_length < length ? begin + segment_length : length;
  const bool live = team / stripes < outer && column < inner;
  const walker walk = {(team / stripes * length + (reverse ? length - 1 : 0)) * inner + column,
                       reverse ? -inner : inner, live ? end : 0};
  totals += (team * COLUMNS + threadIdx.x % COLUMNS) * segments;

  line carry, own;
  carry.start();
  if (!TOTALS && segments > 1) {
    own.start();
    for (i64 earlier = member; live && earlier < segment; earlier += MEMBERS) own.merge(totals[earlier]);
    scan_team(own, carry, 1);
  }
  run next = walk.load(x, begin + member * RUN);
  int half = 0;
  for (i64 step = begin; step < end; step += MEMBERS * RUN, half ^= 1) {
    run values = next;
    next = walk.load(x, step + (MEMBERS + member) * RUN);
    own = values.at[0];
    EACH(i, RUN - 1) own.merge(values.at[i + 1]);
    line running = scan_team(own, carry, half);
    EACH(i, RUN) {
      line before = running;
      running.merge(values.at[i]);
      EACH(l, LANES) values.at[i].at[l].value = exclusive ? before.at[l].value : running.at[l].value;
    }
    if (!TOTALS) walk.store(y, step + member * RUN, values);
  }
  if (TOTALS && live && member == 0) totals[segment] = carry;
}
