#include "support/scratch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* A device reads the variable when it is opened, so this program does not open the test device. */
TEST(a_profile_has_an_event_for_each_kernel) {
  assert_int_equal(setenv("SINTER_PROFILE", "missing/trace.json", 1), 0);
  assert_refused(sn_device_open("cpu"), SN_ERROR_DEVICE, "SINTER_PROFILE: cannot write missing/trace.json");
  char path[] = P_tmpdir "/sinter-profile-XXXXXX";
  assert_int_equal(close(mkstemp(path)), 0);
  assert_int_equal(setenv("SINTER_PROFILE", path, 1), 0);
  sn_device *device = sn_device_open("cpu");
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x = sn_from_data(device, (float[]){1, 2, 3, 4, 5, 6}, SN_DIMS(2, 3), SN_F32);
  assert_values(sn_neg(sn_matmul(x, sn_transpose(x, 0, 1))), 0, -14, -32, -32, -77);
  sn_scope_end(scope);
  sn_device_close(device);
  char *text = read_bytes(path, NULL);
  assert_int_equal(unlink(path), 0);
  const char *parts[] = {"[\n{\"name\":\"matmul 1x2x3 1x3x2 1x2x2\",\"ph\":\"X\"", "\"kernel\":0,\"bytes\":64,",
                         "}},\n{\"name\":\"fused 4\"", "\"kernel\":1,\"bytes\":32,"};
  for (size_t i = 0; i < 4; i++)
    if (!strstr(text, parts[i])) fail_test("%s lacks %s", text, parts[i]);
  free(text);
}

int main(void) {
  const struct CMUnitTest tests[] = {cmocka_unit_test(a_profile_has_an_event_for_each_kernel)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
