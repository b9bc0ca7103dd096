/* Chooses the file and its reader. */
#include "files.h"
#include "tokenizer/tokenizer.h"

#include <sinter/gguf.h>
#include <stdlib.h>

sn_tokenizer *sn_tokenizer_load(const char *path) {
  if (!path) {
    sn_fail(SN_ERROR_ARGUMENT, "tokenizer_load: path is NULL");
    return NULL;
  }
  char *file = tokenizer_file(path);
  sn_tokenizer *tokenizer = !file ? NULL : sn_is_gguf(file) ? tokenizer_from_gguf(file) : tokenizer_from_json(file);
  free(file);
  return tokenizer;
}
