/* Adds up the parts that blocks have found of a weight's gradient, in a fixed order. ELEMENT is the weight's type. */
enum { THREADS = 256, WIDTH = 8, WARPS = THREADS / 32 };

/* `parts` is [count, weights]. A block has WIDTH weights. */
extern "C" __global__ void __launch_bounds__(THREADS)
    weight_total(const f32 *parts, ELEMENT *total, u32 count, u32 weights) {
  __shared__ f32 of_warps[WARPS][WIDTH];
  await_inputs();
  const u32 n = blockIdx.x * WIDTH + threadIdx.x % WIDTH;
  f32 sum = 0;
#pragma unroll 8
  for (u32 part = threadIdx.x / WIDTH; part < count && n < weights; part += THREADS / WIDTH)
    sum += parts[(u64)part * weights + n];
  for (int apart = WIDTH; apart < 32; apart *= 2) sum += __shfl_xor_sync(~0U, sum, apart);
  if (threadIdx.x % 32 < WIDTH) of_warps[threadIdx.x / 32][threadIdx.x % 32] = sum;
  __syncthreads();
  if (threadIdx.x >= WIDTH || n >= weights) return;
  EACH(warp, WARPS - 1) sum += of_warps[warp + 1][threadIdx.x];
  total[n] = from_f32<ELEMENT>(sum);
}
