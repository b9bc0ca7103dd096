#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

static sn_status create_partial(output_file *file) {
  static atomic_uint number;
  for (;;) {
    char *name = io_format("%s.partial-%ld-%u", file->path, (long)getpid(), atomic_fetch_add(&number, 1));
    if (!name) return SN_ERROR_MEMORY;
    file->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (file->descriptor >= 0) {
      file->partial_path = name;
      return SN_OK;
    }
    sn_status status = errno == EEXIST ? SN_OK : io_system_error("create");
    free(name);
    if (status != SN_OK) return status;
  }
}

sn_status output_check_target(int folder, const char *path, struct stat *old) {
  if (fstatat(folder, path, old, 0) != 0) {
    old->st_mode = 0;
    return SN_OK;
  }
  if (!S_ISREG(old->st_mode)) return sn_fail(SN_ERROR_FILE, "it exists and is not a regular file");
  /* A rename needs no right to the file, and root has every right, so both the mode and the right are looked at. */
  if (!(old->st_mode & S_IWUSR) || (faccessat(folder, path, W_OK, AT_EACCESS) != 0 && errno == EACCES))
    return sn_fail(SN_ERROR_FILE, "it is read-only, so it is not replaced");
  return SN_OK;
}

/* Only root may give a file away, and some file systems have no permissions. Neither refusal does harm. */
void output_inherit(int descriptor, const struct stat *old) {
  if (!old->st_mode) return;
  bool same_group =
      fchown(descriptor, old->st_uid, old->st_gid) == 0 || fchown(descriptor, (uid_t)-1, old->st_gid) == 0;
  mode_t for_anyone = old->st_mode & S_IRWXO;
  /* Another group must not get what was meant for the old one. */
  (void)fchmod(descriptor, old->st_mode & (same_group ? 0777 : 0707 | for_anyone << 3));
}

void output_sync_folder(int folder, const char *path) {
  int descriptor = openat(folder, path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  (void)fsync(descriptor);
  close(descriptor);
}

sn_status output_open(output_file *file, const char *path) {
  *file = (output_file){.path = path, .descriptor = -1};
  struct stat old;
  sn_status status = output_check_target(AT_FDCWD, path, &old);
  if (status == SN_OK) status = create_partial(file);
  if (status == SN_OK) output_inherit(file->descriptor, &old);
  return status;
}

sn_status output_write(output_file *file, const void *bytes, size_t size) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_FSIZE, &limit) != 0) limit.rlim_cur = RLIM_INFINITY;
  for (size_t done = 0; done < size;) {
    /* A write that starts at the process's limit raises SIGXFSZ, which would kill the host. */
    if (file->position >= limit.rlim_cur) {
      errno = EFBIG;
      return io_system_error("write");
    }
    ssize_t written = pwrite(file->descriptor, (const char *)bytes + done, size - done, (off_t)file->position);
    if (written < 0 && errno == EINTR) continue;
    if (written <= 0) return io_system_error("write");
    done += (size_t)written;
    file->position += (uint64_t)written;
  }
  return SN_OK;
}

static void sync_folder_of(char *path) {
  char *slash = strrchr(path, '/');
  if (slash) slash[1] = '\0';
  output_sync_folder(AT_FDCWD, slash ? path : ".");
}

sn_status output_finish(output_file *file, sn_status status) {
  if (file->partial_path) {
    if (status == SN_OK && fsync(file->descriptor) != 0) status = io_system_error("write");
    if (close(file->descriptor) != 0 && status == SN_OK) status = io_system_error("write");
    if (status == SN_OK && rename(file->partial_path, file->path) != 0) status = io_system_error("replace");
    if (status == SN_OK)
      sync_folder_of(file->partial_path);
    else
      unlink(file->partial_path);
    free(file->partial_path);
  }
  return status == SN_OK ? SN_OK : io_blame(file->path);
}

sn_status sn_save_bytes(const char *path, const void *bytes, size_t size) {
  if (!path || (!bytes && size)) return io_null_argument("save_bytes", path ? "bytes" : "path");
  output_file file;
  sn_status status = output_open(&file, path);
  if (status == SN_OK) status = output_write(&file, bytes, size);
  return output_finish(&file, status);
}
