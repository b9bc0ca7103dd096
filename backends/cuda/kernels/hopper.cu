/* The instructions of compute capability 9.0a that a pipelined product is made of. A place in shared memory is its
 * 32-bit address there. HALF_NAME is "bf16" or "f16". */
const int GROUP = 128; /* threads that work on one product */
const int LINE = 128;  /* bytes of a box */

extern __shared__ __align__(1024) u8 shared[];

struct alignas(128) tensor_map {
  u64 opaque[16];
};

INLINE u32 shared_address(const void *place) { return (u32)__cvta_generic_to_shared(place); }

/* Passes once it has had its arrivals and the bytes that it was told to expect, and then starts anew. */
struct barrier {
  u32 place;

  INLINE void start(int arrivals) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(place), "r"(arrivals) : "memory");
  }
  INLINE void arrive() const { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(place) : "memory"); }
  INLINE void arrive_expecting(int bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(place), "r"(bytes) : "memory");
  }
  INLINE void arrive_in_block(u32 block) const {
    asm volatile("{ .reg .b32 there; mapa.shared::cluster.u32 there, %0, %1;"
                 "mbarrier.arrive.shared::cluster.b64 _, [there]; }" ::"r"(place),
                 "r"(block)
                 : "memory");
  }
  /* For its first passing with parity 0, its second with 1, and so on. At the start, parity 1 does not wait. */
  INLINE void wait(u32 parity) const {
    asm volatile("{ .reg .pred passed; again: mbarrier.try_wait.parity.shared::cta.b64 passed, [%0], %1;"
                 "@!passed bra again; }" ::"r"(place),
                 "r"(parity)
                 : "memory");
  }
};

/* Where a reader or a writer is in a ring of stages, each with a barrier that says it is full and one that it is empty.
 */
template <int STAGES>
struct ring_place {
  int stage;
  u32 parity;

  INLINE void advance() {
    if (++stage == STAGES) stage = 0, parity ^= 1;
  }
};

/* True in one lane of the warp. */
INLINE bool elected() {
  u32 chosen;
  asm volatile("{ .reg .pred chosen; elect.sync _|chosen, 0xffffffff; selp.u32 %0, 1, 0, chosen; }" : "=r"(chosen));
  return chosen;
}

INLINE void publish_barriers() { asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory"); }

/* What lies outside the matrix arrives as zeros. */
INLINE void copy_box(u32 to, const tensor_map &from, int inner, int outer, barrier done) {
  asm volatile(
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], [%4];" ::"r"(
          to),
      "l"(&from), "r"(inner), "r"(outer), "r"(done.place)
      : "memory");
}

/* To the same place, and the same barrier, in each of the cluster's blocks. */
template <int BLOCKS>
INLINE void copy_box_to_all(u32 to, const tensor_map &from, int inner, int outer, barrier done) {
  asm volatile("cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster"
               " [%0], [%1, {%2, %3}], [%4], %5;" ::"r"(to),
               "l"(&from), "r"(inner), "r"(outer), "r"(done.place), "h"((u16)((1 << BLOCKS) - 1))
               : "memory");
}

/* Among the four warps of one group. */
INLINE void wait_for_group(int group) { asm volatile("bar.sync %0, 128;" ::"r"(group + 1) : "memory"); }

/* From a map of rank 4. */
INLINE void copy_rows(u32 to, const tensor_map &from, int row, int head, int batch, barrier done) {
  asm volatile("cp.async.bulk.tensor.4d.shared::cluster.global.mbarrier::complete_tx::bytes"
               " [%0], [%1, {0, %2, %3, %4}], [%5];" ::"r"(to),
               "l"(&from), "r"(row), "r"(head), "r"(batch), "r"(done.place)
               : "memory");
}

INLINE void copy_bytes(u32 to, const void *from, int bytes, barrier done) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
               "l"(from), "r"(bytes), "r"(done.place)
               : "memory");
}

template <int COUNT>
INLINE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
}

template <int COUNT>
INLINE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
}

/* A box has lines of 64 halves. This is where the copy engine leaves an eighth of one: the twist spreads the same
 * eighth of eight lines over all banks. */
INLINE u32 swizzled(int line, int eighth) { return line * LINE + (eighth ^ line % 8) * 16; }

/* Of a box at a multiple of 1,024 bytes. Adding 1 to it moves it by 16 bytes. */
INLINE u64 box_descriptor(u32 place) { return (place & 0x3ffff) >> 4 | (u64)64 << 16 | (u64)64 << 32 | (u64)1 << 62; }

#define SUMS_8(i)                                                                                                      \
  "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3]), "+f"(sums[i + 4]), "+f"(sums[i + 5]),        \
      "+f"(sums[i + 6]), "+f"(sums[i + 7])
#define SUMS_32(i) SUMS_8(i), SUMS_8(i + 8), SUMS_8(i + 16), SUMS_8(i + 24)
#define TEN(tens)                                                                                                      \
  "%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3,%" #tens "4,%" #tens "5,%" #tens "6,%" #tens "7,%" #tens            \
  "8,%" #tens "9,"

/* A group starts sums[64, 128] (+)= a[64, 16] b[128, 16]^T. The lines of b run along the depth, and those of a too
 * unless A_ACROSS. Thread t has the rows t / 32 * 16 + t % 32 / 4 + {0, 8} of the columns 8 j + t % 4 * 2 + {0, 1}. */
template <int A_ACROSS>
INLINE void start_wide(f32 (&sums)[64], u64 a, u64 b, bool adds) {
  asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %66, 0;"
               "wgmma.mma_async.sync.aligned.m64n128k16.f32." HALF_NAME "." HALF_NAME " {" TEN() TEN(1) TEN(2) TEN(3)
                   TEN(4) TEN(5) "%60,%61,%62,%63}, %64, %65, adds, 1, 1, %67, 0; }"
               : SUMS_32(0), SUMS_32(32)
               : "l"(a), "l"(b), "r"((u32)adds), "n"(A_ACROSS));
}

/* The same for sums[64, 64]. */
INLINE void start_square(f32 (&sums)[32], u64 a, u64 b, bool adds) {
  asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %34, 0;"
               "wgmma.mma_async.sync.aligned.m64n64k16.f32." HALF_NAME "." HALF_NAME " {" TEN() TEN(1)
                   TEN(2) "%30,%31}, %32, %33, adds, 1, 1, 0, 0; }"
               : SUMS_32(0)
               : "l"(a), "l"(b), "r"((u32)adds));
}

/* The same with a in registers, spread as sums are and rounded in pairs. The lines of b run along the depth unless
 * B_ACROSS. */
template <int B_ACROSS>
INLINE void start_square(f32 (&sums)[32], const u32 *a, u64 b, bool adds) {
  asm volatile("{ .reg .pred adds; setp.ne.b32 adds, %37, 0;"
               "wgmma.mma_async.sync.aligned.m64n64k16.f32." HALF_NAME "." HALF_NAME " {" TEN() TEN(1)
                   TEN(2) "%30,%31}, {%32,%33,%34,%35}, %36, adds, 1, 1, %38; }"
               : SUMS_32(0)
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"((u32)adds), "n"(B_ACROSS));
}

/* The assembler of CUDA 13.0 takes a product for the last use of the registers of its `a`, even in a loop. So each
 * product needs an `a` that was computed for it. `zero` is one that the compiler cannot know. */
template <int COUNT>
INLINE void renew(u32 (&a)[COUNT], u32 zero) {
  EACH(i, COUNT) asm volatile("xor.b32 %0, %0, %1;" : "+r"(a[i]) : "r"(zero) : "memory");
}

INLINE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void end_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

/* Until no more than the last LEFT batches are under way. */
template <int LEFT>
INLINE void await_products() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(LEFT) : "memory");
}

/* Keeps the compiler from moving a use or a change of these past the neighbouring start or wait. */
template <int COUNT>
INLINE void settle(f32 (&values)[COUNT]) {
  EACH(i, COUNT) asm volatile("" : "+f"(values[i])::"memory");
}

template <int COUNT>
INLINE void settle(u32 (&values)[COUNT]) {
  EACH(i, COUNT) asm volatile("" : "+r"(values[i])::"memory");
}

/* Four 8 by 8 matrices of halves, each spread over the warp. Lane 8 i + j says where column j of matrix i goes. */
INLINE void store_transposed(u32 place, const u32 (&pairs)[4]) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.trans.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(place), "r"(pairs[0]),
               "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
               : "memory");
}

/* The same with rows for columns. */
INLINE void store_matrices(u32 place, const u32 *pairs) {
  asm volatile("stmatrix.sync.aligned.m8n8.x4.shared.b16 [%0], {%1, %2, %3, %4};" ::"r"(place), "r"(pairs[0]),
               "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3])
               : "memory");
}

INLINE void load_matrices(u32 place, u32 *pairs) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(pairs[0]), "=r"(pairs[1]), "=r"(pairs[2]), "=r"(pairs[3])
               : "r"(place)
               : "memory");
}
