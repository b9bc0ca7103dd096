/* A scan of x [outer, length, inner], a thread to each stretch of STRETCH steps. scan.c defines `combine`, IDENTITY and
 * the accessors. The stretches' totals [outer, stretches, inner] are scanned in turn, and come back as carries. */

struct scan_walk { start: u32, stride: u32, steps: u32 }

fn scan_walk_of(stretch: u32) -> scan_walk {
  let sequence = stretch / given.inner;
  let step = sequence % given.stretches * STRETCH;
  let position = select(step, given.length - 1u - step, given.reverse != 0u);
  return scan_walk((sequence / given.stretches * given.length + position) * given.inner + stretch % given.inner,
                   select(given.inner, 0u - given.inner, given.reverse != 0u), min(STRETCH, given.length - step));
}

fn scan_totals(stretch: u32) {
  let walk = scan_walk_of(stretch);
  var total = IDENTITY;
  for (var i = 0u; i < walk.steps; i++) { total = combine(total, load_x(walk.start + i * walk.stride)); }
  store_y(stretch, total);
}

fn scan_stretch(stretch: u32) {
  let walk = scan_walk_of(stretch);
  var total = load_carry(stretch);
  for (var i = 0u; i < walk.steps; i++) {
    let at = walk.start + i * walk.stride;
    let next = combine(total, load_x(at));
    store_y(at, select(next, total, given.exclusive != 0u));
    total = next;
  }
}

/* Where `inner` is 1, a block moves its stretches through shared memory, so that neighbouring threads touch neighbouring
 * elements. The odd pitch spreads the stretches over the banks. */
var<workgroup> scan_walks: array<scan_walk, THREADS>;
var<workgroup> scan_cells: array<element, THREADS * (STRETCH + 1u)>;

fn scan_move(thread: u32, back: bool) {
  workgroupBarrier();
  let step = thread % STRETCH;
  for (var line = thread / STRETCH; line < THREADS; line += THREADS / STRETCH) {
    let walk = scan_walks[line];
    let at = walk.start + step * walk.stride;
    if step >= walk.steps { continue; }
    let cell = line * (STRETCH + 1u) + step;
    if back { store_y(at, scan_cells[cell]); } else { scan_cells[cell] = load_x(at); }
  }
  workgroupBarrier();
}

fn scan_rows(stretch: u32, thread: u32, totals: bool) {
  var walk = scan_walk_of(stretch);
  var total = IDENTITY;
  if stretch < given.points { total = load_carry(stretch); } else { walk.steps = 0u; }
  scan_walks[thread] = walk;
  scan_move(thread, false);
  for (var cell = thread * (STRETCH + 1u); cell < thread * (STRETCH + 1u) + walk.steps; cell++) {
    let next = combine(total, scan_cells[cell]);
    scan_cells[cell] = select(next, total, given.exclusive != 0u);
    total = next;
  }
  if !totals { scan_move(thread, true); } else if stretch < given.points { store_y(stretch, total); }
}
