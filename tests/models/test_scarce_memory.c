/* Files when memory is short. The program replaces the C library's allocator, so the allocations that it fails and
 * counts include those of Jansson, libzip, zlib and Oniguruma. The sanitizers allow neither that nor a cap on memory.
 */
#include "models/tiny.h"

#if defined(__GLIBC__) && !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static _Thread_local long left = -1, live_blocks;
static _Thread_local bool keeps_failing, ran_out;

static bool fails(void) {
  if (left < 0 ? !keeps_failing : left-- > 0) return false;
  errno = ENOMEM;
  return ran_out = true;
}

static void *counted_block(void *memory) {
  live_blocks += memory != NULL;
  return memory;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,readability-inconsistent-declaration-parameter-name) */
void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *memory, size_t size);
void *__libc_memalign(size_t alignment, size_t size);
void __libc_free(void *memory);

#pragma GCC visibility push(default)
void *malloc(size_t size) { return fails() ? NULL : counted_block(__libc_malloc(size)); }
void *calloc(size_t count, size_t size) { return fails() ? NULL : counted_block(__libc_calloc(count, size)); }
void *realloc(void *memory, size_t size) {
  return !memory ? malloc(size) : fails() ? NULL : __libc_realloc(memory, size);
}
int posix_memalign(void **memory, size_t alignment, size_t size) {
  *memory = fails() ? NULL : counted_block(__libc_memalign(alignment, size));
  return *memory ? 0 : ENOMEM;
}
void free(void *memory) {
  live_blocks -= memory != NULL;
  __libc_free(memory);
}
#pragma GCC visibility pop
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*,readability-inconsistent-declaration-parameter-name) */

static sn_dict *sample;
static sn_dict *loaded; /* what an attempt read, which must be the sample */

static sn_status keep(sn_dict *dict) { return (loaded = dict) ? SN_OK : sn_last_status(); }

static sn_status attempt(sn_status (*work)(void), long allowed, bool lasting) {
  sn_scope *scope = sn_scope_begin();
  left = allowed, keeps_failing = lasting, ran_out = false;
  sn_status status = work();
  left = -1, keeps_failing = false;
  if (status != SN_OK && (status != SN_ERROR_MEMORY || !ran_out))
    fail_test("allocation %ld: %s", allowed, sn_last_error());
  if (loaded) assert_same_dicts(loaded, sample);
  sn_dict_release(loaded);
  loaded = NULL;
  sn_scope_end(scope);
  assert_ok(sn_device_trim(test_device()));
  return status;
}

/* Fails each allocation alone, and then each with all that follow it. */
static void fail_each_allocation(sn_status (*work)(void)) {
  for (int warm_up = 0; warm_up < 2; warm_up++) attempt(work, -1, false);
  for (int lasting = 0; lasting < 2; lasting++) {
    long allowed = 0, failures = 0;
    do {
      long before = live_blocks;
      sn_status status = attempt(work, allowed, lasting);
      failures += status != SN_OK;
      /* libzip 1.7, and Oniguruma 6.9 as it compiles, lose one block after some of their failures, with no handle to
       * free it by. */
      long lost = status != SN_OK && (strstr(sn_last_error(), "in libzip") ||
                                      strstr(sn_last_error(), "compile: out of host memory in Oniguruma"));
      if (live_blocks > before + lost) fail_test("allocation %ld leaks %ld blocks", allowed, live_blocks - before);
      allowed++;
    } while (ran_out);
    assert_true(failures > 3);
  }
}

/* Jansson's token buffer grows at 15, 31 and 63 bytes, so these names end at each place around those. */
static void make_sample(int count) {
  sample = sn_dict_new();
  for (int i = 0; i < count; i++) {
    char name[80];
    (void)snprintf(name, sizeof name, "%0*d", (16 << i / 3) - 3 + i % 3, i);
    assert_ok(sn_dict_set(sample, name, floats(i, 2)));
  }
}

static sn_status save_and_load_shards(void) {
  sn_status status = sn_save_safetensors_sharded("model.safetensors.index.json", sample, 40);
  return status == SN_OK ? keep(sn_load_safetensors(test_device(), ".")) : status;
}

TEST(safetensors) {
  require_library("Jansson");
  make_sample(9);
  fail_each_allocation(save_and_load_shards);
  assert_int_equal(count_files("."), 3);
  sn_dict_release(sample);
}

static sn_status load_npz(void) { return keep(sn_load_npz(test_device(), "file")); }

static sn_status save_and_load_npz(void) {
  sn_status status = sn_save_npz("file", sample, true);
  return status == SN_OK ? load_npz() : status;
}

static sn_status save_npz(void) { return sn_save_npz("file", sample, false); }

TEST(npz) {
  require_library("libzip");
  make_sample(2);
  assert_ok(sn_save_npz("file", sample, false));
  fail_each_allocation(load_npz);
  fail_each_allocation(save_and_load_npz);
  assert_ok(sn_dict_set(sample, "large", sn_zeros(test_device(), SN_DIMS(1200000), SN_U8)));
  fail_each_allocation(save_npz);
  assert_int_equal(count_files("."), 1);
  sn_dict_release(sample);
}

static sn_status load_idx(void) { return sn_check(sn_load_idx(test_device(), "file.gz")); }

TEST(gzipped_idx) {
  require_library("zlib");
  write_idx("file.gz", SN_DIMS(2), (uint8_t[]){1, 2});
  fail_each_allocation(load_idx);
}

static sn_status load_tokenizer(void) {
  sn_tokenizer *tokenizer = sn_tokenizer_load("tokenizer.json");
  sn_status status = tokenizer ? SN_OK : sn_last_status();
  size_t size = 14;
  if (tokenizer) sn_tokenizer_bytes(tokenizer, 1, &size);
  sn_tokenizer_release(tokenizer);
  return size == 14 ? status : sn_fail(SN_ERROR_FILE, "a token was misread");
}

TEST(a_tokenizer) {
  require_library("Jansson");
  write_text("tokenizer.json", "{\"model\": {\"vocab\": {\"a\": 0, \"fourteen-bytes\": 1}, \"merges\": []},"
                               "\"pre_tokenizer\": {\"type\": \"ByteLevel\", \"use_regex\": false}}");
  fail_each_allocation(load_tokenizer);
}

static sn_tokenizer *loaded_tokenizer;

static sn_status encode_and_decode(void) {
  const sn_text texts[] = {{"a E\u0301 aaaaaaaaaaaaaaaaaaaa", 26}, {"a", 1}};
  sn_token_batch batch;
  char *text = NULL;
  sn_status status = sn_tokenizer_encode_batch(loaded_tokenizer, texts, texts, 2, NULL, &batch);
  if (status == SN_OK)
    status = sn_tokenizer_decode(loaded_tokenizer, batch.ids, 3, &(sn_decode_options){.context = 1}, &text, NULL);
  if (status == SN_OK && strcmp(text, "éaa") != 0) status = sn_fail(SN_ERROR_FILE, "the text is \"%s\"", text);
  free(text);
  sn_token_batch_free(&batch);
  return status;
}

TEST(a_tokenizer_at_work) {
  require_library("Jansson");
#if !defined(SINTER_HAS_ONIGURUMA) || !defined(SINTER_HAS_UTF8PROC)
  print_message("skipped: this build lacks Oniguruma or utf8proc\n");
  skip();
#endif
  write_text(
      "tokenizer.json",
      "{\"model\": {\"vocab\": {\"a\": 0, \"fourteen-bytes\": 1, \"aa\": 2, \"é\": 3}, \"merges\": [\"a a\"]},"
      "\"decoder\": {\"type\": \"Fuse\"},"
      "\"normalizer\": {\"type\": \"Sequence\", \"normalizers\": [{\"type\": \"NFC\"}, {\"type\": \"Lowercase\"}]},"
      "\"pre_tokenizer\": {\"type\": \"Split\", \"pattern\": {\"Regex\": \"\\\\s+\"}, \"behavior\": \"Removed\"}}");
  fail_each_allocation(load_tokenizer);
  loaded_tokenizer = sn_tokenizer_load("tokenizer.json");
  fail_each_allocation(encode_and_decode);
  sn_tokenizer_release(loaded_tokenizer);
}

static sn_status use_gguf(void) {
  sn_tokenizer *tokenizer = sn_tokenizer_load(test_file("reference/gguf/llama.gguf"));
  sn_status status = tokenizer ? SN_OK : sn_last_status();
  sn_tokenizer_release(tokenizer);
  return status;
}

TEST(a_gguf_file) { fail_each_allocation(use_gguf); }

enum { MIB = 1 << 20, HEADROOM = 16 * MIB };

static void refused_under_a_cap(sn_status (*work)(void), sn_status expected, const char *cause) {
  char pages[32] = "";
  FILE *sizes = fopen("/proc/self/statm", "r");
  assert_true(sizes && fgets(pages, sizeof pages, sizes) && fclose(sizes) == 0);
  struct rlimit old;
  getrlimit(RLIMIT_AS, &old);
  rlim_t cap = strtoul(pages, NULL, 10) * (rlim_t)getpagesize() + HEADROOM;
  assert_int_equal(setrlimit(RLIMIT_AS, &(struct rlimit){cap, old.rlim_max}), 0);
  sn_status status = work();
  setrlimit(RLIMIT_AS, &old);
  assert_error(status, expected, cause);
}

#ifdef SINTER_HAS_ZLIB
#include <zlib.h>

static void write_gzip(const char *path, const void *bytes, unsigned size) {
  gzFile file = gzopen(path, "wb");
  assert_true(gzwrite(file, bytes, size) > 0 && gzclose(file) == Z_OK);
}
#else
#define write_gzip write_bytes /* the test is skipped */
#endif

/* A gzip file may be several in a row: an IDX header of these sizes, then 1 GiB of zeros in about 1 MiB. */
static void write_gzip_bomb(uint32_t rows, uint32_t columns) {
  uint8_t *zeros = calloc(MIB, 1);
  write_gzip("piece.gz", zeros, MIB);
  free(zeros);
  size_t size;
  char *piece = read_bytes("piece.gz", &size);
  const uint32_t header[] = {__builtin_bswap32(0x0802), __builtin_bswap32(rows), __builtin_bswap32(columns)};
  write_gzip("file.gz", header, sizeof header);
  FILE *file = fopen("file.gz", "ab");
  for (int i = 0; i < 1024; i++) assert_int_equal(fwrite(piece, 1, size, file), size);
  assert_int_equal(fclose(file), 0);
  free(piece);
}

TEST(a_gzip_bomb) {
  require_library("zlib");
  write_gzip_bomb(2, 2);
  refused_under_a_cap(load_idx, SN_ERROR_FILE, "it goes on after the 4 bytes");
  write_gzip_bomb(MIB, MIB);
  refused_under_a_cap(load_idx, SN_ERROR_FILE, "the limit is 64 GiB");
  write_gzip_bomb(1024, MIB);
  refused_under_a_cap(load_idx, SN_ERROR_MEMORY, "file.gz: out of host memory");
}

/* Makes each member of the archive claim a size, in its entry of the directory. */
static void claim_size(uint32_t claimed) {
  size_t size;
  char *bytes = read_bytes("file", &size);
  for (char *at = bytes; (at = memmem(at, size - (size_t)(at - bytes), "PK\1\2", 4)); at += 4)
    memcpy(at + 24, &claimed, sizeof claimed);
  write_bytes("file", bytes, size);
  free(bytes);
}

TEST(a_zip_bomb) {
  require_library("libzip");
  sn_dict *dict = sn_dict_new();
  assert_ok(sn_dict_set(dict, "a", sn_zeros(test_device(), SN_DIMS(5 * (int64_t)HEADROOM), SN_U8)));
  assert_ok(sn_save_npz("file", dict, true));
  refused_under_a_cap(load_npz, SN_ERROR_MEMORY, "a.npy: out of host memory");
  claim_size(200);
  refused_under_a_cap(load_npz, SN_ERROR_FILE, "cut off");
  for (char name[] = "a"; name[0] <= 'z'; name[0]++) assert_ok(sn_dict_set(dict, name, floats(1)));
  assert_ok(sn_save_npz("file", dict, true));
  claim_size(UINT32_MAX - 1);
  refused_under_a_cap(load_npz, SN_ERROR_FILE, "the limit of 64 GiB");
  sn_dict_release(dict);
}

static sn_status load_safetensors(void) { return keep(sn_load_safetensors(test_device(), "file")); }
static sn_status load_npy(void) { return sn_check(sn_load_npy(test_device(), "file")); }
static sn_status load_csv(void) { return keep(sn_load_csv(test_device(), "file", NULL)); }
static sn_status load_model(void) {
  return sn_language_model_load(test_device(), ".", NULL) ? SN_OK : sn_last_status();
}

/* The rest of the file is a hole. */
static void write_large(const char *path, const char *start, size_t start_size, off_t size) {
  write_bytes(path, start, start_size);
  assert_int_equal(truncate(path, size), 0);
}

/* A safetensors header of `start`, `count` times `filler`, and `end`. */
static void write_header(const char *start, char filler, size_t count, const char *end) {
  uint64_t size = strlen(start) + count + strlen(end);
  FILE *file = fopen("file", "wb");
  assert_true(fwrite(&size, sizeof size, 1, file) == 1 && fputs(start, file) >= 0);
  while (count--) putc_unlocked(filler, file);
  assert_true(fputs(end, file) >= 0 && fclose(file) == 0);
}

static sn_module *language_model;

static void note_failure(const sn_request_event *event, void *status) {
  if (event->error) *(sn_status *)status = event->status;
}

/* The second request finds a page of the first, and copies a part of another. */
static sn_status serve_two_requests(void) {
  static const int32_t prompt[22] = {1, 2, 3};
  sn_status status = SN_OK;
  sn_request_options options = {.max_tokens = 1, .on_event = note_failure, .context = &status};
  options.sampling = (sn_sampling){.allowed = prompt, .allowed_count = 3};
  sn_engine *engine = sn_engine_new(language_model, NULL);
  for (int i = 0; i < 2 && status == SN_OK; i++) {
    sn_request *request = engine ? sn_engine_submit(engine, prompt, 22, &options) : NULL;
    if (!request) status = sn_last_status();
    while (request && sn_engine_is_busy(engine)) assert_ok(sn_engine_step(engine));
    sn_request_release(request);
  }
  sn_engine_release(engine);
  return status;
}

TEST(an_engine) {
  require_library("Jansson");
  language_model = sn_language_model_new(
      test_device(), "{\"model_type\": \"gpt2\", \"n_layer\": 1, \"n_embd\": 4, \"n_head\": 1, \"vocab_size\": 4}",
      NULL);
  assert_non_null(language_model);
  size_t handles = sn_handle_count();
  /* The thread keeps the blocks of freed nodes, and needs one more of them after some failures. */
  for (long allowed = 0; allowed == 0 || ran_out; allowed++) attempt(serve_two_requests, allowed, false);
  fail_each_allocation(serve_two_requests);
  assert_int_equal(sn_handle_count(), handles);
  sn_module_release(language_model);
}

TEST(files_past_the_limits) {
  require_library("Jansson");
  write_large("file", "\0\0\0\x40\0\0\0\0{", 9, 1100 * (off_t)MIB);
  refused_under_a_cap(load_safetensors, SN_ERROR_FILE, "the limit is 100000000");
  write_header("{\"a\":", '[', MIB, "");
  refused_under_a_cap(load_safetensors, SN_ERROR_FILE, "maximum parsing depth");
  write_header("{\"a\":{\"dtype\":\"U8\",\"shape\":[1,1,1,1,1,1,1,1,1]", ' ', 0, "}}");
  refused_under_a_cap(load_safetensors, SN_ERROR_FILE, "the limit is 8");
  write_large("file", "\x93NUMPY\2\0\0\0\0\x40", 12, 1100 * (off_t)MIB);
  refused_under_a_cap(load_npy, SN_ERROR_FILE, "the limit is 1048576");
  write_large("file", "a,b\n", 4, ((off_t)16 << 30) + 1);
  refused_under_a_cap(load_csv, SN_ERROR_FILE, "the limit is 17179869184");
  write_large("tokenizer.json", "{", 1, 257 * (off_t)MIB);
  refused_under_a_cap(load_tokenizer, SN_ERROR_FILE, "the limit of 256 MiB");
  write_large("config.json", "{", 1, 257 * (off_t)MIB);
  refused_under_a_cap(load_model, SN_ERROR_FILE, "the limit of 256 MiB");
}

int main(void) {
  (void)mallopt(M_MMAP_THRESHOLD, MIB); /* so that the heap keeps no freed block that would widen a cap */
  const struct CMUnitTest tests[] = {scratch_test(safetensors),         scratch_test(npz),
                                     scratch_test(gzipped_idx),         scratch_test(a_tokenizer),
                                     scratch_test(a_tokenizer_at_work), scratch_test(a_gguf_file),
                                     scratch_test(a_gzip_bomb),         scratch_test(a_zip_bomb),
                                     scratch_test(an_engine),           scratch_test(files_past_the_limits)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}

#else

int main(void) {
  print_message("skipped: it needs glibc's allocator, which a sanitizer replaces\n");
  return EXIT_SKIPPED;
}

#endif
