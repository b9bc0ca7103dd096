#include "io/output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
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

sn_status output_open(output_file *file, const char *path) {
  *file = (output_file){.path = path, .descriptor = -1};
  struct stat old;
  bool exists = stat(path, &old) == 0;
  if (exists && !S_ISREG(old.st_mode)) return sn_fail(SN_ERROR_FILE, "it exists and is not a regular file");
  sn_status status = create_partial(file);
  /* A private file stays private. File systems without permissions refuse, which does no harm. */
  if (status == SN_OK && exists) (void)fchmod(file->descriptor, old.st_mode & 0777);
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

/* Makes the rename last through a power cut. Not every file system can, and the file is whole either way. */
static void sync_folder(char *path) {
  char *slash = strrchr(path, '/');
  if (slash) slash[1] = '\0';
  int folder = open(slash ? path : ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  (void)fsync(folder);
  close(folder);
}

sn_status output_finish(output_file *file, sn_status status) {
  if (file->partial_path) {
    if (status == SN_OK && fsync(file->descriptor) != 0) status = io_system_error("write");
    if (close(file->descriptor) != 0 && status == SN_OK) status = io_system_error("write");
    if (status == SN_OK && rename(file->partial_path, file->path) != 0) status = io_system_error("replace");
    if (status == SN_OK)
      sync_folder(file->partial_path);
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
