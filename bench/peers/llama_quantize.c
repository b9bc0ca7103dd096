/* llama.cpp's quantizer with its default settings. Arguments: the file of floats, the new file, and the number of its
 * llama_ftype. */
#include <llama.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  if (argc != 4) {
    (void)fputs("usage: llama_quantize FROM TO TYPE\n", stderr);
    return EXIT_FAILURE;
  }
  struct llama_model_quantize_params settings = llama_model_quantize_default_params();
  settings.ftype = (enum llama_ftype)strtol(argv[3], NULL, 10);
  return llama_model_quantize(argv[1], argv[2], &settings) == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
