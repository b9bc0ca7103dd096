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
  static const char *const starts[] = {CHECKPOINT_NAME, "model.safetensors", "metrics.csv", "curves.svg"};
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

/* A run saves its checkpoint first, so without one these files are someone else's. */
static sn_status check_results_absent(const run_folder *folder) {
  static const char *const names[] = {"model.safetensors", "metrics.csv", "curves.svg"};
  for (size_t i = 0; i < sizeof names / sizeof *names && !folder->overwrite && !folder->has_checkpoint; i++)
    if (faccessat(folder->descriptor, names[i], F_OK, 0) == 0)
      return sn_fail(SN_ERROR_FILE, "--out %s: it holds %s: add --overwrite to replace it", folder->path, names[i]);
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
  if (folder->created) rmdir(folder->path); /* which only succeeds if it is empty */
  if (folder->locked) close(folder->descriptor);
}

sn_status folder_adopt_settings(const run_folder *folder, command_line *line) {
  if (!folder->has_checkpoint) return SN_OK;
  path_text path = join_path(folder->path, CHECKPOINT_NAME);
  sn_device *cpu = sn_device_open("cpu");
  sn_dict *file = cpu ? sn_load_safetensors(cpu, path.text) : NULL;
  sn_dict *settings = file ? sn_dict_select(file, "settings.") : NULL;
  sn_status status = settings ? SN_OK : sn_last_status();
  for (flag *f = line->flags; f < line->flags + line->flag_count && status == SN_OK; f++) {
    const char *saved = sn_dict_metadata(settings, f->name);
    if (saved && !f->given && (f->whole || f->real) && set_flag(f, saved) != SN_OK)
      status = sn_fail(SN_ERROR_FILE, "%s: damaged: %s", path.text, sn_last_error());
  }
  sn_dict_release(settings);
  sn_dict_release(file);
  sn_device_close(cpu);
  return status;
}

static sn_status save_text(const run_folder *folder, const char *name, const history *h,
                           void (*write_text)(FILE *, const history *)) {
  char *text = NULL;
  size_t size = 0;
  FILE *file = open_memstream(&text, &size);
  if (file) write_text(file, h);
  bool whole = file && !ferror(file);
  if (file && fclose(file) != 0) whole = false;
  sn_status status = whole ? sn_save_bytes(join_path(folder->path, name).text, text, size)
                           : sn_fail(SN_ERROR_MEMORY, "%s: out of host memory", name);
  free(text);
  return status;
}

sn_status folder_save_history(const run_folder *folder, const history *h) {
  sn_status status = save_text(folder, "metrics.csv", h, history_write_csv);
  return status == SN_OK ? save_text(folder, "curves.svg", h, history_write_svg) : status;
}
