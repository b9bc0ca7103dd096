/* Fills a matrix of halves with copies of one row. */
extern "C" __global__ void spread(u16 *out, const u16 *row, i64 rows, i64 columns) {
  i64 column = (i64)blockIdx.x * blockDim.x + threadIdx.x;
  for (i64 i = blockIdx.y; i < rows && column < columns; i += gridDim.y) out[i * columns + column] = row[column];
}
