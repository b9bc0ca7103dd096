#include "commands.h"
#include "flags.h"
#include "text.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_DEVICES = 64 };

typedef struct {
  bool json;
  int shown;
} listing;

/* With `device` NULL, the last error is the reason. */
static void show(listing *list, const char *backend, const sn_device *device) {
  const char *name = device ? sn_device_name(device) : backend;
  const char *detail = device ? sn_device_description(device) : sn_last_error();
  if (list->json) {
    printf("%s{\"name\": ", list->shown++ ? ", " : "");
    put_json_string(stdout, name);
    printf(", \"usable\": %s, \"%s\": ", device ? "true" : "false", device ? "description" : "reason");
    put_json_string(stdout, detail);
    putchar('}');
  } else {
    printf("%-8s %-7s ", name, device ? "usable" : "off");
    put_plain(stdout, detail);
    putchar('\n');
  }
}

/* A back end that numbers its devices has them from 0 up, with no gaps. */
static void show_backend(listing *list, const char *backend) {
  sn_device *device = sn_device_open(backend);
  show(list, backend, device);
  for (int number = 1; device && strchr(sn_device_name(device), ':') && number < MOST_DEVICES; number++) {
    char name[64];
    (void)snprintf(name, sizeof name, "%s:%d", backend, number);
    sn_device_close(device);
    if ((device = sn_device_open(name))) show(list, backend, device);
  }
  sn_device_close(device);
}

int command_devices(int argc, char **argv) {
  command_line line = {.usage = "sinter devices [flags]",
                       .summary = "Lists every back end: usable, or why not. With --device, checks only that one."};
  int exit_status;
  if (!parse_flags(&line, argc, argv, &exit_status)) return exit_status;
  sn_device *chosen = line.device ? open_flagged_device(&line, NULL) : NULL;
  if (line.device && !chosen) return report_failure(EXIT_FAILURE);
  listing list = {.json = line.json};
  if (line.json) printf("{\"devices\": [");
  if (chosen) show(&list, NULL, chosen);
  for (size_t i = 0; !chosen && sn_backend_name(i); i++) show_backend(&list, sn_backend_name(i));
  if (line.json) printf("]}\n");
  sn_device_close(chosen);
  return EXIT_SUCCESS;
}
