/* A tiled matmul. A block of SIDE x SIDE threads makes a tile of the result, and each thread BLOCKS x BLOCKS blocks of
 * 4 x 4 in it. matmul.c defines the sizes; quad_a and quad_b, which read up to four neighbouring elements; and `deliver`.
 *
 * The lines of an operand are a's rows or b's columns. Its tile holds DEPTH steps of k for each, as blocks of 4 x 4 that
 * keep the orientation they have in memory: vector j of block (steps, lines) is at (4 steps + j) PITCH + lines. So every
 * access is a whole vector, and the odd pitch spreads a block over the banks. */
const TILE_QUADS = SIDE * BLOCKS;
const TILE_PITCH = TILE_QUADS + 1u;

var<workgroup> tile_a: array<vec4f, DEPTH * TILE_PITCH>;
var<workgroup> tile_b: array<vec4f, DEPTH * TILE_PITCH>;

/* Where a thread's nth vector lies: its line and step within the tile, then its place there. */
fn tile_share(thread: u32, n: u32, along_k: bool) -> vec3u {
  let number = thread + n * THREADS;
  if along_k {
    let line = number / (DEPTH / 4u);
    let step = number % (DEPTH / 4u) * 4u;
    return vec3u(line, step, (step + line % 4u) * TILE_PITCH + line / 4u);
  }
  let step = number / TILE_QUADS;
  return vec3u(number % TILE_QUADS * 4u, step, step * TILE_PITCH + number % TILE_QUADS);
}

/* The offset of the vector at (line, step), and how many elements lie within `limits` from there on. */
fn tile_source(at: vec2u, limits: vec2u, stride: u32, along_k: bool) -> vec2u {
  let left = select(vec2u(), limits - at, all(at < limits));
  return select(vec2u(at.y * stride + at.x, left.x), vec2u(at.x * stride + at.y, left.y), along_k);
}

struct tile_task { batch: u32, row: u32, column: u32, end: u32, thread: u32 }

/* The thread's nth vectors of a and of b, for the tile that begins at `step`. */
fn tile_fetch(task: tile_task, step: u32, n: u32) -> mat2x4f {
  if n >= FETCHES { return mat2x4f(); }
  let a = tile_source(vec2u(task.row, step) + tile_share(task.thread, n, A_ALONG_K).xy, vec2u(given.m, task.end),
                      given.a_stride, A_ALONG_K);
  let b = tile_source(vec2u(task.column, step) + tile_share(task.thread, n, B_ALONG_K).xy, vec2u(given.n, task.end),
                      given.b_stride, B_ALONG_K);
  return mat2x4f(quad_a(task.batch * given.a_batch + a.x, a.y), quad_b(task.batch * given.b_batch + b.x, b.y));
}

fn tile_keep(thread: u32, n: u32, fetched: mat2x4f) {
  if n >= FETCHES { return; }
  tile_a[tile_share(thread, n, A_ALONG_K).z] = fetched[0];
  tile_b[tile_share(thread, n, B_ALONG_K).z] = fetched[1];
}

/* A vector for each line. */
fn block_of_a(at: u32) -> mat4x4f {
  let block = mat4x4f(tile_a[at], tile_a[at + TILE_PITCH], tile_a[at + 2u * TILE_PITCH], tile_a[at + 3u * TILE_PITCH]);
  if A_ALONG_K { return block; }
  return transpose(block);
}

/* A vector for each step. */
fn block_of_b(at: u32) -> mat4x4f {
  let block = mat4x4f(tile_b[at], tile_b[at + TILE_PITCH], tile_b[at + 2u * TILE_PITCH], tile_b[at + 3u * TILE_PITCH]);
  if B_ALONG_K { return transpose(block); }
  return block;
}

fn add_row(sums: vec4f, a: vec4f, b: mat4x4f) -> vec4f {
  return fma(a.wwww, b[3], fma(a.zzzz, b[2], fma(a.yyyy, b[1], fma(a.xxxx, b[0], sums))));
}

fn add_block(sums: mat4x4f, a: mat4x4f, b: mat4x4f) -> mat4x4f {
  return mat4x4f(add_row(sums[0], a[0], b), add_row(sums[1], a[1], b),
                 add_row(sums[2], a[2], b), add_row(sums[3], a[3], b));
}

/* Blocks go through the tiles of a matrix, then the batch, then the parts that k is cut into. */
fn multiply_tile(block: u32, thread: u32) {
  let tile_row = block / given.tiles_across;
  let matrix = tile_row / given.tiles_down;
  let start = matrix / given.batch * given.part_depth;
  let task = tile_task(matrix % given.batch, tile_row % given.tiles_down * 4u * TILE_QUADS,
                       block % given.tiles_across * 4u * TILE_QUADS, min(start + given.part_depth, given.k), thread);
  let down = thread / SIDE;
  let across = thread % SIDE;
  var upper_left = mat4x4f();
  var upper_right = mat4x4f();
  var lower_left = mat4x4f();
  var lower_right = mat4x4f();
  var first = tile_fetch(task, start, 0u);
  var second = tile_fetch(task, start, 1u);
  for (var step = start; step < task.end; step += DEPTH) {
    tile_keep(thread, 0u, first);
    tile_keep(thread, 1u, second);
    workgroupBarrier();
    first = tile_fetch(task, step + DEPTH, 0u);
    second = tile_fetch(task, step + DEPTH, 1u);
    for (var at = 0u; at < DEPTH * TILE_PITCH; at += 4u * TILE_PITCH) {
      let upper = block_of_a(at + down);
      let left = block_of_b(at + across);
      upper_left = add_block(upper_left, upper, left);
      if BLOCKS > 1u {
        let lower = block_of_a(at + down + SIDE);
        let right = block_of_b(at + across + SIDE);
        upper_right = add_block(upper_right, upper, right);
        lower_left = add_block(lower_left, lower, left);
        lower_right = add_block(lower_right, lower, right);
      }
    }
    workgroupBarrier();
  }
  /* Moving the sums up a row at a time keeps them in registers, and the epilogue's code to one copy. */
  for (var i = 0u; i < 4u * BLOCKS * BLOCKS; i++) {
    let row = task.row + 4u * (down + i / 8u * SIDE) + i % 4u;
    let column = task.column + 4u * (across + i / 4u % 2u * SIDE);
    if row < given.m && column < given.n { deliver(matrix * given.m + row, column, upper_left[0]); }
    upper_left = mat4x4f(upper_left[1], upper_left[2], upper_left[3], upper_right[0]);
    if BLOCKS > 1u {
      upper_right = mat4x4f(upper_right[1], upper_right[2], upper_right[3], lower_left[0]);
      lower_left = mat4x4f(lower_left[1], lower_left[2], lower_left[3], lower_right[0]);
      lower_right = mat4x4f(lower_right[1], lower_right[2], lower_right[3], vec4f());
    }
  }
}

/* The parts' sums are [parts, rows, quads]. */
fn keep_part(row: u32, column: u32, sums: vec4f) { store_parts(row * given.quads + column / 4u, bitcast<vec4u>(sums)); }

fn add_parts(quad: u32) {
  var sums = vec4f();
  for (var part = 0u; part < given.parts; part++) { sums += bitcast<vec4f>(load_parts(part * given.points + quad)); }
  deliver(quad / given.quads, quad % given.quads * 4u, sums);
}
