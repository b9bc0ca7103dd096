#include "hub/listing.h"

#ifdef SINTER_HAS_JANSSON
#include "text/gguf_choice.h"
#include "text/json.h"

#include <stdlib.h>

enum { LONGEST_PATH = 1024 };
static const int64_t largest_file = (int64_t)1 << 42;

static sn_status fail_memory(void) { return sn_fail(SN_ERROR_MEMORY, "out of host memory"); }

static bool is_hexadecimal(const char *text, size_t length) {
  return text && strspn(text, "0123456789abcdef") == length && !text[length];
}

sn_status read_commit(const char *text, size_t size, char commit[COMMIT_LENGTH + 1]) {
  json_t *answer = parse_json_object(text, size, 0, "the hub's answer");
  if (!answer) return sn_last_status();
  const char *sha = json_string_value(json_object_get(answer, "sha"));
  bool valid = is_hexadecimal(sha, COMMIT_LENGTH);
  if (valid) memcpy(commit, sha, COMMIT_LENGTH + 1);
  json_decref(answer);
  return valid ? SN_OK : sn_fail(SN_ERROR_FILE, "the hub's answer names no valid commit");
}

/* No part between slashes is empty, "." or "..". */
static bool stays_inside(const char *path) {
  for (;; path++) {
    size_t length = strcspn(path, "/");
    if (length <= 2 && strspn(path, ".") == length) return false;
    if (!*(path += length)) return true;
  }
}

/* There is room for it. */
static sn_status add_entry(hub_listing *listing, const json_t *entry) {
  const char *type = json_string_value(json_object_get(entry, "type"));
  const char *path = json_string_value(json_object_get(entry, "path"));
  if (!type || !path) return sn_fail(SN_ERROR_FILE, "an entry in the hub's list of files has no type or no path");
  if (!stays_inside(path))
    return sn_fail(SN_ERROR_FILE, "the hub lists a file whose name could lead out of the cache: %.200s", path);
  /* No model needs such a name, and on some systems a backslash parts folders. */
  if (strcmp(type, "file") != 0 || strchr(path, '\\') || strlen(path) > LONGEST_PATH) return SN_OK;
  const json_t *large = json_object_get(entry, "lfs");
  const json_t *facts = json_is_object(large) ? large : entry, *size = json_object_get(facts, "size");
  hub_file file = {strdup(path), .size = json_is_integer(size) ? json_integer_value(size) : -1,
                   .large = facts == large};
  if (!file.path) return fail_memory();
  const char *checksum = json_string_value(json_object_get(facts, "oid"));
  if (is_hexadecimal(checksum, file.large ? SHA256_LENGTH : SHA1_LENGTH))
    memcpy(file.checksum, checksum, strlen(checksum));
  listing->files[listing->count++] = file;
  return SN_OK;
}

static sn_status add_entries(hub_listing *listing, const json_t *entries) {
  size_t count = json_array_size(entries);
  if (!json_is_array(entries)) return sn_fail(SN_ERROR_FILE, "the hub's list of files is not a JSON array");
  if (listing->count + count > MOST_LISTED_FILES)
    return sn_fail(SN_ERROR_FILE, "the hub lists more than %d files", MOST_LISTED_FILES);
  hub_file *files = realloc(listing->files, (listing->count + count + 1) * sizeof *files);
  if (!files) return fail_memory();
  listing->files = files;
  sn_status status = SN_OK;
  for (size_t i = 0; i < count && status == SN_OK; i++) status = add_entry(listing, json_array_get(entries, i));
  return status;
}

sn_status listing_add_page(hub_listing *listing, const char *text, size_t size) {
  static const char opening[] = "{\"files\":"; /* the shared parser takes objects alone */
  size_t start = sizeof opening - 1;
  char *wrapped = malloc(start + size + 1);
  if (!wrapped) return fail_memory();
  memcpy(wrapped, opening, start);
  memcpy(wrapped + start, text, size);
  wrapped[start + size] = '}';
  json_t *page = parse_json_object(wrapped, start + size + 1, 0, "the hub's list of files");
  free(wrapped);
  sn_status status = page ? add_entries(listing, json_object_get(page, "files")) : sn_last_status();
  json_decref(page);
  return status;
}

static int compare_paths(const void *a, const void *b) {
  return strcmp(((const hub_file *)a)->path, ((const hub_file *)b)->path);
}

static hub_file *find_file(const hub_listing *listing, const char *path) {
  if (!listing->count) return NULL;
  return bsearch(&(hub_file){.path = (char *)path}, listing->files, listing->count, sizeof(hub_file), compare_paths);
}

static bool has_ending(const char *text, const char *ending) {
  return strlen(text) >= strlen(ending) && strcmp(strchr(text, '\0') - strlen(ending), ending) == 0;
}

/* Settings and vocabularies lie at the top. sentence-transformers keeps each later stage in a folder such as 1_Pooling
 * or 2_Dense, and chat templates with names have a folder too. Other folders, and other indexes, are for other
 * frameworks' copies of the weights. */
static bool goes_with_weights(const char *path) {
  const char *slash = strchr(path, '/');
  size_t digits = strspn(path, "0123456789");
  if (slash && strstr(path, "additional_chat_templates/") == path)
    return !strchr(slash + 1, '/') && has_ending(path, ".jinja");
  if (slash && (digits == 0 || path[digits] != '_' || strchr(slash + 1, '/'))) return false;
  if (slash && strcmp(slash + 1, "model.safetensors") == 0) return true;
  return (has_ending(path, ".json") && !strstr(path, ".index.")) || has_ending(path, ".txt") ||
         has_ending(path, ".jinja");
}

static sn_status want(hub_file *file) {
  if (!file->checksum[0])
    return sn_fail(SN_ERROR_FILE, "the hub gives no valid checksum for %s%s", file->path,
                   file->large ? "; if the model is gated, accept its terms on the hub and set HF_TOKEN" : "");
  if (file->size < 0 || file->size > largest_file)
    return sn_fail(SN_ERROR_FILE, "the hub gives no size of at most 4 TiB for %s", file->path);
  file->wanted = true;
  return SN_OK;
}

static sn_status fail_tag(const hub_listing *listing, const char *tag) {
  char names[600] = "";
  for (size_t i = 0; i < listing->count; i++)
    if (gguf_preference(listing->files[i].path, NULL))
      (void)snprintf(strchr(names, 0), sizeof names - strlen(names), "%s%s", *names ? ", " : "; it has ",
                     listing->files[i].path);
  return sn_fail(SN_ERROR_FILE, "it has no GGUF file with the tag %s%s", tag, names);
}

/* A GGUF file holds its settings and its tokenizer, so only its later parts go with it. */
static sn_status choose_gguf(hub_listing *listing, const char *tag) {
  int best = 0;
  for (hub_file *file = listing->files; file < listing->files + listing->count; file++)
    if (gguf_preference(file->path, tag) > best) best = gguf_preference(file->path, tag), listing->weights = file;
  if (!best && tag) return fail_tag(listing, tag);
  if (!best)
    return sn_fail(SN_ERROR_UNSUPPORTED, "it has neither model.safetensors nor pytorch_model.bin, nor shards of "
                                         "either, nor a GGUF file, so Sinter cannot load it");
  const char *first = listing->weights->path;
  int stem = (int)(strlen(first) - gguf_part_ending(first));
  long parts = gguf_part_ending(first) ? strtol(strrchr(first, '-') + 1, NULL, 10) : 1;
  sn_status status = want(listing->weights);
  for (long part = 2; part <= parts && status == SN_OK; part++) {
    char path[2 * LONGEST_PATH];
    (void)snprintf(path, sizeof path, "%.*s-%05ld-of-%05ld.gguf", stem, first, part, parts);
    hub_file *file = find_file(listing, path);
    status = file ? want(file) : sn_fail(SN_ERROR_FILE, "the hub does not list the part %.200s", path);
  }
  return status;
}

sn_status listing_choose(hub_listing *listing, const char *tag) {
  if (listing->count) qsort(listing->files, listing->count, sizeof *listing->files, compare_paths);
  static const char *const names[] = {"model.safetensors", "model.safetensors.index.json", "pytorch_model.bin",
                                      "pytorch_model.bin.index.json"};
  listing->weights = NULL;
  for (size_t i = 0; i < sizeof names / sizeof *names && !listing->weights && !tag; i++)
    listing->weights = find_file(listing, names[i]);
  listing->is_gguf = !listing->weights;
  if (listing->is_gguf) return choose_gguf(listing, tag);
  if (!find_file(listing, "config.json"))
    return sn_fail(SN_ERROR_UNSUPPORTED, "it has no config.json, so Sinter cannot load it");
  sn_status status = want(listing->weights);
  for (size_t i = 0; i < listing->count && status == SN_OK; i++)
    if (goes_with_weights(listing->files[i].path)) status = want(&listing->files[i]);
  return status;
}

sn_status listing_choose_shards(hub_listing *listing, const char *text, size_t size) {
  json_t *index = parse_json_object(text, size, 0, "the index of the shards");
  if (!index) return sn_last_status();
  json_t *map = json_object_get(index, "weight_map");
  sn_status status =
      json_object_size(map) ? SN_OK : sn_fail(SN_ERROR_FILE, "the index of the shards has no weight_map");
  for (void *at = json_object_iter(map); at && status == SN_OK; at = json_object_iter_next(map, at)) {
    const char *path = json_string_value(json_object_iter_value(at));
    hub_file *shard = path ? find_file(listing, path) : NULL;
    status = shard ? want(shard)
                   : sn_fail(SN_ERROR_FILE, "the index of the shards names a shard that the hub does not list: %.200s",
                             path ? path : "one that is not a string");
  }
  json_decref(index);
  return status;
}

void listing_release(hub_listing *listing) {
  for (size_t i = 0; i < listing->count; i++) free(listing->files[i].path);
  free(listing->files);
}
#endif
