/* tests/interop/tokenizing.py compares with the `tokenizers` package on published files. */
#include "models/tiny.h"

#include <sinter/models/tokenizer.h>
#include <stdlib.h>
#include <string.h>
#ifdef SINTER_HAS_JANSSON
#include <jansson.h>
#endif

/* "Ġ" is a space, "Ċ" a new line, and "Ã©" the two bytes of "é". */
static const char FILE_TEXT[] =
    "{'normalizer': null, 'decoder': {'type': 'ByteLevel'}, 'post_processor': null,"
    " 'pre_tokenizer': {'type': 'ByteLevel', 'add_prefix_space': false},"
    " 'added_tokens': [{'id': 14, 'content': '<s>', 'special': true}, {'id': 15, 'content': '<s>a', 'lstrip': false}],"
    " 'model': {'type': 'BPE', 'unk_token': null, 'vocab': {'a': 0, 'b': 1, 'Ġ': 2, '1': 3, 'Ã': 4, '©': 5, 'Ċ': 6,"
    " 'aa': 7, 'ab': 8, 'Ġab': 9, '11': 10, 'Ã©': 11, 'aaaa': 12, 'bb': 13},"
    " 'merges': ['a b', ['a', 'a'], 'Ġ ab', '1 1', 'Ã ©', 'aa aa']}}";

static sn_tokenizer *load_quoted(char *text) {
  require_text_libraries();
  for (char *quote = text; (quote = strchr(quote, '\''));) *quote = '"';
  write_text("tokenizer.json", text);
  return sn_tokenizer_load("tokenizer.json");
}

static const char *listed(const int32_t *ids, size_t count) {
  static char list[1024];
  list[0] = '\0';
  assert_true(count < sizeof list / 8);
  for (size_t k = 0; k < count; k++) (void)snprintf(list + strlen(list), 8, "%d ", (int)ids[k]);
  return list;
}

/* The file with its first `from` changed to `to`. */
static sn_tokenizer *load_with(const char *from, const char *to) {
  char text[4 * sizeof FILE_TEXT];
  const char *at = strstr(FILE_TEXT, from);
  assert_non_null(at);
  (void)snprintf(text, sizeof text, "%.*s%s%s", (int)(at - FILE_TEXT), FILE_TEXT, to, at + strlen(from));
  return load_quoted(text);
}

#define NORMALIZER(stage) "'normalizer': null", "'normalizer': " stage
#define SPLIT(regex) BYTE_LEVEL, AFTER("{'type': 'Split', 'pattern': {'Regex': '" regex "'}, 'behavior': 'Isolated'}")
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
      {SPLIT("b*"), "aab", "0 0 1 ", {0}},
      {SPLIT(" ?[\\\\p{L}&&[^\\\\p{Han}]]+"), "aa ab", "7 9 ", {0}},
      {"'lstrip': false", "'lstrip': true", "b \n<s>a b", "1 15 2 1 ", {0}},
      {"'lstrip': false", "'rstrip': true", "b <s>a \nb", "1 2 15 1 ", {0}},
      {"'lstrip': false", "'single_word': true", "<s>ab <s>a", "8 2 15 ", {0}},
      {"'id': 15", "'id': 99", "<s>a", "15 ", {0}},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    sn_tokenizer *tokenizer = load_with(cases[i].from, cases[i].to);
    int32_t *ids;
    size_t count;
    assert_ok(sn_tokenizer_encode(tokenizer, cases[i].text, strlen(cases[i].text), &cases[i].options, &ids, &count));
    assert_string_equal(listed(ids, count), cases[i].ids);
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
      {NORMALIZER("{'type': 'NFX'}"), SN_ERROR_UNSUPPORTED, "tokenizer.json: the normalizer NFX"},
      {NORMALIZER("{'type': 'Prepend'}"), SN_ERROR_FILE, "the prepend of Prepend is not a string"},
      {NORMALIZER("{'type': 'Precompiled', 'precompiled_charsmap': 'CAAAAAAA'}"), SN_ERROR_FILE, "charsmap is cut off"},
      {NORMALIZER("{'type': 'Precompiled', 'precompiled_charsmap': '?'}"), SN_ERROR_FILE, "not base64"},
      {NORMALIZER("null, 'truncation': {'max_length': 4, 'strategy': 'Middle'}"), SN_ERROR_UNSUPPORTED, "\"Middle\""},
      {NORMALIZER("null, 'padding': {'strategy': {'Fixed': -1}}"), SN_ERROR_FILE, "the Fixed of the padding"},
      {"'BPE'", "'Trigram'", SN_ERROR_UNSUPPORTED, "Trigram"},
      {"'unk_token': null", "'dropout': 0.1", SN_ERROR_UNSUPPORTED, "dropout"},
      {"'lstrip': false", "'lstrip': 1", SN_ERROR_FILE, "the lstrip of an added token is not true or false"},
      {"{'type': 'ByteLevel'}", "{'type': 'Morse'}", SN_ERROR_UNSUPPORTED, "the decoder Morse"},
      {"'post_processor': null", "'post_processor': {'type': 'BertProcessing', 'cls': ['x', 16], 'sep': ['a', 0]}",
       SN_ERROR_FILE, "the template's token 16"},
      {BYTE_LEVEL, "{'type': 'UnicodeScripts'}", SN_ERROR_UNSUPPORTED, "UnicodeScripts"},
      {BYTE_LEVEL, "{'type': 'Metaspace', 'replacement': '__'}", SN_ERROR_FILE, "is not one character"},
      {SPLIT("("), SN_ERROR_UNSUPPORTED, "a pattern does not compile"},
      {"'b': 1", "'b': 0", SN_ERROR_FILE, "two tokens have the id 0"},
      {"'b': 1", "'b': 1e18", SN_ERROR_FILE, "\"b\" has no id"},
      {"'a b'", "'b a'", SN_ERROR_FILE, "merge 0 names a token"},
      {"'a b'", "7", SN_ERROR_FILE, "merge 0 is not a pair"},
      {"']}}", "'", SN_ERROR_FILE, "tokenizer.json: line 1"},
      {"']}}", "']}} {}", SN_ERROR_FILE, "it goes on after the brace that closes it"},
      {BYTE_LEVEL, "{}", SN_ERROR_FILE, "a pre_tokenizer has no type"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    assert_null(load_with(cases[i].from, cases[i].to));
    assert_error(sn_last_status(), cases[i].status, cases[i].message);
  }
  assert_null(sn_tokenizer_load("absent.json"));
  assert_error(sn_last_status(), SN_ERROR_FILE, "absent.json: cannot open: No such file");
}

#define TIMES_8 "{'type': 'Replace', 'pattern': {'String': 'a'}, 'content': 'aaaaaaaa'}"

TEST(work_that_would_not_end_is_stopped) {
  static const struct {
    const char *from, *to, *message;
  } cases[] = {
      {SPLIT("(a|aa)+\\\\1[^a]"), "a pattern cannot search the text"},
      {NORMALIZER("{'type': 'Sequence', 'normalizers': [" TIMES_8 ", " TIMES_8 ", " TIMES_8 ", " TIMES_8 "]}"),
       "the limit of 256 bytes for each byte"},
  };
  char text[64];
  memset(text, 'a', sizeof text);
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    sn_tokenizer *tokenizer = load_with(cases[i].from, cases[i].to);
    assert_error(sn_tokenizer_encode(tokenizer, text, sizeof text, NULL, &(int32_t *){NULL}, &(size_t){0}),
                 SN_ERROR_UNSUPPORTED, cases[i].message);
    sn_tokenizer_release(tokenizer);
  }
}

TEST(rows_are_truncated_and_padded) {
  static const struct {
    bool paired;
    sn_encode_batch_options options;
    const char *ids; /* or the error */
  } cases[] = {
      {false, {0}, "14 1 6 3 6 2 14 3 2 0 0 0 "},
      {false, {.max_length = 4, .pad_token = "bb"}, "14 1 6 2 14 3 2 13 "},
      {false, {.max_length = 4, .truncation_side = SN_SIDE_LEFT, .padding_side = SN_SIDE_LEFT}, "14 3 6 2 0 14 3 2 "},
      {false, {.max_length = 2, .no_template = true, .min_length = 3}, "1 6 0 3 0 0 "},
      {false, {.max_length = 3, .truncation = SN_TRUNCATE_NEVER, .multiple_of = 7}, "14 1 6 3 6 2 0 14 3 2 0 0 0 0 "},
      {true, {.max_length = 6}, "14 1 6 2 1 2 14 3 2 6 1 2 "},
      {true, {.max_length = 7, .truncation = SN_TRUNCATE_FIRST}, "14 1 6 2 1 3 2 14 3 2 6 1 3 2 "},
      {true, {.max_length = 7, .truncation = SN_TRUNCATE_SECOND}, "row 0 does not fit in a max_length of 7"},
      {true, {.max_length = 2}, "the template alone has 3 tokens"},
      {false, {.pad_token = "[PAD]"}, "the pad_token \"[PAD]\" is not in the vocabulary"},
      {false, {.truncation = (sn_truncation)9}, "truncation is 9"},
      {false, {.reserved = {1}}, "reserved space"},
  };
  sn_tokenizer *tokenizer = load_with("'post_processor': null",
                                      "'post_processor': {'type': 'BertProcessing', 'cls': ['', 14], 'sep': ['', 2]}");
  const sn_text texts[] = {{"b\n1\n", 4}, {"1", 1}, {"\xff", 1}}, seconds[] = {{"b1", 2}, {"\nb1", 3}};
  sn_token_batch batch;
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    sn_status status =
        sn_tokenizer_encode_batch(tokenizer, texts, cases[i].paired ? seconds : NULL, 2, &cases[i].options, &batch);
    if (cases[i].ids[0] > '9')
      assert_error(status, SN_ERROR_ARGUMENT, cases[i].ids);
    else
      assert_string_equal(listed(batch.ids, batch.count * batch.length), cases[i].ids);
    sn_token_batch_free(&batch);
  }
  assert_error(sn_tokenizer_encode_batch(tokenizer, texts, NULL, 3, NULL, &batch), SN_ERROR_ARGUMENT,
               "texts[2]: it is not UTF-8 at byte 0");
  assert_null(batch.ids);
  assert_int_equal(sn_tokenizer_id(tokenizer, "<s>"), 14);
  assert_int_equal(sn_tokenizer_id(tokenizer, "Ġab"), 9);
  assert_int_equal(sn_tokenizer_id(tokenizer, " ab"), -1);
  sn_tokenizer_release(tokenizer);
}

TEST(text_that_comes_bit_by_bit_keeps_its_spaces) {
  char file[] = "{'decoder': {'type': 'Sequence', 'decoders': [{'type': 'Replace', 'pattern': {'String': '_'},"
                " 'content': ' '}, {'type': 'ByteFallback'}, {'type': 'Fuse'},"
                " {'type': 'Strip', 'content': ' ', 'start': 1, 'stop': 0}]},"
                " 'model': {'type': 'WordLevel', 'vocab': {'_a': 0, '<0xC3>': 1, '<0xA9>': 2}}}";
  sn_tokenizer *tokenizer = load_quoted(file);
  const int32_t ids[] = {0, 0, 1, 2};
  const char *const rests[] = {"a aé", " aé", "é", "é", ""}, *const bytes[] = {" a", "\xc3", "\xa9"};
  char *text;
  for (size_t context = 0; context <= 4; context++) {
    assert_ok(sn_tokenizer_decode(tokenizer, ids, 4, &(sn_decode_options){.context = context}, &text, NULL));
    assert_string_equal(text, rests[context]);
    free(text);
  }
  assert_error(sn_tokenizer_decode(tokenizer, ids, 4, &(sn_decode_options){.context = 5}, &text, NULL),
               SN_ERROR_ARGUMENT, "the context is longer");
  for (int32_t id = 0; id < 3; id++) {
    size_t size;
    const char *found = sn_tokenizer_bytes(tokenizer, id, &size);
    assert_int_equal(size, strlen(bytes[id]));
    assert_memory_equal(found, bytes[id], size);
  }
  assert_error(sn_tokenizer_encode(tokenizer, "b", 1, NULL, &(int32_t *){NULL}, &(size_t){0}), SN_ERROR_ARGUMENT,
               "\"b\" has no token, and the vocabulary has no unknown token");
  sn_tokenizer_release(tokenizer);
}

#ifdef SINTER_HAS_JANSSON
static sn_text text_at(const json_t *line, const char *key, size_t index) {
  const json_t *text = json_array_get(json_object_get(line, key), index);
  return (sn_text){json_string_value(text), json_string_length(text)};
}

static void expect_ids(const json_t *line, const char *key, size_t index, const int32_t *ids, size_t count) {
  const json_t *expected = json_array_get(json_object_get(line, key), index);
  bool same = json_array_size(expected) == count;
  for (size_t i = 0; same && i < count; i++) same = json_integer_value(json_array_get(expected, i)) == ids[i];
  if (!same) fail_test("%s: %s[%zu] differs", json_string_value(json_object_get(line, "name")), key, index);
}

static void check_style(const json_t *line) {
  assert_int_equal(json_dump_file(json_object_get(line, "file"), "tokenizer.json", 0), 0);
  sn_tokenizer *tokenizer = sn_tokenizer_load("tokenizer.json");
  if (!tokenizer) fail_test("%s", sn_last_error());
  sn_text texts[16];
  for (size_t i = 0; i < json_array_size(json_object_get(line, "texts")); i++) {
    int32_t *ids;
    size_t count;
    texts[i] = text_at(line, "texts", i);
    assert_ok(sn_tokenizer_encode(tokenizer, texts[i].bytes, texts[i].size, NULL, &ids, &count));
    expect_ids(line, "ids", i, ids, count);
    free(ids);
  }
  for (size_t i = 0; i < json_array_size(json_object_get(line, "ids")); i++) {
    const json_t *given = json_array_get(json_object_get(line, "ids"), i);
    int32_t ids[256];
    size_t count = json_array_size(given), size;
    assert_true(count <= sizeof ids / sizeof *ids);
    for (size_t k = 0; k < count; k++) ids[k] = (int32_t)json_integer_value(json_array_get(given, k));
    char *text;
    assert_ok(sn_tokenizer_decode(tokenizer, ids, count, &(sn_decode_options){.skip_special = i % 2}, &text, &size));
    assert_int_equal(size, text_at(line, "decoded", i).size);
    assert_memory_equal(text, text_at(line, "decoded", i).bytes, size + 1);
    free(text);
  }
  sn_token_batch batch;
  assert_ok(sn_tokenizer_encode_batch(tokenizer, texts, texts + 3, 3, NULL, &batch));
  const int32_t *const arrays[] = {batch.ids, batch.type_ids, batch.mask};
  for (size_t i = 0; i < 3; i++) expect_ids(line, "batch", i, arrays[i], batch.count * batch.length);
  sn_token_batch_free(&batch);
  sn_tokenizer_release(tokenizer);
}
#endif

TEST(published_styles_agree_with_the_tokenizers_package) {
  require_text_libraries();
#ifdef SINTER_HAS_JANSSON
  char *lines = read_bytes(test_file("reference/tokenizers.jsonl"), NULL);
  int styles = 0;
  for (char *at = lines, *end; (end = strchr(at, '\n')); at = end + 1, styles++) {
    json_t *line = json_loadb(at, (size_t)(end - at), JSON_ALLOW_NUL, NULL);
    assert_non_null(line);
    check_style(line);
    json_decref(line);
  }
  free(lines);
  assert_int_equal(styles, 12);
#endif
}

/* The scores are those of T5's file, and the ids those that `tokenizers` gives. */
TEST(equal_scores_tie_as_in_the_tokenizers_package) {
  char file[] = "{'model': {'type': 'Unigram', 'unk_id': 5, 'vocab': [['_1000', -11.099837303161621], ['000', "
                "-10.275951385498047],"
                " ['0000', -12.496124267578125], ['_', -99], ['0', -99], ['1', -99]]}}";
  sn_tokenizer *tokenizer = load_quoted(file);
  int32_t *ids;
  size_t count;
  assert_ok(sn_tokenizer_encode(tokenizer, "_100000000000000", 16, NULL, &ids, &count));
  assert_string_equal(listed(ids, count), "0 2 2 1 ");
  free(ids);
  sn_tokenizer_release(tokenizer);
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
  const struct CMUnitTest tests[] = {scratch_test(texts_become_ids),
                                     scratch_test(a_word_of_a_megabyte),
                                     scratch_test(ids_become_whole_characters),
                                     scratch_test(what_cannot_be_read_is_named),
                                     scratch_test(work_that_would_not_end_is_stopped),
                                     scratch_test(rows_are_truncated_and_padded),
                                     scratch_test(text_that_comes_bit_by_bit_keeps_its_spaces),
                                     scratch_test(published_styles_agree_with_the_tokenizers_package),
                                     scratch_test(equal_scores_tie_as_in_the_tokenizers_package),
                                     scratch_test(files_as_windows_saves_them)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
