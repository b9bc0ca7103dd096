/* What tells one version of a file from another without reading it. A reader takes a stamp before it starts and
 * compares it afterwards, so that a file that changed meanwhile gives an error rather than a mix of two versions. */
#ifndef SINTER_TEXT_FILE_STAMP_H
#define SINTER_TEXT_FILE_STAMP_H

#include <sinter/types.h>
#include <sys/stat.h>

/* The time of the last change of status is left out: a rename or a new link moves it, and the contents stay. */
typedef struct {
  uint64_t inode, size;
  struct timespec written;
} file_stamp;

static inline file_stamp stamp_of(const struct stat *about) {
#ifdef __APPLE__
  return (file_stamp){about->st_ino, (uint64_t)about->st_size, about->st_mtimespec};
#else
  return (file_stamp){about->st_ino, (uint64_t)about->st_size, about->st_mtim};
#endif
}

/* Both give zeros if there is no such file. */
static inline file_stamp stamp_at(const char *path) {
  struct stat about;
  return stat(path, &about) == 0 ? stamp_of(&about) : (file_stamp){0};
}

static inline file_stamp stamp_of_open(int descriptor) {
  struct stat about;
  return fstat(descriptor, &about) == 0 ? stamp_of(&about) : (file_stamp){0};
}

/* FAT and some network file systems number their files anew once they leave the cache. So stamps that are taken far
 * apart are compared without the inode. */
static inline bool same_size_and_time(file_stamp a, file_stamp b) {
  return a.size == b.size && a.written.tv_sec == b.written.tv_sec && a.written.tv_nsec == b.written.tv_nsec;
}

static inline bool same_stamp(file_stamp a, file_stamp b) { return a.inode == b.inode && same_size_and_time(a, b); }

#endif
