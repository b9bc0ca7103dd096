/* oneDNN 3's matmul primitive, made once, on row-major operands. */
#include "serve.h"

#include <dnnl.h>

#define MUST(call) REQUIRE((call) == dnnl_success)

static product p;
static dnnl_engine_t engine;
static dnnl_stream_t stream;
static dnnl_primitive_t matmul;
static dnnl_exec_arg_t operands[] = {{DNNL_ARG_SRC, NULL}, {DNNL_ARG_WEIGHTS, NULL}, {DNNL_ARG_DST, NULL}};

static dnnl_memory_desc_t add_operand(int place, int64_t rows, int64_t columns, float *data) {
  dnnl_memory_desc_t layout = NULL;
  MUST(dnnl_memory_desc_create_with_tag(&layout, 3, (dnnl_dims_t){p.batch, rows, columns}, dnnl_f32, dnnl_abc));
  MUST(dnnl_memory_create(&operands[place].memory, layout, engine, data));
  return layout;
}

void peer_open(char **arguments) {
  p = read_product(arguments);
  MUST(dnnl_engine_create(&engine, dnnl_cpu, 0));
  MUST(dnnl_stream_create(&stream, engine, dnnl_stream_default_flags));
  dnnl_primitive_desc_t description = NULL;
  MUST(dnnl_matmul_primitive_desc_create(&description, engine, add_operand(0, p.m, p.k, p.a),
                                         add_operand(1, p.k, p.n, p.b), NULL, add_operand(2, p.m, p.n, p.out), NULL));
  MUST(dnnl_primitive_create(&matmul, description));
  printf("oneDNN %d.%d.%d", dnnl_version()->major, dnnl_version()->minor, dnnl_version()->patch);
}

void peer_call(void) {
  MUST(dnnl_primitive_execute(matmul, stream, 3, operands));
  MUST(dnnl_stream_wait(stream));
}

void peer_check(FILE *result) {
  peer_call();
  write_product(&p, result);
}
