/* tests/interop/tokenizing.py compares with the `tokenizers` package on published files. */
#include "support/scratch.h"

#include <sinter/models/tokenizer.h>
#include <stdlib.h>
#include <string.h>

/* "Ġ" is a space, "Ċ" a new line, and "Ã©" the two bytes of "é". */
static const char FILE_TEXT[] =
    "{'normalizer': null, 'decoder': {'type': 'ByteLevel'}, 'post_processor': null,"
    " 'pre_tokenizer': {'type': 'ByteLevel', 'add_prefix_space': false},"
    " 'added_tokens': [{'id': 14, 'content': '<s>', 'special': true}, {'id': 15, 'content': '<s>a', 'lstrip': false}],"
    " 'model': {'type': 'BPE', 'unk_token': null, 'vocab': {'a': 0, 'b': 1, 'Ġ': 2, '1': 3, 'Ã': 4, '©': 5, 'Ċ': 6,"
    " 'aa': 7, 'ab': 8, 'Ġab': 9, '11': 10, 'Ã©': 11, 'aaaa': 12, 'bb': 13},"
    " 'merges': ['a b', ['a', 'a'], 'Ġ ab', '1 1', 'Ã ©', 'aa aa']}}";

/* The file with its first `from` changed to `to`. */
static sn_tokenizer *load_with(const char *from, const char *to) {
  require_library("Jansson");
#ifndef SINTER_HAS_PCRE2
  print_message("skipped: this build has no PCRE2\n");
  skip();
#endif
  char text[2 * sizeof FILE_TEXT];
  const char *at = strstr(FILE_TEXT, from);
  assert_non_null(at);
  (void)snprintf(text, sizeof text, "%.*s%s%s", (int)(at - FILE_TEXT), FILE_TEXT, to, at + strlen(from));
  for (char *quote = text; (quote = strchr(quote, '\''));) *quote = '"';
  write_text("tokenizer.json", text);
  return sn_tokenizer_load("tokenizer.json");
}

#define TEMPLATE                                                                                                       \
  "'post_processor': {'type': 'TemplateProcessing', 'special_tokens': {'x': {'ids': [14]}},"                           \
  " 'single': [{'SpecialToken': {'id': 'x'}}, {'Sequence': {}}]}"
#define AFTER(first) "{'type': 'Sequence', 'pretokenizers': [" first ", {'type': 'ByteLevel', 'use_regex': false}]}"
#define BYTE_LEVEL "{'type': 'ByteLevel', 'add_prefix_space': false}"

TEST(texts_become_ids) {
  static const struct {
    const char *from, *to, *text, *ids;
    sn_encode_options options;
  } cases[] = {
      {"", "", "", "", {0}},
      {"", "", "aab ab", "0 8 9 ", {0}},
      {"", "", "aaaaa", "12 0 ", {0}},
      {"", "", "a   ab\n", "0 2 2 9 6 ", {0}},
      {"", "", "a111é", "0 10 3 11 ", {0}},
      {"", "", "b<s>b<s>ab", "1 14 1 15 1 ", {0}},
      {"", "", "azb", "8 ", {0}},
      {"'unk_token': null", "'unk_token': 'Ċ'", "azzb", "0 6 6 1 ", {0}},
      {"'unk_token': null", "'unk_token': 'Ċ', 'fuse_unk': true", "azzb", "0 6 1 ", {0}},
      {"'unk_token': null", "'unk_token': 'Ċ'", "<s>", "6 6 6 ", {.no_special = true}},
      {"'unk_token': null", "'ignore_merges': true", "bb", "13 ", {0}},
      {"'add_prefix_space': false", "'add_prefix_space': true", "ab<s> ab", "9 14 9 ", {0}},
      {"'post_processor': null", TEMPLATE, "b", "14 1 ", {0}},
      {"'post_processor': null", TEMPLATE, "b", "1 ", {.no_template = true}},
      {BYTE_LEVEL, AFTER("{'type': 'Digits', 'individual_digits': true}"), "aa11aa", "7 3 3 7 ", {0}},
      {BYTE_LEVEL, AFTER("{'type': 'Split', 'pattern': {'Regex': 'b*'}, 'behavior': 'Isolated'}"), "aab", "7 1 ", {0}},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    sn_tokenizer *tokenizer = load_with(cases[i].from, cases[i].to);
    int32_t *ids;
    size_t count;
    assert_ok(sn_tokenizer_encode(tokenizer, cases[i].text, strlen(cases[i].text), &cases[i].options, &ids, &count));
    char listed[64] = "";
    for (size_t k = 0; k < count; k++) (void)snprintf(listed + strlen(listed), 8, "%d ", (int)ids[k]);
    assert_string_equal(listed, cases[i].ids);
    free(ids);
    sn_tokenizer_release(tokenizer);
  }
}

TEST(a_word_of_a_megabyte) {
  enum { SIZE = 1 << 20 };
  sn_tokenizer *tokenizer = load_with("", "");
  char *word = memset(test_malloc(SIZE), 'a', SIZE);
  int32_t *ids;
  size_t count;
  assert_ok(sn_tokenizer_encode(tokenizer, word, SIZE, NULL, &ids, &count));
  assert_int_equal(count, SIZE / 4);
  for (size_t i = 0; i < count; i++) assert_int_equal(ids[i], 12);
  free(ids);
  word[7] = (char)0xc3;
  assert_error(sn_tokenizer_encode(tokenizer, word, SIZE, NULL, &ids, &count), SN_ERROR_ARGUMENT, "UTF-8 at byte 7");
  assert_null(ids);
  test_free(word);
  sn_tokenizer_release(tokenizer);
}

TEST(ids_become_whole_characters) {
  sn_tokenizer *tokenizer = load_with("", "");
  const int32_t ids[] = {14, 9, 4, 5, 4, 6, 5, 16};
  char *text;
  size_t size;
  assert_ok(sn_tokenizer_decode(tokenizer, ids, 7, NULL, &text, &size));
  assert_string_equal(text, "<s> abé\uFFFD\n\uFFFD");
  assert_int_equal(size, strlen(text));
  free(text);
  assert_ok(sn_tokenizer_decode(tokenizer, ids, 2, &(sn_decode_options){.skip_special = true}, &text, NULL));
  assert_string_equal(text, " ab");
  free(text);
  assert_error(sn_tokenizer_decode(tokenizer, ids, 8, NULL, &text, NULL), SN_ERROR_INDEX, "no token 16");
  assert_int_equal(sn_tokenizer_size(tokenizer), 16);
  sn_tokenizer_release(tokenizer);

  for (size_t given = 1; given <= 5; given++) assert_int_equal(sn_utf8_whole_size("a😀", given), given == 5 ? 5 : 1);
  assert_int_equal(sn_utf8_whole_size("a\xff", 2), 2);
  assert_int_equal(sn_utf8_whole_size("\xed\xa0", 2), 2);
}

TEST(what_cannot_be_read_is_named) {
  static const struct {
    const char *from, *to;
    sn_status status;
    const char *message;
  } cases[] = {
      {"'normalizer': null", "'normalizer': {'type': 'NFC'}", SN_ERROR_UNSUPPORTED,
       "tokenizer.json: the normalizer NFC"},
      {"'BPE'", "'Unigram'", SN_ERROR_UNSUPPORTED, "Unigram"},
      {"'unk_token': null", "'byte_fallback': true", SN_ERROR_UNSUPPORTED, "byte_fallback"},
      {"'lstrip': false", "'lstrip': true", SN_ERROR_UNSUPPORTED, "lstrip"},
      {BYTE_LEVEL, "{'type': 'Metaspace'}", SN_ERROR_UNSUPPORTED, "Metaspace"},
      {BYTE_LEVEL, "null", SN_ERROR_UNSUPPORTED, "no ByteLevel"},
      {BYTE_LEVEL, AFTER("{'type': 'Split', 'pattern': {'Regex': '('}, 'behavior': 'Isolated'}"), SN_ERROR_UNSUPPORTED,
       "pattern"},
      {"'b': 1", "'b': 0", SN_ERROR_FILE, "two tokens have the id 0"},
      {"'b': 1", "'b': 1e18", SN_ERROR_FILE, "\"b\" has no id"},
      {"'a b'", "'b a'", SN_ERROR_FILE, "merge 0 names a token"},
      {"'a b'", "7", SN_ERROR_FILE, "merge 0 is not a pair"},
      {"']}}", "'", SN_ERROR_FILE, "tokenizer.json: line 1"},
      {"']}}", "']}} {}", SN_ERROR_FILE, "it goes on after the brace that closes it"},
      {BYTE_LEVEL, "{}", SN_ERROR_FILE, "a pre-tokenizer has no type"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    assert_null(load_with(cases[i].from, cases[i].to));
    assert_error(sn_last_status(), cases[i].status, cases[i].message);
  }
  assert_null(sn_tokenizer_load("absent.json"));
  assert_error(sn_last_status(), SN_ERROR_FILE, "absent.json: cannot open: No such file");
}

TEST(files_as_windows_saves_them) {
  require_library("Jansson");
  write_text("marked.json", "\xef\xbb\xbf{\"model\": {\"vocab\": {\"a\": 0, \"\\\"}\": 1}, \"merges\": []},\r\n"
                            "\"pre_tokenizer\": {\"type\": \"ByteLevel\", \"use_regex\": false}}\r\n");
  sn_tokenizer *tokenizer = sn_tokenizer_load("marked.json");
  assert_int_equal(sn_tokenizer_size(tokenizer), 2);
  sn_tokenizer_release(tokenizer);
  assert_error(sn_tokenizer_encode(tokenizer, "a", 1, NULL, &(int32_t *){NULL}, &(size_t){0}), SN_ERROR_ARGUMENT,
               "the tokenizer was released");
  sn_tokenizer_release(tokenizer);
  write_bytes("wide.json", "\xff\xfe{\0}\0", 6);
  assert_refused(sn_tokenizer_load("wide.json"), SN_ERROR_FILE, "wide.json: it is UTF-16: save it as UTF-8");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(texts_become_ids), scratch_test(a_word_of_a_megabyte), scratch_test(ids_become_whole_characters),
      scratch_test(what_cannot_be_read_is_named), scratch_test(files_as_windows_saves_them)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
