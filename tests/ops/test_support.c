/* Generates docs/support.md from the devices and the table of op cases, and checks that the file is current. With
 * SINTER_TEST_UPDATE set it writes the file instead. */
#include "case.h"

#include "base/memory.h"
#include "support/scratch.h"

#include <string.h>

static const struct {
  const char *title, *device, *limits;
} columns[] = {{"CPU", "cpu", ""},
               {"WebGPU with f64", "webgpu", ""},
               {"WebGPU without f64", "webgpu", "f64=0"},
               {"MLX's CPU device", "mlx", ""}};

static void write_row(FILE *out, const char *title, sn_device *device) {
  long count = 0, skipped = 0;
  char line[CASE_LINE_SIZE];
  op_case row;
  for (const char *next = case_table(); case_next(&next, line, &row); count++)
    skipped += case_lacked_dtype(&row, device) >= 0 || case_lacks_solver(&row, device);
  (void)fprintf(out, "| %s |", title);
  int refused = 0;
  for (sn_dtype dtype = 0; dtype <= SN_F8_E5M2; dtype++)
    if (!sn_device_has_dtype(device, dtype)) refused += fprintf(out, " %s", sn_dtype_name(dtype));
  (void)fprintf(out, "%s | %s | %ld | %ld |\n", refused ? "" : " none", has_linear_algebra(device) ? "yes" : "no",
                count - skipped, skipped);
}

/* False if one of the devices is not here. */
static bool write_page(FILE *out) {
  (void)fprintf(out,
                "# Support\n\n"
                "Every back end has every op but those of [linear algebra](linalg.md), which need a library. One table "
                "of cases,\n"
                "`tests/reference/ops.txt`, checks their values and gradients against PyTorch's. A case is skipped "
                "only where the\n"
                "device refuses one of its dtypes or lacks that library, and the test then checks that the refusal "
                "says so. No case\n"
                "is skipped for a NaN or an infinity. The counts leave out most losses, norms and pooling, whose cases "
                "are in\n`tests/network`.\n\n"
                "| Device | Refused dtypes | Linear algebra | Cases run | Cases skipped |\n|---|---|---|---|---|\n");
  for (size_t i = 0; i < COUNT_OF(columns); i++) {
    assert_int_equal(setenv("SINTER_WEBGPU_LIMITS", columns[i].limits, 1), 0);
    sn_device *device = sn_device_open(columns[i].device);
    bool usable = device && (*columns[i].limits || sn_device_has_dtype(device, SN_F64));
    if (usable)
      write_row(out, columns[i].title, device);
    else
      print_message("skipped: there is no %s: %s\n", columns[i].title,
                    device ? "the device has no f64" : sn_last_error());
    sn_device_close(device);
    if (!usable) return false;
  }
  (void)fprintf(out, "\nCUDA refuses no dtype, and has linear algebra.\nThis page is generated: "
                     "`SINTER_TEST_UPDATE=1 ctest --test-dir build -R "
                     "ops_support`.\n");
  return true;
}

TEST(the_support_table_is_current) {
  require_library("LAPACKE");
  char *page = NULL;
  size_t size = 0;
  FILE *out = open_memstream(&page, &size);
  assert_non_null(out);
  bool whole = write_page(out);
  assert_int_equal(fclose(out), 0);
  if (whole && getenv("SINTER_TEST_UPDATE")) write_text(test_file("../docs/support.md"), page);
  char *published = read_bytes(test_file("../docs/support.md"), NULL);
  bool current = strcmp(page, published) == 0;
  if (whole && !current) print_message("docs/support.md should be:\n%s", page + strcspn(page, "|"));
  free(published);
  free(page);
  if (!whole && !getenv("SINTER_TEST_REQUIRE")) skip();
  assert_true(current);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(the_support_table_is_current)};
  return cmocka_run_group_tests(tests, case_table_load, case_table_free);
}
