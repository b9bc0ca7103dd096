#include "hub/cache.h"

#include "text.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* As for join_path, a result that is cut short is too long to be opened. */
SN_PRINTF(1, 2) static path_text format_path(const char *format, ...) {
  path_text path;
  va_list arguments;
  va_start(arguments, format);
  (void)vsnprintf(path.text, sizeof path.text, format, arguments);
  va_end(arguments);
  return path;
}

path_text blob_path(const cached_model *model, const hub_file *file) {
  return format_path("%s/blobs/%s", model->folder, file->checksum);
}

path_text partial_path(const cached_model *model, const hub_file *file) {
  return format_path("%s.incomplete", blob_path(model, file).text);
}

path_text snapshot_folder(const cached_model *model) {
  return format_path("%s/snapshots/%s", model->folder, model->commit);
}

path_text snapshot_path(const cached_model *model, const hub_file *file) {
  return join_path(snapshot_folder(model).text, file->path);
}

sn_status fail_on_file(const char *action, const char *path) {
  return sn_fail(SN_ERROR_FILE, "cannot %s %s: %s", action, path, strerror(errno));
}

void say_of_file(const hub_file *file, const char *format, ...) {
  put_plain(stderr, file->path);
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
}

/* Makes each folder that a slash in the path ends. */
static sn_status make_parents(path_text path) {
  for (char *slash = path.text; (slash = strchr(slash + 1, '/')); *slash = '/') {
    *slash = '\0';
    if (access(path.text, F_OK) != 0 && mkdir(path.text, 0777) != 0 && errno != EEXIST)
      return fail_on_file("make the folder", path.text);
  }
  return SN_OK;
}

sn_status cache_make_folders(const cached_model *model) {
  sn_status status = make_parents(join_path(model->folder, "blobs/"));
  if (status == SN_OK) status = make_parents(join_path(model->folder, "refs/"));
  return status == SN_OK ? make_parents(join_path(snapshot_folder(model).text, "")) : status;
}

static bool take_lock(int descriptor, const hub_file *file) {
  if (flock(descriptor, LOCK_EX | LOCK_NB) == 0) return true;
  if (errno != EWOULDBLOCK) return false;
  say_of_file(file, ": waiting for another process that fetches it");
  while (flock(descriptor, LOCK_EX) != 0)
    if (errno != EINTR) return false;
  return true;
}

int cache_lock(const cached_model *model, const hub_file *file) {
  const char *name = strrchr(model->folder, '/');
  path_text path =
      format_path("%.*s/.locks%s/%s.lock", (int)(name - model->folder), model->folder, name, file->checksum);
  if (make_parents(path) != SN_OK) return -1;
  for (;;) {
    struct stat held, named;
    int descriptor = open(path.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666);
    if (descriptor < 0 || !take_lock(descriptor, file) || fstat(descriptor, &held) != 0) {
      fail_on_file("lock", path.text);
      if (descriptor >= 0) close(descriptor);
      return -1;
    }
    /* Another client may remove the file as it unlocks it, and a lock on a file with no name keeps no one out. */
    if (stat(path.text, &named) == 0 && named.st_ino == held.st_ino) return descriptor;
    close(descriptor);
  }
}

sn_status cache_link(const cached_model *model, const hub_file *file) {
  path_text path = snapshot_path(model, file), target = format_path("../../blobs/%s", file->checksum);
  for (const char *slash = file->path; (slash = strchr(slash, '/')); slash++) target = join_path("..", target.text);
  if (make_parents(path) != SN_OK) return sn_last_status();
  path_text staged = format_path("%s/%s.link", model->folder, file->checksum);
  unlink(staged.text);
  if (symlink(target.text, staged.text) != 0) {
    if (errno != EPERM && errno != ENOTSUP && errno != ENOSYS) return fail_on_file("write", staged.text);
    staged = blob_path(model, file); /* where there are no links, the Python client also moves the blob */
  }
  return rename(staged.text, path.text) == 0 ? SN_OK : fail_on_file("write", path.text);
}

static bool holds_commit(const char *path, const char *commit) {
  char text[COMMIT_LENGTH + 2] = "";
  FILE *file = fopen(path, "re");
  if (!file) return false;
  text[fread(text, 1, sizeof text - 1, file)] = '\0';
  (void)fclose(file);
  return strcmp(text, commit) == 0;
}

sn_status cache_set_main(const cached_model *model) {
  path_text path = join_path(model->folder, "refs/main");
  if (holds_commit(path.text, model->commit)) return SN_OK;
  /* It is staged outside refs, where every file counts as a branch, and under a lock named after the commit. */
  hub_file reference = {.path = "refs/main"};
  memcpy(reference.checksum, model->commit, sizeof model->commit);
  int lock = cache_lock(model, &reference);
  if (lock < 0) return sn_last_status();
  path_text staged = format_path("%s/%s.ref", model->folder, model->commit);
  FILE *file = fopen(staged.text, "we");
  bool written = file && fputs(model->commit, file) >= 0;
  if (file) written &= fclose(file) == 0;
  sn_status status = written && rename(staged.text, path.text) == 0 ? SN_OK : fail_on_file("write", path.text);
  if (status != SN_OK) unlink(staged.text);
  close(lock);
  return status;
}
