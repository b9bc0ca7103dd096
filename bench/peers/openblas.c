#include "serve.h"

#include <cblas.h>

static product p;

void peer_open(char **arguments) {
  p = read_product(arguments);
  printf("%s", openblas_get_config());
}

void peer_call(void) {
  int m = (int)p.m, k = (int)p.k, n = (int)p.n;
  for (int64_t i = 0; i < p.batch; i++) {
    const float *a = p.a + i * m * k, *b = p.b + i * k * n;
    if (n == 1)
      cblas_sgemv(CblasRowMajor, CblasNoTrans, m, k, 1, a, k, b, 1, 0, p.out + i * m, 1);
    else
      cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, 1, a, k, b, n, 0, p.out + i * m * n, n);
  }
}

void peer_check(FILE *result) {
  peer_call();
  write_product(&p, result);
}
