/* What the hub says of a model's files, and which of them Sinter needs. A server's words become paths here, so all of
 * them are checked. */
#ifndef SINTER_CLI_HUB_LISTING_H
#define SINTER_CLI_HUB_LISTING_H

#include <sinter/types.h>

enum { COMMIT_LENGTH = 40, SHA1_LENGTH = 40, SHA256_LENGTH = 64 };
/* The limits on one answer or shard index, and on a whole listing. */
enum { MOST_JSON_BYTES = 64 << 20, MOST_LISTED_FILES = 100000 };

typedef struct {
  char *path;                       /* relative, and never leads out of its folder */
  char checksum[SHA256_LENGTH + 1]; /* hexadecimal if the file is wanted; also the name of its blob */
  int64_t size;
  bool large; /* kept outside git */
  bool wanted;
} hub_file;

typedef struct {
  hub_file *files;
  size_t count;
  /* The one file of weights, or else the index of the shards; safetensors if there are any. listing_choose sets it. */
  hub_file *weights;
  bool is_gguf; /* then `weights` is the file, or its first part */
} hub_listing;

/* From the answer to /api/models/NAME/revision/main. */
sn_status read_commit(const char *text, size_t size, char commit[COMMIT_LENGTH + 1]);
/* Adds a page of the answer to /api/models/NAME/tree/COMMIT. */
sn_status listing_add_page(hub_listing *listing, const char *text, size_t size);
/* After the last page, marks as wanted the configs, the tokenizer's files and `weights`. An optional `tag` asks for a
 * GGUF file. */
sn_status listing_choose(hub_listing *listing, const char *tag);
/* Marks the shards that the text of the index names. */
sn_status listing_choose_shards(hub_listing *listing, const char *text, size_t size);
void listing_release(hub_listing *listing);

#endif
