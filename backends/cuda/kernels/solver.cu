/* What cuSOLVER and cuBLAS leave to their caller. Matrices lie by columns. */

struct copy_orders {
  T *to;
  const T *from;
  i64 count, rows, columns;        /* of `to`, which is dense */
  i64 step, row_step, column_step; /* of `from`: to the next matrix, row and column */
  i64 given_columns, only_lower;   /* the other columns, and the rest of the matrix, become 0 */
};

extern "C" __global__ void copy_matrices(const copy_orders how) {
  const i64 each = how.rows * how.columns, threads = (i64)gridDim.x * blockDim.x;
  for (i64 i = (i64)blockIdx.x * blockDim.x + threadIdx.x; i < how.count * each; i += threads) {
    const i64 matrix = i / each, column = i % each / how.rows, row = i % how.rows;
    const bool given = column < how.given_columns && (!how.only_lower || row >= column);
    how.to[i] = given ? how.from[matrix * how.step + row * how.row_step + column * how.column_step] : (T)0;
  }
}

/* The batched routines take a list of the matrices' addresses. */
extern "C" __global__ void list_matrices(T **list, T *first, i64 step, i64 count) {
  for (i64 i = (i64)blockIdx.x * blockDim.x + threadIdx.x; i < count; i += (i64)gridDim.x * blockDim.x)
    list[i] = first + i * step;
}

/* A block for each matrix turns its swaps of rows, which count from 1, into a permutation. */
extern "C" __global__ void order_rows(i32 *orders, i32 *odd, const i32 *pivots, i64 count, i64 rows, i64 swaps) {
  for (i64 matrix = blockIdx.x; matrix < count; matrix += gridDim.x) {
    i32 *order = orders + matrix * rows, parity = 0;
    for (i64 i = threadIdx.x; i < rows; i += blockDim.x) order[i] = (i32)i;
    __syncthreads();
    for (i64 i = 0; threadIdx.x == 0 && i < swaps; i++) {
      const i64 other = (i64)pivots[matrix * swaps + i] - 1;
      if (other <= i || other >= rows) continue;
      const i32 moved = order[i];
      order[i] = order[other];
      order[other] = moved;
      parity ^= 1;
    }
    if (threadIdx.x == 0) odd[matrix] = parity;
  }
}
