#include <dirent.h>
#include <sinter/gguf.h>
#include <sinter/models/hub.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "files.h"
#include "text/gguf_choice.h"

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

/* "name" or "owner/name", as the hub spells them, and perhaps ":tag". In the cache, "--" stands for the slash. */
static bool is_hub_name(const char *text) {
  size_t first = part_length(text);
  if (first == 0 || strstr(text, "..") || strstr(text, "--")) return false;
  const char *rest = text + first;
  for (const char *mark = "/:"; *mark; mark++)
    if (*rest == *mark && part_length(rest + 1)) rest += 1 + part_length(rest + 1);
  return !*rest;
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

typedef struct {
  const char *folder, *tag;
  char *path; /* the best so far, from malloc */
  int preference;
} gguf_search;

/* `inner` is empty or ends in a slash. Large models lie in a folder for each quantization.
 * NOLINTNEXTLINE(misc-no-recursion): one level deep */
static sn_status search_gguf(gguf_search *s, const char *inner) {
  char *place = formatted("%s/%s", s->folder, inner);
  DIR *listing = place ? opendir(place) : NULL;
  sn_status status = place ? SN_OK : SN_ERROR_MEMORY;
  for (const struct dirent *entry; listing && status == SN_OK && (entry = readdir(listing));) {
    char name[2 * sizeof entry->d_name + 1];
    (void)snprintf(name, sizeof name, "%s%s", inner, entry->d_name);
    if (entry->d_name[0] == '.') continue;
    int preference = gguf_preference(name, s->tag);
    if (preference && folder_has(s->folder, name) &&
        (preference > s->preference ||
         (preference == s->preference && strcmp(name, s->path + strlen(s->folder) + 1) < 0))) {
      free(s->path);
      s->preference = preference;
      if (!(s->path = formatted("%s/%s", s->folder, name))) status = SN_ERROR_MEMORY;
    } else if (!*inner) {
      (void)snprintf(name, sizeof name, "%s/", entry->d_name);
      status = search_gguf(s, name);
    }
  }
  if (listing) (void)closedir(listing);
  free(place);
  return status;
}

/* Sets `*path` to the folder's GGUF model, from malloc, or to NULL if it has none. */
static sn_status find_gguf(const char *folder, const char *tag, char **path) {
  gguf_search s = {folder, tag, .path = NULL};
  sn_status status = search_gguf(&s, "");
  if (status != SN_OK) free(s.path);
  *path = status == SN_OK ? s.path : NULL;
  return status;
}

static void fail_missing(const char *name, const char *cache) {
  sn_fail(SN_ERROR_FILE, "%s is neither a folder nor a model in %s; fetch it with: sinter pull %s", name, cache, name);
}

static char *place_in_cache(const char *name, const char *cache) {
  const char *slash = strchr(name, '/');
  const char *own = slash ? slash + 1 : name;
  return formatted("%s/models--%.*s%s%.*s", cache, slash ? (int)(slash - name) : 0, name, slash ? "--" : "",
                   (int)strcspn(own, ":"), own);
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
  const char *colon = strchr(name, ':');
  if (!folder || (!colon && is_whole(folder))) return folder;
  char *file = NULL;
  if (find_gguf(folder, colon ? colon + 1 : NULL, &file) == SN_OK && !file) fail_missing(name, cache);
  free(folder);
  return file;
}

/* A folder of the user's may hold any number of unrelated GGUF files, so none is chosen. */
static char *checked_folder(const char *folder) {
  char *file = NULL;
  if (!folder_has(folder, "config.json") && find_gguf(folder, NULL, &file) != SN_OK) return NULL;
  if (!file) return formatted("%s", folder);
  sn_fail(SN_ERROR_FILE, "%s has no config.json; for a GGUF model, name the file, as in %s", folder, file);
  free(file);
  return NULL;
}

char *sn_model_folder(const char *model) {
  if (!model || !*model) {
    sn_fail(SN_ERROR_ARGUMENT, "model_folder: the model's name is %s", model ? "empty" : "NULL");
    return NULL;
  }
  struct stat about;
  bool exists = stat(model, &about) == 0;
  if (exists && S_ISDIR(about.st_mode)) return checked_folder(model);
  if (exists && sn_is_gguf(model)) return formatted("%s", model);
  if (exists || !is_hub_name(model) || (sn_is_gguf(model) && !strchr(model, ':'))) {
    sn_fail(SN_ERROR_FILE, "%s: %s", model,
            exists              ? "this is a file, but not GGUF; any other model is the folder that holds config.json"
            : sn_is_gguf(model) ? "there is no such file"
                                : "there is no such folder");
    return NULL;
  }
  char *cache = cache_folder();
  char *folder = cache ? cached_folder(model, cache) : NULL;
  free(cache);
  return folder;
}
