/* A text file as windows of tokens, and the files that tell how it was tokenized. */
#ifndef SINTER_CLI_TRAIN_CORPUS_H
#define SINTER_CLI_TRAIN_CORPUS_H

#include <sinter/models.h>

enum { BYTE_TOKENS = 256 };

/* Examples are a window of ids and the id after each, both i32. */
typedef struct {
  int32_t *ids;
  size_t count, held_out; /* the last `held_out` ids are not trained on */
  uint64_t fingerprint;
  sn_dataset *train, *test;
} corpus;

/* With the tokenizer of the model in `folder`, or with no folder as bytes. Close it also after a failure. */
sn_status corpus_read(corpus *c, const char *path, const char *encoding, const char *folder, int64_t vocabulary);
/* Holds out the end of the text, and picks up to `most_tested` windows of it, evenly spread. */
sn_status corpus_cut(corpus *c, const char *path, int64_t length, double holdout, int64_t most_tested);
void corpus_close(corpus *c);

/* Copies the tokenizer of the model in `from` to `to`, or with `from` NULL writes one whose tokens are the bytes. */
sn_status save_tokenizer(const char *from, const char *to);

#endif
