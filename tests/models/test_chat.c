/* tests/interop/chat_templates.py compares with transformers on published templates. */
#include "support/scratch.h"

#include <sinter/models.h>
#include <stdlib.h>
#include <string.h>
#ifdef SINTER_HAS_JANSSON
#include <jansson.h>
#endif

static const sn_chat_message GREETING = {"user", "Hi", NULL};

/* Releases the template. The text is valid until the next call; after a failure it is the error. */
static const char *rendered(sn_chat_template *chat, const sn_chat_message *message, const char *variables,
                            sn_status *status) {
  static char copy[4096];
  char *text = NULL;
  *status = chat ? sn_chat_render(chat, message, 1, &(sn_chat_options){.variables = variables}, &text, NULL)
                 : sn_last_status();
  (void)snprintf(copy, sizeof copy, "%s", text ? text : sn_last_error());
  free(text);
  sn_chat_template_release(chat);
  return copy;
}

static void assert_renders(sn_chat_template *chat, const char *variables, const char *expected) {
  sn_status status;
  assert_string_equal(rendered(chat, &GREETING, variables, &status), expected);
  assert_ok(status);
}

static void assert_refuses(sn_chat_template *chat, const char *variables, sn_status expected, const char *cause) {
  sn_status status;
  const char *error = rendered(chat, &GREETING, variables, &status);
  if (status != expected || !strstr(error, cause)) fail_test("expected \"%s\", got %d: %s", cause, status, error);
}

TEST(templates_render_as_in_jinja) {
#if defined(SINTER_HAS_JANSSON) && defined(SINTER_HAS_UTF8PROC)
  char *variables = read_bytes(test_file("reference/jinja_cases.jsonl"), NULL), *line = strchr(variables, '\n');
  int count = 0, wrong = 0;
  for (*line++ = 0; *line; line = strchr(line, '\n') + 1, count++) {
    json_t *row = json_loads(line, JSON_DISABLE_EOF_CHECK, NULL);
    const char *source = json_string_value(json_object_get(row, "template"));
    const char *expected = json_string_value(json_object_get(row, "output"));
    sn_status status;
    const char *got = rendered(sn_chat_template_new(source, NULL), &GREETING, variables, &status);
    if (expected ? status != SN_OK || strcmp(got, expected) != 0 : status == SN_OK) {
      print_message("%s\n  expected %s\n  got      %s\n", source, expected ? expected : "an error", got);
      wrong++;
    }
    json_decref(row);
  }
  free(variables);
  assert_int_equal(wrong, 0);
  assert_true(count > 80);
#else
  print_message("skipped: this build lacks Jansson or utf8proc\n");
  skip();
#endif
}

TEST(limits_and_gaps_are_refused_by_name) {
  static const char *const cases[][2] = {
      {"\n{% include 'a' %}", "line 2 of the template: the tag 'include'"},
      {"{{ 1.5 | round }}", "the filter 'round'"},
      {"{{ 'a' is lower }}", "the test 'lower'"},
      {"{% for a in [] recursive %}{% endfor %}", "recursive loops"},
      {"{{ range(*[1]) }}", "arguments with *"},
      {"{{ 2 ** 63 }}", "more than 64 bits"},
      {"{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}", "deeper than the limit"},
      {"{% set n = namespace(a=[]) %}{% for i in range(999) %}{% set n.a = [n.a] %}{% endfor %}{{ n.a }}",
       "deeper than"},
      {"{% set r = range(9999) %}{% for a in r %}{% for b in r %}{% endfor %}{% endfor %}", "steps"},
      {"{{ ('x' * 1000) * 1000000 }}", "MiB of memory"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    assert_refuses(sn_chat_template_new(cases[i][0], NULL), NULL, SN_ERROR_UNSUPPORTED, cases[i][1]);
  char deep[4096] = "{{ ";
  memset(deep + 3, '(', 4000);
  memcpy(deep + 4003, "}}", 3);
  memset(deep + 2003, ')', 2000);
  assert_refuses(sn_chat_template_new(deep, NULL), NULL, SN_ERROR_UNSUPPORTED, "deeper than the limit");
  assert_refuses(sn_chat_template_new("{{ raise_exception('No!') }}", NULL), NULL, SN_ERROR_ARGUMENT,
                 "conversation: No!");
  assert_refuses(sn_chat_template_new("{{ a.b }}", NULL), NULL, SN_ERROR_ARGUMENT, "'a' is undefined");
  assert_refuses(sn_chat_template_new("\xff", NULL), NULL, SN_ERROR_ARGUMENT, "not UTF-8");
}

TEST(a_text_that_grows_bit_by_bit_is_not_copied_each_time) {
  assert_renders(
      sn_chat_template_new("{% set n = namespace(t='') %}{% for i in range(20000) %}{% set n.t = n.t + 'abcde' %}"
                           "{% endfor %}{{ n.t | length }}",
                           NULL),
      NULL, "100000");
}

TEST(templates_are_found_where_transformers_looks) {
  require_library("Jansson");
  write_text("m/config.json", "{}");
  assert_refuses(sn_chat_template_load("m", NULL), NULL, SN_ERROR_UNSUPPORTED, "m: the model has no chat template");
  write_text("m/tokenizer_config.json",
             "{\"chat_template\": \"{{ bos_token }}{{ eos_token }}{{ pad_token }}{{ image }}\","
             " \"bos_token\": {\"content\": \"B\"}, \"eos_token\": \"E\", \"pad_token\": null,"
             " \"extra_special_tokens\": {\"image\": \"I\"}}");
  assert_renders(sn_chat_template_load("m", NULL), NULL, "BEI");
  write_text("m/special_tokens_map.json", "{\"eos_token\": \"F\"}");
  assert_renders(sn_chat_template_load("m", &(sn_chat_template_options){.source = "{{ eos_token }}"}), NULL, "F");
  write_text("m/tokenizer_config.json",
             "{\"chat_template\": [{\"name\": \"default\", \"template\": \"a\"},"
             " {\"name\": \"tool_use\", \"template\": \"b\"}, {\"name\": \"rag\", \"template\": \"c\"}]}");
  assert_renders(sn_chat_template_load("m", NULL), NULL, "a");
  assert_renders(sn_chat_template_load("m", NULL), "{\"tools\": []}", "b");
  assert_renders(sn_chat_template_load("m", &(sn_chat_template_options){.name = "rag"}), "{\"tools\": []}", "c");
  assert_refuses(sn_chat_template_load("m", &(sn_chat_template_options){.name = "x"}), NULL, SN_ERROR_UNSUPPORTED,
                 "named x");
  assert_refuses(sn_chat_template_load("m", &(sn_chat_template_options){.name = "../x"}), NULL, SN_ERROR_ARGUMENT,
                 "slash");
  write_text("m/chat_template.jinja", "\xef\xbb\xbf{% if true %}\r\nd{% endif %}\r\n");
  assert_renders(sn_chat_template_load("m", NULL), "{\"tools\": []}", "d");
  write_text("m/additional_chat_templates/tool_use.jinja", "e");
  assert_renders(sn_chat_template_load("m", NULL), "{\"tools\": []}", "e");
  assert_refuses(sn_chat_template_load("m", NULL), "{\"tools\": ", SN_ERROR_ARGUMENT, "variables is not valid JSON");
  assert_refuses(sn_chat_template_load("m", NULL), "{\"messages\": []}", SN_ERROR_ARGUMENT, "cannot set messages");
}

TEST(messages_are_prepared_as_by_transformers) {
  require_library("Jansson");
  sn_status status;
  sn_chat_message message = {"assistant", NULL, "{\"content\": null, \"reasoning\": \"r\", \"n\": [null]}"};
  assert_string_equal(
      rendered(sn_chat_template_new("{{ messages[0] }}", NULL), &message, NULL, &status),
      "{'thinking': 'r', 'role': 'assistant', 'reasoning': 'r', 'n': [None], 'reasoning_content': 'r'}");
}

/* The ids as letters: S and U are the special tokens <s> and <user>, T and X the plain added tokens <t> and <x>. */
static const char *spelled_ids(const char *normalized, const char *model, const char *source, sn_chat_message message) {
  static char letters[64];
  char file[1024];
  (void)snprintf(file, sizeof file,
                 "{\"normalizer\": {\"type\": \"Replace\", \"pattern\": {\"String\": \"(\"}, \"content\": \"<\"}, "
                 "\"added_tokens\": ["
                 "{\"id\": 7, \"content\": \"<s>\", \"special\": true, \"normalized\": %s},"
                 "{\"id\": 8, \"content\": \"<user>\", \"special\": true, \"normalized\": false},"
                 "{\"id\": 9, \"content\": \"<t>\", \"special\": false, \"normalized\": %s},"
                 "{\"id\": 10, \"content\": \"<x>\", \"special\": false, \"normalized\": false}],"
                 "\"model\": {\"type\": \"BPE\", %s \"merges\": [[\"a\", \"b\"]], \"vocab\":"
                 " {\"<\": 0, \">\": 1, \"s\": 2, \"t\": 3, \"a\": 4, \"b\": 5, \"ab\": 6, \"<s>\": 7}}}",
                 normalized, normalized, model);
  write_text("tokenizer.json", file);
  sn_tokenizer *tokenizer = sn_tokenizer_load("tokenizer.json");
  sn_chat_template *chat = sn_chat_template_new(source, "{\"bos_token\": \"<s>\"}");
  int32_t *ids;
  size_t count;
  assert_ok(sn_chat_encode(chat, tokenizer, &message, 1, &(sn_chat_options){.variables = "{\"v\": {\"<s>\": 1}}"}, &ids,
                           &count));
  for (size_t i = 0; i < count; i++) letters[i] = "<>stab+SUTX"[ids[i]];
  letters[count] = 0;
  free(ids);
  sn_chat_template_release(chat);
  sn_tokenizer_release(tokenizer);
  return letters;
}

#define SAID "messages[0].content"

TEST(a_users_text_stays_text) {
  require_library("Jansson");
  static const struct {
    const char *source, *role, *content, *ids;
  } cases[] = {
      {"{{ bos_token }}a{{ " SAID " }}<s>", "user", "b", "S+S"}, /* a word may span both */
      {"<s>{{ " SAID " }}<s>", "user", "<s>", "S<s>S"},
      {"{{ " SAID " }}<s>", "user", "(s>", "<s>S"},
      {"{{ '<' + " SAID " + '>' }}", "user", "s", "<s>"},
      {"{{ '<' + messages[0].role + '>' }}", "user", "", "U"},
      {"{{ '<' + messages[0].role + '>' }}", "s", "", "<s>"},
      {"{{ (bos_token + " SAID ") | trim | lower | replace('a', '') }}", "user", "<Sa> ", "S<s>"},
      {"{{ [bos_token, " SAID "] | tojson }}{{ v }}", "user", "<s>", "S<s><s>"},
      {"{{ " SAID ".split('a') | reverse | join }}{{ '{}<s>'.format(" SAID "[::-1]) }}", "user", ">a<s", "<s>s<a>S"},
      {"<t>{{ " SAID " }}", "user", "<t><x>", "T<t>X"},
      {"<t>{{ " SAID " }}", "assistant", "<t>", "TT"},
      {"<s>{{ " SAID " }}", "assistant", "<s>", "S<s>"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    sn_chat_message message = {cases[i].role, cases[i].content, NULL};
    assert_string_equal(spelled_ids("false", "", cases[i].source, message), cases[i].ids);
    assert_string_equal(spelled_ids("true", "", cases[i].source, message), cases[i].ids);
    assert_string_equal(spelled_ids("false", "\"ignore_merges\": true,", cases[i].source, message), cases[i].ids);
  }
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(templates_render_as_in_jinja),
      scratch_test(limits_and_gaps_are_refused_by_name),
      scratch_test(a_text_that_grows_bit_by_bit_is_not_copied_each_time),
      scratch_test(templates_are_found_where_transformers_looks),
      scratch_test(messages_are_prepared_as_by_transformers),
      scratch_test(a_users_text_stays_text),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
