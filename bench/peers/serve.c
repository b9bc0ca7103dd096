#include "serve.h"

#include "../../src/base/clock.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

void require(bool holds, const char *text) {
  if (holds) return;
  (void)fprintf(stderr, "peer: failed: %s\n", text);
  exit(1);
}

void *room_for(size_t bytes) {
  void *memory = NULL;
  REQUIRE(posix_memalign(&memory, 2 << 20, bytes) == 0);
  (void)madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

void *read_file(const char *name, size_t *bytes) {
  struct stat facts;
  FILE *file = fopen(name, "rb");
  require(file && fstat(fileno(file), &facts) == 0, name);
  void *memory = room_for((size_t)facts.st_size);
  require(fread(memory, (size_t)facts.st_size, 1, file) == 1 && fclose(file) == 0, name);
  if (bytes) *bytes = (size_t)facts.st_size;
  return memory;
}

int64_t next_number(char ***arguments) {
  require(**arguments != NULL, "too few arguments");
  return strtoll(*(*arguments)++, NULL, 10);
}

product read_product(char **arguments) {
  product p = {.a = read_file("a", NULL), .b = read_file("b", NULL)};
  p.batch = next_number(&arguments), p.m = next_number(&arguments);
  p.k = next_number(&arguments), p.n = next_number(&arguments);
  p.out = room_for((size_t)(p.batch * p.m * p.n) * sizeof(float));
  return p;
}

void write_product(const product *done, FILE *result) {
  REQUIRE(fwrite(done->out, (size_t)(done->batch * done->m * done->n) * sizeof(float), 1, result) == 1);
}

static double seconds_a_call(int64_t calls) {
  double begin = clock_seconds();
  for (int64_t i = 0; i < calls; i++) peer_call();
  return (clock_seconds() - begin) / (double)calls;
}

int main(int argc, char **argv) {
  (void)argc;
  peer_open(argv + 1);
  printf("\n");
  char line[64];
  while (fflush(stdout) == 0 && fgets(line, sizeof line, stdin)) {
    if (strncmp(line, "time ", 5) == 0) {
      printf("%.17g\n", seconds_a_call(strtoll(line + 5, NULL, 10)));
      continue;
    }
    REQUIRE(strcmp(line, "check\n") == 0);
    FILE *result = fopen("result", "wb");
    REQUIRE(result != NULL);
    peer_check(result);
    REQUIRE(fclose(result) == 0);
    printf("0\n");
  }
  return 0;
}
