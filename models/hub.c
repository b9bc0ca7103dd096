#include <sinter/models/hub.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "files.h"

static const char *setting(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

/* Where the client keeps its downloads: the first of these variables that is set decides. */
static char *cache_folder(void) {
  static const struct {
    const char *variable, *rest;
  } places[] = {{"HF_HUB_CACHE", ""},
                {"HUGGINGFACE_HUB_CACHE", ""},
                {"HF_HOME", "/hub"},
                {"XDG_CACHE_HOME", "/huggingface/hub"},
                {"HOME", "/.cache/huggingface/hub"}};
  const char *home = setting("HOME");
  for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
    const char *value = setting(places[i].variable);
    if (!value) continue;
    bool from_home = home && value[0] == '~' && (value[1] == '/' || !value[1]);
    return formatted("%s%s%s", from_home ? home : "", value + from_home, places[i].rest);
  }
  return formatted(".cache/huggingface/hub");
}

/* The length of the owner or the name with which `text` begins, or 0. */
static size_t part_length(const char *text) {
  enum { LONGEST_PART = 96 };
  size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-_.");
  return text[0] == '.' || text[0] == '-' || length > LONGEST_PART ? 0 : length;
}

/* "name" or "owner/name", as the hub spells them. In the cache, "--" stands for the slash. */
static bool is_hub_name(const char *text) {
  size_t first = part_length(text);
  if (first == 0 || strstr(text, "..") || strstr(text, "--")) return false;
  if (!text[first]) return true;
  size_t second = text[first] == '/' ? part_length(text + first + 1) : 0;
  return second > 0 && !text[first + 1 + second];
}

/* The commit that the client last fetched as "main", or false. */
static bool read_revision(const char *path, char *revision, size_t room) {
  FILE *file = fopen(path, "re");
  if (!file) return false;
  size_t size = fread(revision, 1, room - 1, file);
  fclose(file);
  revision[size] = 0;
  revision[strspn(revision, "0123456789abcdef")] = 0;
  return revision[0];
}

/* A download that was cut short, or that took only other formats, leaves a folder without weights. */
static bool is_whole(const char *folder) {
  return folder_has(folder, "config.json") &&
         (folder_has(folder, "model.safetensors") || folder_has(folder, "model.safetensors.index.json") ||
          folder_has(folder, "pytorch_model.bin") || folder_has(folder, "pytorch_model.bin.index.json"));
}

static void fail_missing(const char *name, const char *cache) {
  sn_fail(SN_ERROR_FILE, "%s is neither a folder nor a model in %s; fetch it with: sinter pull %s", name, cache, name);
}

static char *place_in_cache(const char *name, const char *cache) {
  const char *slash = strchr(name, '/');
  return slash ? formatted("%s/models--%.*s--%s", cache, (int)(slash - name), name, slash + 1)
               : formatted("%s/models--%s", cache, name);
}

char *sn_model_cache_folder(const char *name) {
  if (!name || !is_hub_name(name)) {
    sn_fail(SN_ERROR_ARGUMENT, "\"%s\" is not a name on the hub, such as openai-community/gpt2", name ? name : "NULL");
    return NULL;
  }
  char *cache = cache_folder();
  char *place = cache ? place_in_cache(name, cache) : NULL;
  free(cache);
  return place;
}

static char *cached_folder(const char *name, const char *cache) {
  char *model = place_in_cache(name, cache);
  char *reference = model ? formatted("%s/refs/main", model) : NULL;
  char revision[72], *folder = NULL;
  if (reference && !read_revision(reference, revision, sizeof revision))
    fail_missing(name, cache);
  else if (reference)
    folder = formatted("%s/snapshots/%s", model, revision);
  free(reference);
  free(model);
  if (!folder || is_whole(folder)) return folder;
  free(folder);
  fail_missing(name, cache);
  return NULL;
}

char *sn_model_folder(const char *model) {
  if (!model || !*model) {
    sn_fail(SN_ERROR_ARGUMENT, "model_folder: the model's name is %s", model ? "empty" : "NULL");
    return NULL;
  }
  struct stat about;
  bool exists = stat(model, &about) == 0;
  if (exists && S_ISDIR(about.st_mode)) return formatted("%s", model);
  if (exists || !is_hub_name(model)) {
    sn_fail(SN_ERROR_FILE, "%s: %s", model,
            exists ? "this is a file; a model is the folder that holds config.json" : "there is no such folder");
    return NULL;
  }
  char *cache = cache_folder();
  char *folder = cache ? cached_folder(model, cache) : NULL;
  free(cache);
  return folder;
}
