#include "train/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

path_text join_path(const char *folder, const char *name) {
  path_text path;
  bool has_slash = *folder && folder[strlen(folder) - 1] == '/';
  (void)snprintf(path.text, sizeof path.text, "%s%s%s", folder, has_slash ? "" : "/", name);
  return path;
}

static sn_status make_folders(run_folder *folder) {
  path_text path = join_path(folder->path, "");
  for (char *slash = path.text; (slash = strchr(slash + 1, '/'));) {
    *slash = '\0';
    folder->created = mkdir(path.text, 0777) == 0;
    if (!folder->created && errno != EEXIST)
      return sn_fail(SN_ERROR_FILE, "--out %s: cannot create the folder: %s", folder->path, strerror(errno));
    *slash = '/';
  }
  return SN_OK;
}

/* NAME.partial-PROCESS-NUMBER, as a save that was cut short leaves it. */
static bool is_partial_file(const char *name) {
  static const char *const starts[] = {CHECKPOINT_NAME, MODEL_NAME, ONNX_NAME, "metrics.csv", "curves.svg"};
  for (size_t i = 0; i < sizeof starts / sizeof *starts; i++) {
    int end = 0;
    if (strncmp(name, starts[i], strlen(starts[i])) != 0) continue;
    const char *rest = name + strlen(starts[i]);
    (void)sscanf(rest, ".partial-%*[0-9]-%*[0-9]%n", &end);
    return end > 0 && !rest[end];
  }
  return false;
}

static void remove_partial_files(const run_folder *folder) {
  DIR *listing = opendir(folder->path);
  if (!listing) return;
  for (const struct dirent *entry; (entry = readdir(listing));)
    if (is_partial_file(entry->d_name)) unlinkat(folder->descriptor, entry->d_name, 0);
  closedir(listing);
}

static const char *const network_results[] = {MODEL_NAME, ONNX_NAME, "metrics.csv", "curves.svg", NULL};
static const char *const language_results[] = {MODEL_NAME,      "metrics.csv",       "curves.svg",      "config.json",
                                               TOKENIZER_NAMES, GGUF_TOKENIZER_NAME, GGUF_ADAPTER_NAME, NULL};

/* A run saves its checkpoint first, so without one these files are someone else's. No run writes shards. */
static sn_status check_results_absent(const run_folder *folder) {
  if (faccessat(folder->descriptor, MODEL_NAME ".index.json", F_OK, 0) == 0)
    return sn_fail(SN_ERROR_FILE, "--out %s: it holds the shards of a model", folder->path);
  const char *const *name = folder->language_model ? language_results : network_results;
  for (; *name && !folder->overwrite && !folder->has_checkpoint; name++)
    if (faccessat(folder->descriptor, *name, F_OK, 0) == 0)
      return sn_fail(SN_ERROR_FILE, "--out %s: it holds %s: add --overwrite to replace it", folder->path, *name);
  return SN_OK;
}

static sn_status take_folder(run_folder *folder) {
  if (folder->resume && folder->overwrite)
    return sn_fail(SN_ERROR_ARGUMENT, "--resume and --overwrite exclude each other");
  if (!folder->path)
    return folder->resume ? sn_fail(SN_ERROR_ARGUMENT, "--resume needs --out, the folder of the run to go on with")
                          : SN_OK;
  if (!folder->resume && make_folders(folder) != SN_OK) return SN_ERROR_FILE;
  folder->descriptor = open(folder->path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder->descriptor < 0)
    return sn_fail(SN_ERROR_FILE, "--out %s: cannot open the folder%s: %s", folder->path,
                   folder->resume ? " to --resume from" : "", strerror(errno));
  folder->locked = true;
  if (flock(folder->descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return sn_fail(SN_ERROR_FILE, "--out %s: another run is using the folder", folder->path);
  if (sn_save_folder(folder->path, NULL, NULL, NULL) != SN_OK) return sn_last_status(); /* settles a killed save */
  bool exists = faccessat(folder->descriptor, CHECKPOINT_NAME, F_OK, 0) == 0;
  if (exists && !folder->resume && !folder->overwrite)
    return sn_fail(SN_ERROR_FILE, "--out %s: it holds a checkpoint: add --resume to go on with it, or --overwrite",
                   folder->path);
  folder->has_checkpoint = exists && folder->resume;
  if (check_results_absent(folder) != SN_OK) return SN_ERROR_FILE;
  remove_partial_files(folder);
  return SN_OK;
}

sn_status folder_open(run_folder *folder, sn_group *group) {
  sn_status status = sn_group_agree(group, leads(group) ? take_folder(folder) : SN_OK);
  int has_checkpoint = folder->has_checkpoint;
  if (status == SN_OK) status = largest_on_any_rank(group, &has_checkpoint);
  folder->has_checkpoint = has_checkpoint;
  return status;
}

void folder_close(run_folder *folder) {
  sn_dict_release(folder->settings);
  sn_dict_release(folder->extra);
  if (folder->created) rmdir(folder->path); /* which only succeeds if it is empty */
  if (folder->locked) close(folder->descriptor);
}

/* NULL on failure. */
static sn_dict *load_checkpoint(const run_folder *folder) {
  sn_device *cpu = sn_device_open("cpu");
  sn_dict *file = cpu ? sn_load_safetensors(cpu, join_path(folder->path, CHECKPOINT_NAME).text) : NULL;
  sn_device_close(cpu);
  return file;
}

sn_status folder_adopt_settings(run_folder *folder, command_line *line) {
  if (!folder->has_checkpoint) return SN_OK;
  sn_dict *file = load_checkpoint(folder);
  bool ok = file && (folder->settings = sn_dict_select(file, "settings.")) &&
            (folder->extra = sn_dict_select(file, "extra."));
  sn_status status = ok ? SN_OK : sn_last_status();
  sn_dict_release(file);
  for (flag *f = line->flags; f < line->flags + line->flag_count && status == SN_OK; f++) {
    const char *saved = sn_dict_metadata(folder->settings, f->name);
    if (saved && !f->given && (f->whole || f->real) && set_flag(f, saved) != SN_OK)
      status =
          sn_fail(SN_ERROR_FILE, "%s: damaged: %s", join_path(folder->path, CHECKPOINT_NAME).text, sn_last_error());
  }
  return status;
}

static sn_status save_text(const char *path, const char *name, const history *h,
                           void (*write_text)(FILE *, const history *)) {
  char *text = NULL;
  size_t size = 0;
  FILE *file = open_memstream(&text, &size);
  if (file) write_text(file, h);
  bool whole = file && !ferror(file);
  if (file && fclose(file) != 0) whole = false;
  sn_status status = whole ? sn_save_bytes(join_path(path, name).text, text, size)
                           : sn_fail(SN_ERROR_MEMORY, "%s: out of host memory", name);
  free(text);
  return status;
}

sn_status save_history_in(const char *path, const history *h) {
  sn_status status = save_text(path, "metrics.csv", h, history_write_csv);
  return status == SN_OK ? save_text(path, "curves.svg", h, history_write_svg) : status;
}

/* A config or a tokenizer is the user's own unless this run writes one, or the run before did. */
sn_status folder_replace_run(const run_folder *folder, sn_status (*write)(const char *staging, void *context),
                             void *context) {
  bool has_config = faccessat(folder->descriptor, "config.json", F_OK, 0) == 0;
  sn_safetensors *file =
      has_config && !folder->language_model ? sn_safetensors_open(join_path(folder->path, CHECKPOINT_NAME).text) : NULL;
  sn_dict *before = file ? sn_safetensors_outline(file) : NULL;
  sn_safetensors_close(file);
  const char *network = sn_dict_metadata(before, "settings.the network");
  bool language = folder->language_model || (network && strcmp(network, "gpt") == 0);
  sn_dict_release(before);
  return sn_save_folder(folder->path, write, context, language ? language_results : network_results);
}
