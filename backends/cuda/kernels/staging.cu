/* Writes a run's scalars, and makes one copy in each row of blocks. See staging.h. */
struct orders {
  u64 *scalar_block;
  u64 scalar_count, copy_count;
  struct {
    u8 *to;
    const u8 *from;
    u64 bytes;
  } copies[COPIES];
  u64 scalars[SCALARS];
};

extern "C" __global__ void stage(const __grid_constant__ orders given) {
  await_inputs();
  if (blockIdx.x == 0 && blockIdx.y == 0)
    for (u32 i = threadIdx.x; i < given.scalar_count; i += blockDim.x) given.scalar_block[i] = given.scalars[i];
  if (blockIdx.y >= given.copy_count) return;

  typedef pack<u32, 4> chunk;
  u8 *to = given.copies[blockIdx.y].to;
  const u8 *from = given.copies[blockIdx.y].from;
  u64 bytes = given.copies[blockIdx.y].bytes;
  u64 chunks = ((u64)to | (u64)from) % sizeof(chunk) == 0 ? bytes / sizeof(chunk) : 0;
  u64 first = (u64)blockIdx.x * blockDim.x + threadIdx.x, step = (u64)gridDim.x * blockDim.x;
  for (u64 i = first; i < chunks; i += step) ((chunk *)to)[i] = ((const chunk *)from)[i];
  for (u64 i = chunks * sizeof(chunk) + first; i < bytes; i += step) to[i] = from[i];
}
