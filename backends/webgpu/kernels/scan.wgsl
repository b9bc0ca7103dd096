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
