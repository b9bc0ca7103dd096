/* Copies a matrix of halves into a dense one with other sizes, which is cut short or filled up with zeros. */
struct arguments {
  const u16 *from;
  u16 *to; /* aligned to 16 bytes */
  u32 from_lines, from_length, from_apart, to_length, to_elements;
};

extern "C" __global__ void __launch_bounds__(256) repitch(const arguments a) {
  await_inputs();
  const u32 first = (blockIdx.x * 256 + threadIdx.x) * 8;
  u32 line = first / a.to_length, column = first % a.to_length;
  loaded<bf16, 1> values[8];
  EACH(e, 8) {
    values[e].load((const bf16 *)a.from + (u64)line * a.from_apart + column,
                   line < a.from_lines && column < a.from_length);
    if (++column == a.to_length) line++, column = 0;
  }
  pack<u32, 4> words;
  EACH(n, 4) words.at[n] = values[2 * n].words.at[0] | values[2 * n + 1].words.at[0] << 16;
  if (first + 8 <= a.to_elements)
    *(pack<u32, 4> *)(a.to + first) = words;
  else
    EACH(e, 8) if (first + e < a.to_elements) a.to[first + e] = (u16)values[e].words.at[0];
}
