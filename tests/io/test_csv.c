#include "support/scratch.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static sn_dict *load(const char *text, const sn_csv_options *options) {
  write_text("sheet.csv", text);
  return sn_load_csv(test_device(), "sheet.csv", options);
}

/* The columns as "name=1,2 name=0,1(a|b)". */
static const char *spell(sn_dict *dict) {
  static char text[1024];
  if (!dict) return sn_last_error();
  char *at = text;
  for (size_t i = 0; i < sn_dict_count(dict); i++) {
    const char *name = sn_dict_name(dict, i);
    double values[8];
    size_t count = (size_t)sn_element_count(sn_dict_get(dict, name));
    assert_true(count <= 8);
    assert_ok(sn_read(sn_dict_get(dict, name), values, count, SN_F64));
    at += sprintf(at, "%s%s", i ? " " : "", name);
    for (size_t row = 0; row < count; row++) at += sprintf(at, "%c%.10g", row ? ',' : '=', values[row]);
    if (sn_dict_metadata(dict, name)) at += sprintf(at, "(%s)", sn_dict_metadata(dict, name));
  }
  while ((at = strchr(text, '\n'))) *at = '|';
  sn_dict_release(dict);
  return text;
}

TEST(reads_one_table_however_it_was_saved) {
  static const char *const spellings[] = {
      "x,n,kind\n1.5,1200,b\n-0.25,3,a\n",
      "x,n,kind\r\n1.5,1200,b\r\n-0.25,3,a",
      "x,n,kind\r1.5,1200,b\r-0.25,3,a\r\x1a",
      "\xef\xbb\xbf\"x\",\"n\",\"kind\"\n\"1.5\",\"1,200\",\"b\"\n\"-0.25\",\"3\",\"a\"\n",
      "x;n;kind\n1,5;1.200;b\n-0,25;3;a\n",
      "x;n;kind\n1.5;1'200;b\n-0.25;3;a\n",
      "x,n,kind\n\"1,5\",1 200,b\n\"-0,25\",3,a\n",
      "sep=|\nx|n|kind\n1.5|1200|b\n-0.25|3|a\n",
      "x\tn\tkind\n+1.5\t1.2E+03\tb\n\xe2\x88\x92.25\t3.\ta\n",
      "  x     n  kind\n 1.5  1200  \"b\"\n-0.25    3  a \n",
      "x , n , kind\n 1.5 , 1200\xc2\xa0, \"b\" \n-0.25, 3, a\n",
      "Results, by kind\n\nx,n,kind\n1.5,1200,b\n-0.25,3,a\n",
      "Results,,\n,,\nx,n,kind\n1.5,1200,b\n,,\n\n-0.25,3,a\n,,\n",
      "x,n,kind,,\n1.5,1200,b,,\n-0.25,3,a,,\n",
      ",x,n,kind\n0,1.5,1200,b\n1,-0.25,3,a\n",
      "# made by hand\n# x,n,kind\n1.5,1200,b\n# the second\n-0.25,3,a\n",
      "x,n,kind\n-,-,-\n1.5,1200,b\n-0.25,3,a\n",
      "x,n,kind\n-,-,----\n1.5,1200,b\n-0.25,3,a\n===,===,===\n",
      "| x | n | kind |\n|:--|--:|:---:|\n| 1.5 | 1200 | b |\n| -0.25 | 3 | a |\n",
      "  x  |  n   | kind\n-----+------+-----\n 1.5 | 1200 | b\n-0.25 |   3 | a\n",
      "x     n     kind\n----- ----  ----\n1.5   1200  b\n-0.25 3     a\n",
      "x,n,kind\n1.5,1200,b\nx,n,kind\n-0.25,=\"3\",a\n",
  };
  for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
    assert_string_equal(spell(load(spellings[i], NULL)), "x=1.5,-0.25 n=1200,3 kind=1,0(a|b)");
}

TEST(reads_names_and_text) {
  static const char *const cases[][2] = {
      {"1,5\n3,4\n", "1=1,3 2=5,4"},
      {"1,5;2,5\n3,5;4,5\n", "1=1.5,3.5 2=2.5,4.5"},
      {"x\n1\n2\n", "x=1,2"},
      {"x\na\nA\nä\nö\na\nA\nä\nö\n", "x=1,0,2,3,1,0,2,3(A|a|ä|ö)"},
      {"lo,no\nlo,yes\nhi,no\nlo,no\n", "1=1,1,0,1(hi|lo) 2=0,1,0,0(no|yes)"},
      {"# size,ripe\nlo,no\nlo,yes\nhi,no\n", "size=1,1,0(hi|lo) ripe=0,1,0(no|yes)"},
      {"size,ripe\nlo,no\nlo,yes\n", "size=0,0(lo) ripe=0,1(no|yes)"},
      {"size,ripe\n----,----\nlo,no\nlo,yes\n", "size=0,0(lo) ripe=0,1(no|yes)"},
      {"a,label\n-,-\n+,-\n+,+\n", "a=1,0,0(+|-) label=1,1,0(+|-)"},
      {"a,a\n1,2\n", "a=1 a (2)=2"},
      {"label,1,2\n0,5,6\n", "label=0 1=5 2=6"},
      {"\"a, \"\"b\"\"\",c\n1,\"x\r\ny\"\n2,5in\"\n", "a, \"b\"=1,2 c=1,0(5in\"|x y)"},
      {"x,y,z\n$5,12%,\"-£1,200.5\"\n-$4,0.5 %,3\n", "x=5,-4 y=0.12,0.005 z=-1200.5,3"},
      {"x\n1970-01-02\n1970/1/2 00:01\n1970-01-02T01:00:01.5+01:00\n1969-12\n", "x=86400,86460,86401.5,-2678400"},
      {"x,y\n29.02.2024,1\n01.03.24 1:00 PM,2\n", "x=1709164800,1709298000 y=1,2"},
      {"x,y\n3/1/2024,2/29/2024\n", "x=1709251200 y=1709164800"},
      {"x;y\nMarch 1, 2024;01-Mar-24\n1 Sept. 2000;1 mar 2024 12:00 AM\n",
       "x=1709251200,967766400 y=1709251200,1709251200"},
      {"x,y\n1,a\n2.5,b\n3.5,Total:\n1.75,Average\n", "x=1,2.5 y=0,1(a|b)"},
      {"k,x\na,1\na,2\na Total,3\nb,4\nb,5\nb Total,9\nGrand Total,12\n", "k=0,0,1,1(a|b) x=1,2,4,5"},
      {"k,x\ntotal,1\npartial,1\ntotal,2\n", "k=1,0,1(partial|total) x=1,1,2"},
      {"x,y\n-inf,1e-3\n1e400,007\n", "x=-inf,inf y=0.001,7"},
      {"x,y\n1.234,2nd\n5.678,NA\n1.111,3rd\n", "x=1.234,5.678,1.111 y=0,2,1(2nd|3rd|NA)"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    assert_string_equal(spell(load(cases[i][0], NULL)), cases[i][1]);
}

#define BYTES(text) text, sizeof(text) - 1

TEST(the_encoding_is_named_and_never_guessed) {
  static const struct {
    const char *bytes;
    size_t size;
    const char *encoding, *expected;
  } cases[] = {
      {BYTES("\366l,\200\n1,2\n"), "windows-1252", "öl=1 €=2"},
      {BYTES("\344\340,y\n1,2\n"), "windows-1251", "да=1 y=2"},
      {BYTES("\377\376\351\0\t\0\75\330\0\336\r\0\n\0001\0\t\0002\0"), "UTF-16", "é=1 😀=2"},
      {BYTES("\0x\0,\0y\0\n\0001\0,\0002"), "UTF-16BE", "x=1 y=2"},
      {BYTES("x,y\r\n1,a\r\n2,\366l\r\n"), NULL, "sheet: line 3 is not UTF-8 text: set the encoding option"},
      {BYTES("x,y\n1,\303"), NULL, "sheet: line 2 is not UTF-8 text"},
      {BYTES("x,y\n1,\355\240\200\n"), NULL, "sheet: line 2 is not UTF-8 text"},
      {BYTES("\377\376x\0"), NULL, "sheet: line 1 is not UTF-8 text"},
      {BYTES("x\0,\0y\0"), NULL, "sheet: line 1 is not UTF-8 text, since it holds a zero byte"},
      {BYTES("x\n\201\n"), "windows-1252", "sheet: line 2 is not windows-1252 text"},
      {BYTES("x\n1\n"), "runes", "sheet: the encoding option names \"runes\", which is not known"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    write_bytes("sheet", cases[i].bytes, cases[i].size);
    const char *got = spell(sn_load_csv(test_device(), "sheet", &(sn_csv_options){.encoding = cases[i].encoding}));
    if (strncmp(got, cases[i].expected, strlen(cases[i].expected)) != 0) fail_test("case %zu gave %s", i, got);
  }
}

TEST(loads_text) {
  size_t size;
  write_text("text", "\357\273\277é\r\n");
  char *text = sn_load_text("text", NULL, &size);
  assert_string_equal(text, "é\r\n");
  assert_int_equal(size, 4);
  free(text);
  assert_refused(sn_load_text("text", "ASCII", NULL), SN_ERROR_FILE, "text: line 1 is not ASCII text");
  assert_refused(sn_load_text("absent", NULL, NULL), SN_ERROR_FILE, "absent: cannot open");
}

TEST(names_the_line_and_the_cause) {
  static const char *const cases[][2] = {
      {"", "sheet.csv: it has no rows"},
      {"x,y\n", "no rows of data"},
      {"x,y,z\n1,2,3\n4,5,6\n\n7,8", "line 5 has 2 cells, but the table has 3"},
      {"x,y\n1,2\n4,5\n7,8,9\n", "line 4 has 3 cells"},
      {"1,2\n4,5,6\n7,8,9\n", "line 1 has 2 cells"},
      {"x,y\na,1,2\nb,3,4\n", "line 1 has 2 cells"},
      {"x,y\n1,\"a\nb\"\noops,c\n2,d\n", "line 4: \"oops\" in column \"x\" is not a number"},
      {"x,y\n1,2\n3,\n5,6\n", "line 3: column \"y\" has no value"},
      {"x,y\n1,N/A\n3,4\n", "line 2: column \"y\" has no value (\"N/A\")"},
      {"x,y\n1,12%\n3,4\n", "line 3: \"4\" does not fit column \"y\", whose numbers are in %"},
      {"x,y\n1,$5\n3,4 €\n", "line 3: \"4 €\" does not fit column \"y\", whose numbers are in $"},
      {"x\n2024-01-02\n2023-02-29\n2024-01-03\n", "line 3: \"2023-02-29\" in column \"x\" is not a date"},
      {"x\n24-01-15\n", "line 2: \"24-01-15\" in column \"x\" is not a number"},
      {"x\n01/02/2024\n", "line 2: \"01/02/2024\" could have the day or the month first"},
      {"x\n13/02/2024\n02/13/2024\n", "line 2 has the day first in \"13/02/2024\", but line 3 the month first"},
      {"x\ntbd\n1\ntbd\n2\ntbd\n", "it mixes words such as \"tbd\""},
      {"x,y\n1,1\n2,1\n3,2\n5,1\n11,5\n", "line 6 looks like a row of totals"},
      {"x,y\n9,Total\n1,a\n2,a\n3,b\n3,b\n", "line 2 looks like a row of totals"},
      {"x,y\n1,\"2\n3,4\n", "line 2: a quote is opened and never closed"},
      {"x,y\n1,2\n3,\"a\"b\n", "line 3: text follows the end of a quoted cell"},
      {"x;y\n1.234;2\n", "line 2: the mark in \"1.234\" could set apart thousands or decimals"},
      {"x,y\n\"1,234\",2\n", "line 2: the mark in \"1,234\""},
      {"x;y\n1.5;2\n2,5;3\n", "line 2 has a decimal point in \"1.5\", but line 3 a decimal comma in \"2,5\""},
      {"0,1,2\n5.5,6,7\n", "line 1 could be column names or data"},
      {"name,2019,2020\na,6,7\n", "line 1 could be column names or data"},
      {"lo,no\nhi,yes\nlo,no\n", "line 1 could be column names or data"},
      {"?,cat\n2,dog\n3,cat\n", "line 1 could be column names or data"},
      {"x,y\n1,1.5kg\n3,2.25kg\n", "line 2: \"1.5kg\" in column \"y\" is not a number"},
      {"1.5,oops\n2.5,3\n", "line 1 could be column names or data"},
      {"#DIV/0!,1\n2.5,3\n4.5,5\n", "line 1 could be column names or data"},
      {"x,y\n1,cat\n2,dog\n3,cat\n4,Cat.\n5,dog\n6,cat\n", "\"Cat.\" on line 5 and \"cat\" on line 2"},
      {"x,y\n1,Süd\n2,Su\xcc\x88"
       "d\n3,Süd\n4,Süd\n",
       "look like one value"},
      {"x,y\n1,far east\n2,ｆar  east\n3,far east\n4,far east\n", "look like one value"},
      {"PK\3\4", "save the sheet as CSV"},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    assert_refused(load(cases[i][0], NULL), SN_ERROR_FILE, cases[i][1]);
}

TEST(options_settle_what_is_unclear) {
  assert_string_equal(spell(load("x;y\n1.234;2\n", &(sn_csv_options){.decimal = ','})), "x=1234 y=2");
  assert_string_equal(spell(load("x;y\n1.234;2\n", &(sn_csv_options){.decimal = '.'})), "x=1.234 y=2");
  assert_string_equal(spell(load("0,1,2\n5,6,7\n", &(sn_csv_options){.header = SN_CSV_HEADER_YES})), "0=5 1=6 2=7");
  assert_string_equal(spell(load("0,1,2\n5,6,7\n", &(sn_csv_options){.header = SN_CSV_HEADER_NO})),
                      "1=0,5 2=1,6 3=2,7");
  sn_csv_options has_header = {.header = SN_CSV_HEADER_YES};
  assert_string_equal(spell(load("p,q\nhi,yes\np,q\n", &has_header)), "p=0(hi) q=0(yes)");
  assert_string_equal(spell(load("Sales, all\n2019,2020,2021\n5,6,7\n", &has_header)), "2019=5 2020=6 2021=7");
  assert_refused(load("x,y\na,1.5,2\nb,3,4\n", &has_header), SN_ERROR_FILE, "line 1 has 2 cells");
  assert_string_equal(spell(load("x:y\n1:2\n", &(sn_csv_options){.separator = ':'})), "x=1 y=2");
  assert_string_equal(spell(load("x,y\n1,\n,2\n", &(sn_csv_options){.allow_missing = true})), "x=1,nan y=nan,2");
  assert_string_equal(
      spell(load("day,\"a,b\",zip\n1.2.2024,5,01\n", &(sn_csv_options){.ignore = "a,b, day", .text = "zip"})),
      "zip=0(01)");
  assert_string_equal(spell(load("x\nno\nNo\nno\nno\n", &(sn_csv_options){.text = "x"})), "x=1,0,1,1(No|no)");
  assert_string_equal(spell(load("x\n01/02/1970\n", &(sn_csv_options){.date_order = SN_CSV_MONTH_FIRST})), "x=86400");
  assert_string_equal(spell(load("x,y\n1,a\n2,a\n3,Total\n", &(sn_csv_options){.keep_totals = true})),
                      "x=1,2,3 y=1,1,0(Total|a)");
  assert_string_equal(
      spell(load("x\ntbd\n-9\n2\ntbd\n", &(sn_csv_options){.allow_missing = true, .missing = "tbd, -9"})),
      "x=nan,nan,2,nan");
  assert_refused(load("x,y\n1,2\n", &(sn_csv_options){.ignore = "x,z"}), SN_ERROR_ARGUMENT, "names \"z\"");
  assert_refused(load("x,y\n1,2\n", &(sn_csv_options){.reserved = {1}}), SN_ERROR_ARGUMENT, "reserved");
}

TEST(random_text_gives_a_table_or_an_error) {
  static const char alphabet[] = "0011,,,;\"\n\n\r .e-#a\t=\xc2\xa0\xff";
  unsigned seed = 1;
  int tables = 0;
  for (int round = 0; round < 3000; round++) {
    char text[32] = {0};
    for (int i = 0; i < round % 31; i++) text[i] = alphabet[rand_r(&seed) % (sizeof alphabet - 1)];
    sn_dict *dict = load(text, NULL);
    if (!dict) assert_refused(dict, SN_ERROR_FILE, "sheet.csv: ");
    tables += dict != NULL;
    sn_dict_release(dict);
  }
  assert_in_range(tables, 30, 2970);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      scratch_test(reads_one_table_however_it_was_saved),
      scratch_test(reads_names_and_text),
      scratch_test(the_encoding_is_named_and_never_guessed),
      scratch_test(loads_text),
      scratch_test(names_the_line_and_the_cause),
      scratch_test(options_settle_what_is_unclear),
      scratch_test(random_text_gives_a_table_or_an_error),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
