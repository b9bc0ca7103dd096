#include "case.h"

#include <stdlib.h>
#include <string.h>

static int position_of(const char *word, const char *const *names) {
  for (int i = 0; names[i]; i++)
    if (strcmp(word, names[i]) == 0) return i;
  fail_test("the table has an unknown word \"%s\"", word);
  return 0;
}

static sn_dtype parse_dtype(const char *word) {
  const char *names[SN_F8_E5M2 + 2] = {0};
  for (sn_dtype dtype = 0; dtype <= SN_F8_E5M2; dtype++) names[dtype] = sn_dtype_name(dtype);
  return (sn_dtype)position_of(word, names);
}

/* `text` begins after the opening bracket. */
static sn_dims parse_list(char *text) {
  sn_dims list = SN_SCALAR;
  while (*text != ')' && *text != ']') {
    assert_true(list.count < SN_MAX_RANK);
    list.at[list.count++] = strtoll(text + (*text == ','), &text, 10);
  }
  return list;
}

static void parse_tensor(stored_tensors *list, char *word, const unsigned char *data) {
  assert_true(list->count < CASE_TENSORS);
  stored_tensor *x = &list->at[list->count++];
  char *shape = strchr(word, '['), *end;
  if (!shape) return;
  *shape++ = '\0';
  x->dtype = parse_dtype(word);
  x->shape = parse_list(shape);
  x->bytes = data + strtoll(strchr(shape, '@') + 1, &end, 10);
  x->view = end + (*end == '/');
}

static void parse_argument(op_case *row, char *word, const unsigned char *data) {
  assert_true(row->number_count < CASE_NUMBERS && row->list_count < CASE_NUMBERS);
  char *end;
  double number = strtod(word, &end);
  if (!*end) {
    row->numbers[row->number_count] = number;
    row->integers[row->number_count++] = strtoll(word, NULL, 10);
  } else if (strchr(word, '@') || strcmp(word, "null") == 0) {
    parse_tensor(&row->inputs, word, data);
  } else if (word[0] == '(' || strcmp(word, "all") == 0) {
    row->lists[row->list_count++] = word[0] == '(' ? parse_list(word + 1) : SN_ALL_AXES;
  } else if (word[0] == '\'') {
    word[strlen(word) - 1] = '\0';
    row->text = word + 1;
  } else {
    row->dtype = parse_dtype(word);
  }
}

void case_parse(op_case *row, const char *line, const unsigned char *data) {
  static const char *const checks[] = {"exact", "relative", "close", "moments", "unspecified", "error", NULL};
  static const char *const statuses[] = {"any", "ARGUMENT", "SHAPE", "DTYPE", "DEVICE", "INDEX", NULL};
  *row = (op_case){0};
  assert_true(snprintf(row->words, sizeof row->words, "%s", line) < CASE_LINE_SIZE);
  char *rest = row->words, *word;
  row->name = strsep(&rest, " ");
  while (strcmp(word = strsep(&rest, " "), "->") != 0) parse_argument(row, word, data);
  row->check = (check_kind)position_of(strsep(&rest, " "), checks);
  if (row->check == CHECK_ERROR) {
    row->status = (sn_status)position_of(rest, statuses);
    return;
  }
  stored_tensors *list = &row->outputs;
  while ((word = strsep(&rest, " "))) {
    if (strchr(word, '@')) {
      parse_tensor(list, word, data);
    } else {
      list = &row->gradients;
      row->numeric = strcmp(word, "numeric") == 0;
    }
  }
}
