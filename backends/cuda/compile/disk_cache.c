/* An entry is a file named by its key's hash: the header, the key, the code. It is written under another name and then
 * renamed, so a reader sees all of it or none. */
#include "cuda/compile/disk_cache.h"

#include "base/hash.h"
#include "base/memory.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

enum { LIMIT_BYTES = 256 << 20, LARGEST_ENTRY = 64 << 20, WRITES_BETWEEN_TRIMS = 64, NAME_SIZE = 80 };

static const char entry_prefix[] = "kernel-";

typedef struct {
  uint64_t key_size, code_size, code_hash;
} entry_header;

static bool find_folder(char path[PATH_MAX]) {
  static const char *const places[][2] = {
      {"SINTER_CACHE_DIR", "cuda"}, {"XDG_CACHE_HOME", "sinter/cuda"}, {"HOME", ".cache/sinter/cuda"}};
  for (size_t i = 0; i < COUNT_OF(places); i++) {
    const char *root = secure_getenv(places[i][0]);
    if (root && *root && (i == 0 || *root == '/'))
      return snprintf(path, PATH_MAX, "%s/%s", root, places[i][1]) < PATH_MAX;
  }
  return false;
}

void disk_cache_open(disk_cache *cache) {
  *cache = (disk_cache){.folder = -1, .limit_bytes = LIMIT_BYTES};
  char path[PATH_MAX];
  if (!find_folder(path)) return;
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    mkdir(path, S_IRWXU);
    *slash = '/';
  }
  mkdir(path, S_IRWXU);
  cache->folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  struct stat about;
  if (cache->folder >= 0 &&
      (fstat(cache->folder, &about) != 0 || about.st_uid != geteuid() || (about.st_mode & (S_IWGRP | S_IWOTH))))
    disk_cache_close(cache);
}

void disk_cache_close(disk_cache *cache) {
  if (cache->folder >= 0) close(cache->folder);
  cache->folder = -1;
}

static void name_entry(const char *key, char name[NAME_SIZE]) {
  snprintf(name, NAME_SIZE, "%s%016" PRIx64, entry_prefix, hash_bytes(0, key, strlen(key)));
}

static bool read_entry(int file, const char *key, machine_code *code) {
  entry_header header;
  if (read(file, &header, sizeof header) != (ssize_t)sizeof header) return false;
  if (header.key_size != strlen(key) || header.code_size > LARGEST_ENTRY) return false;
  size_t size = header.key_size + header.code_size;
  char *bytes = allocate(size, 1);
  if (!bytes || read(file, bytes, size) != (ssize_t)size || memcmp(bytes, key, header.key_size) != 0 ||
      hash_bytes(0, bytes + header.key_size, header.code_size) != header.code_hash) {
    free(bytes);
    return false;
  }
  memmove(bytes, bytes + header.key_size, header.code_size);
  *code = (machine_code){bytes, header.code_size};
  return true;
}

bool disk_cache_read(const disk_cache *cache, const char *key, machine_code *code) {
  if (cache->folder < 0) return false;
  char name[NAME_SIZE];
  name_entry(key, name);
  int file = openat(cache->folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return false;
  bool found = read_entry(file, key, code);
  if (found) futimens(file, NULL);
  close(file);
  return found;
}

typedef struct {
  char name[NAME_SIZE];
  int64_t bytes, used;
} listed_entry;

static int by_last_use(const void *left, const void *right) {
  const listed_entry *a = left, *b = right;
  return (a->used > b->used) - (a->used < b->used);
}

static void trim(const disk_cache *cache) {
  int folder = openat(cache->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder < 0) return;
  DIR *listing = fdopendir(folder);
  if (!listing) {
    close(folder);
    return;
  }
  ARRAY(listed_entry) entries = {0};
  int64_t total = 0;
  for (const struct dirent *item; (item = readdir(listing));) {
    struct stat about;
    size_t length = strlen(item->d_name);
    if (length >= NAME_SIZE || strncmp(item->d_name, entry_prefix, strlen(entry_prefix)) != 0 ||
        fstatat(folder, item->d_name, &about, AT_SYMLINK_NOFOLLOW) != 0)
      continue;
    listed_entry entry = {.bytes = about.st_size,
                          .used = about.st_mtim.tv_sec * 1000 + about.st_mtim.tv_nsec / 1000000};
    memcpy(entry.name, item->d_name, length + 1);
    if (array_push(&entries, entry)) total += entry.bytes;
  }
  if (entries.count && total > cache->limit_bytes) {
    qsort(entries.at, entries.count, sizeof *entries.at, by_last_use);
    for (size_t i = 0; i < entries.count && total > cache->limit_bytes / 4 * 3; i++) {
      unlinkat(folder, entries.at[i].name, 0);
      total -= entries.at[i].bytes;
    }
  }
  free(entries.at);
  closedir(listing);
}

void disk_cache_write(disk_cache *cache, const char *key, const machine_code *code) {
  if (cache->folder < 0 || code->size > LARGEST_ENTRY) return;
  uint64_t number = atomic_fetch_add(&cache->writes, 1);
  if (number % WRITES_BETWEEN_TRIMS == 0) trim(cache);
  char name[NAME_SIZE], draft[2 * NAME_SIZE];
  name_entry(key, name);
  snprintf(draft, sizeof draft, "%s.%ld.%" PRIu64, name, (long)getpid(), number);
  int file = openat(cache->folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
  if (file < 0) return;
  entry_header header = {strlen(key), code->size, hash_bytes(0, code->bytes, code->size)};
  struct iovec pieces[] = {{&header, sizeof header}, {(void *)key, header.key_size}, {code->bytes, code->size}};
  bool whole = writev(file, pieces, COUNT_OF(pieces)) == (ssize_t)(sizeof header + header.key_size + code->size);
  if (close(file) != 0 || !whole || renameat(cache->folder, draft, cache->folder, name) != 0)
    unlinkat(cache->folder, draft, 0);
}
