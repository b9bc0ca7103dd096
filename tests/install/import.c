/* Has the installed importer refuse a file. */
#include <sinter/import.h>

int main(void) {
  sn_device *device = sn_device_open("cpu");
  sn_module *model = sn_import(device, "absent.pt2", NULL);
  puts(sn_last_error());
  sn_device_close(device);
  return !model && sn_last_status() == SN_ERROR_FILE ? 0 : 1;
}
