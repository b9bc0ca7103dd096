/* Succeeds if the device under test is usable; otherwise test_device() says why and exits as skipped. */
#include "support/test.h"

int main(void) {
  print_message("%s\n", sn_device_description(test_device()));
  return 0;
}
