#include "hub/resolve.h"

#include "hub/fetch.h"
#include "hub/settings.h"
#include "text.h"

#include <limits.h>
#include <sinter/models/hub.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* For a text that is spelled like a name on the hub. A private path must not leave the machine through a slip, so any
 * sign counts: a single word, a first part that exists here, or the ending of a file. */
static bool may_be_path(const char *name) {
  static const char *const endings[] = {".gguf", ".safetensors", ".onnx", ".pt", ".pt2", ".pth", ".bin", ".json"};
  const char *slash = strchr(name, '/');
  if (!slash) return true;
  for (size_t i = 0; i < COUNT(endings) && !strchr(name, ':'); i++)
    if (ends_with(name, endings[i])) return true;
  char owner[NAME_MAX + 1];
  (void)snprintf(owner, sizeof owner, "%.*s", (int)(slash - name), name);
  struct stat about;
  return lstat(owner, &about) == 0;
}

char *resolve_model(const char *model) {
  char *folder = sn_model_folder(model);
  if (folder || sn_last_status() != SN_ERROR_FILE) return folder;
  char *place = sn_model_cache_folder(model);
  bool is_name = place != NULL;
  free(place);
  if (!is_name || may_be_path(model)) return sn_model_folder(model); /* for its error */
  if (!hub_is_offline()) fprintf(stderr, "%s is not in the cache, so it is fetched now\n", model);
  return fetch_model(model);
}
