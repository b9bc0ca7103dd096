/* Replacing several files of a folder at once. No system call does that, so for a moment each name is a symbolic link
 * through one further link, and a single rename turns that from the old files to the new. A save has a hidden stage:
 *
 *   FOLDER/NAME -> STAGE/current/NAME
 *   STAGE/current -> old    until `next` is renamed over it, which is the commit
 *   STAGE/next -> new
 *   STAGE/old/NAME          a hard link to the file that is being replaced
 *   STAGE/new/NAME          what the caller wrote
 *   STAGE/lock              locked for as long as the save lives
 *
 * Then the files of the side that `current` names move over the links, and the stage goes. Wherever a crash falls, any
 * program reads all old files or all new ones, and the next save in the folder does that last step for it.
 *
 * A file system without links gets the same steps, with empty files for `current` and `next` and with the old files
 * moved rather than linked. After a crash it may lack files until the next save, but never shows old beside new. */
#include "io/output.h"
#include "io/safetensors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#define STAGE_PREFIX ".sinter-save-"
#define TURN_NAME ".sinter-save.lock"

typedef struct {
  const char *folder_path;
  int folder, lock;
  char name[NAME_MAX + 1];
} stage;

/* A path from the folder. */
typedef struct {
  char text[2 * NAME_MAX + 16];
} inner_path;

static inner_path in_stage(const stage *s, const char *part, const char *name) {
  inner_path path;
  (void)snprintf(path.text, sizeof path.text, "%s/%s%s%s", s->name, part, name ? "/" : "", name ? name : "");
  return path;
}

static bool exists(int folder, const char *path) {
  struct stat about;
  return fstatat(folder, path, &about, AT_SYMLINK_NOFOLLOW) == 0;
}

static bool move(const stage *s, const char *from, const char *to) {
  return renameat(s->folder, from, s->folder, to) == 0;
}

static DIR *open_listing(int folder, const char *path) {
  int descriptor = openat(folder, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  DIR *listing = descriptor < 0 ? NULL : fdopendir(descriptor);
  if (!listing && descriptor >= 0) close(descriptor);
  return listing;
}

/* NULL at the end, where errno is 0 unless reading failed. */
static const char *next_name(DIR *listing) {
  const struct dirent *entry;
  do {
    errno = 0;
    entry = readdir(listing);
  } while (entry && (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0));
  return entry ? entry->d_name : NULL;
}

/* Calls `step` for each name in the subfolder `path` until one gives false, which leaves the cause in errno. */
static bool for_each_name(const stage *s, const char *path, bool (*step)(const stage *, const char *, const void *),
                          const void *context) {
  DIR *listing = open_listing(s->folder, path);
  if (!listing) return false;
  const char *name;
  while ((name = next_name(listing)) && step(s, name, context)) continue;
  int code = errno;
  closedir(listing);
  errno = code;
  return !name && !code;
}

/* Follows no link. */
static void remove_tree(int folder, const char *path) { /* NOLINT(misc-no-recursion): as deep as the caller wrote */
  if (unlinkat(folder, path, 0) == 0) return;
  DIR *listing = open_listing(folder, path);
  if (!listing) return;
  for (const char *name; (name = next_name(listing));) remove_tree(dirfd(listing), name);
  closedir(listing);
  unlinkat(folder, path, AT_REMOVEDIR);
}

/* Settling: the last step of a save, whether it was committed, failed or was killed. It allocates only listings. */

static bool leads_through_stage(const stage *s, const char *name) {
  inner_path target = {""};
  return readlinkat(s->folder, name, target.text, sizeof target.text - 1) > 0 &&
         strcmp(target.text, in_stage(s, "current", name).text) == 0;
}

/* A name that something else has taken since the crash stays as it is. */
static bool put_in_place(const stage *s, const char *name, const void *side) {
  return (exists(s->folder, name) && !leads_through_stage(s, name)) || move(s, in_stage(s, side, name).text, name);
}

static bool remove_link(const stage *s, const char *name, const void *unused) {
  (void)unused;
  return !leads_through_stage(s, name) || unlinkat(s->folder, name, 0) == 0;
}

/* Without `current` no name leads into the stage, so that goes first. If a step fails, the stage stays. */
static bool settle(const stage *s) {
  if (exists(s->folder, in_stage(s, "current", NULL).text)) {
    const char *side = exists(s->folder, in_stage(s, "next", NULL).text) ? "old" : "new";
    if (!for_each_name(s, in_stage(s, side, NULL).text, put_in_place, side) ||
        !for_each_name(s, ".", remove_link, NULL))
      return false;
    output_sync_folder(s->folder, ".");
    if (unlinkat(s->folder, in_stage(s, "current", NULL).text, 0) != 0) return false;
    output_sync_folder(s->folder, s->name);
  }
  remove_tree(s->folder, s->name);
  return true;
}

/* Locking */

static int open_lock(int folder, const char *path) {
  return openat(folder, path, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0666);
}

/* A forked child shares the lock, so closing alone would not give it up. */
static void unlock(int lock) {
  if (lock < 0) return;
  (void)flock(lock, LOCK_UN);
  close(lock);
}

/* Saves in one folder write side by side, but take turns to start and to commit. The folder itself is not what they
 * lock, since callers may. Whoever ends a turn removes the file, so one who waited for it has to look again. */
static int take_turn(int folder) {
  for (;;) {
    int lock = open_lock(folder, TURN_NAME);
    struct stat held, named;
    if (lock < 0) return lock;
    bool locked = flock(lock, LOCK_EX) == 0;
    if (!locked && errno != EINTR) return lock; /* the file system has no locks */
    if (locked && fstat(lock, &held) == 0 && fstatat(folder, TURN_NAME, &named, 0) == 0 && held.st_ino == named.st_ino)
      return lock;
    unlock(lock);
  }
}

static void end_turn(int folder, int lock) {
  if (lock >= 0) unlinkat(folder, TURN_NAME, 0);
  unlock(lock);
}

static bool settle_if_abandoned(const stage *s, const char *name, const void *unused) {
  (void)unused;
  int length = 0;
  (void)sscanf(name, STAGE_PREFIX "%*[0-9]-%*[0-9]%n", &length);
  if (!length || name[length] || strcmp(name, s->name) == 0) return true;
  stage other = {.folder = s->folder};
  (void)snprintf(other.name, sizeof other.name, "%s", name);
  int lock = open_lock(s->folder, in_stage(&other, "lock", NULL).text);
  bool abandoned = lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) == 0;
  unlock(lock);
  return !abandoned || settle(&other);
}

/* The stage is private until the new files have the permissions of those that they replace. */
static bool make_stage(stage *s) {
  static atomic_uint number;
  for (;;) {
    (void)snprintf(s->name, sizeof s->name, STAGE_PREFIX "%ld-%u", (long)getpid(), atomic_fetch_add(&number, 1));
    if (mkdirat(s->folder, s->name, 0700) == 0) break;
    if (errno == EEXIST) continue;
    s->name[0] = '\0';
    return false;
  }
  if ((s->lock = open_lock(s->folder, in_stage(s, "lock", NULL).text)) < 0) return false;
  (void)flock(s->lock, LOCK_EX | LOCK_NB);
  return mkdirat(s->folder, in_stage(s, "new", NULL).text, 0777) == 0 &&
         mkdirat(s->folder, in_stage(s, "old", NULL).text, 0777) == 0;
}

/* Committing. The names that a save touches are the metadata keys of a dict, which serves as a set. */

typedef struct {
  sn_dict *names;
  const char *saved; /* for note_if_superseded */
} name_set;

static bool note(const name_set *set, const char *name) {
  if (sn_dict_set_metadata(set->names, name, "") == SN_OK) return true;
  errno = ENOMEM;
  return false;
}

static bool note_if_superseded(const stage *s, const char *name, const void *set) {
  (void)s;
  return !safetensors_supersedes(((const name_set *)set)->saved, name) || note(set, name);
}

static bool note_saved(const stage *s, const char *name, const void *names) {
  name_set set = {(sn_dict *)names, name};
  /* Only an index or a single file supersedes anything, and either supersedes itself. */
  return note(&set, name) && (!safetensors_supersedes(name, name) || for_each_name(s, ".", note_if_superseded, &set));
}

static sn_status prepare_file(const stage *s, const char *name) {
  struct stat old, about;
  if (output_check_target(s->folder, name, &old) != SN_OK) return SN_ERROR_FILE;
  int file = openat(s->folder, in_stage(s, "new", name).text, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return errno == ENOENT ? SN_OK : io_system_error("open");
  sn_status status = SN_OK;
  if (fstat(file, &about) != 0 || !S_ISREG(about.st_mode))
    status = sn_fail(SN_ERROR_ARGUMENT, "only regular files can be saved together");
  if (status == SN_OK) output_inherit(file, &old);
  if (status == SN_OK && fsync(file) != 0) status = io_system_error("write");
  close(file);
  return status;
}

/* A symbolic link would lead elsewhere from inside the stage, so it is kept as one to the full path. */
static sn_status keep_old(const stage *s, const char *name) {
  struct stat about;
  if (fstatat(s->folder, name, &about, AT_SYMLINK_NOFOLLOW) != 0) return SN_OK;
  if (!S_ISLNK(about.st_mode)) {
    (void)linkat(s->folder, name, s->folder, in_stage(s, "old", name).text, 0);
    return SN_OK;
  }
  char target[PATH_MAX], *path = io_format("%s/%s", s->folder_path, name);
  if (!path) return SN_ERROR_MEMORY;
  if (realpath(path, target)) (void)symlinkat(target, s->folder, in_stage(s, "old", name).text);
  free(path);
  return SN_OK;
}

static bool lacks_links(int code) { return code == EPERM || code == ENOTSUP || code == ENOSYS; }

/* An old file that could not be linked is moved. */
static sn_status lead_through_stage(const stage *s, const char *name) {
  inner_path old = in_stage(s, "old", name), link = in_stage(s, "link", NULL);
  bool linked = symlinkat(in_stage(s, "current", name).text, s->folder, link.text) == 0;
  bool ok = linked || lacks_links(errno);
  if (ok && exists(s->folder, name) && !(linked && exists(s->folder, old.text))) {
    unlinkat(s->folder, old.text, 0); /* a rename between two links to one file does nothing */
    ok = move(s, name, old.text);
  }
  return ok && (!linked || move(s, link.text, name)) ? SN_OK : io_system_error("replace");
}

static sn_status for_each_file(const stage *s, const sn_dict *names, sn_status (*step)(const stage *, const char *)) {
  const char *name;
  for (size_t i = 0; (name = sn_dict_metadata_key(names, i)); i++)
    if (step(s, name) != SN_OK) return io_blame(name);
  return SN_OK;
}

static bool make_switch(const stage *s, const char *name, const char *side) {
  if (symlinkat(side, s->folder, in_stage(s, name, NULL).text) == 0) return true;
  int file = lacks_links(errno) ? open_lock(s->folder, in_stage(s, name, NULL).text) : -1;
  return file >= 0 && close(file) == 0;
}

/* The syncs keep the steps in order through a power cut. */
static sn_status commit(const stage *s, sn_dict *names) {
  if (!for_each_name(s, ".", settle_if_abandoned, NULL) ||
      !for_each_name(s, in_stage(s, "new", NULL).text, note_saved, names))
    return io_system_error("list");
  if (for_each_file(s, names, prepare_file) != SN_OK || for_each_file(s, names, keep_old) != SN_OK)
    return sn_last_status();
  struct stat folder;
  if (fstat(s->folder, &folder) == 0) (void)fchmodat(s->folder, s->name, (folder.st_mode & 07755) | S_IRWXU, 0);
  if (!make_switch(s, "next", "new") || !make_switch(s, "current", "old")) return io_system_error("replace");
  const char *const folders[] = {"new", "old", ".", ".."};
  for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
    output_sync_folder(s->folder, in_stage(s, folders[i], NULL).text);
  if (for_each_file(s, names, lead_through_stage) != SN_OK) return sn_last_status();
  output_sync_folder(s->folder, ".");
  if (!move(s, in_stage(s, "next", NULL).text, in_stage(s, "current", NULL).text)) return io_system_error("replace");
  output_sync_folder(s->folder, s->name);
  return SN_OK;
}

/* The whole save */

static sn_status begin(stage *s) {
  s->folder = open(s->folder_path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (s->folder < 0) return io_system_error("open the folder");
  int turn = take_turn(s->folder);
  bool ok = turn >= 0 && for_each_name(s, ".", settle_if_abandoned, NULL) && make_stage(s);
  sn_status status = ok ? SN_OK : io_system_error("write in the folder");
  end_turn(s->folder, turn);
  return status;
}

/* The caller's message names a file in the stage, which the user knows by its name in the folder. */
static sn_status fill(const stage *s, sn_status (*write)(const char *, void *), void *context) {
  char *path = io_format("%s/%s/new", s->folder_path, s->name);
  if (!path) return SN_ERROR_MEMORY;
  sn_status status = write(path, context);
  const char *message = sn_last_error(), *found = strstr(message, path);
  if (status != SN_OK && sn_last_status() != status)
    sn_fail(status, "%s: writing the files failed", s->folder_path);
  else if (status != SN_OK && found)
    sn_fail(status, "%.*s%s%s", (int)(found - message), message, s->folder_path, found + strlen(path));
  free(path);
  return status;
}

/* Once it is committed a save has worked, even if its links have to stay; without links its files have to move. */
static sn_status finish(stage *s, sn_dict *names, sn_status status) {
  int turn = take_turn(s->folder);
  if (status == SN_OK && (turn < 0 ? io_system_error("write in the folder") : commit(s, names)) != SN_OK)
    status = io_blame(s->folder_path);
  unlock(s->lock); /* NFS could not remove an open file */
  char side;
  if (!settle(s) && status == SN_OK && io_system_error("replace") &&
      readlinkat(s->folder, in_stage(s, "current", NULL).text, &side, 1) < 0)
    status = io_blame(s->folder_path);
  end_turn(s->folder, turn);
  return status;
}

static sn_status note_obsolete(sn_dict *names, const char *const *obsolete) {
  for (; obsolete && *obsolete; obsolete++) {
    if (!**obsolete || strchr(*obsolete, '/') || strlen(*obsolete) > NAME_MAX)
      return sn_fail(SN_ERROR_ARGUMENT, "save_folder: \"%.300s\" is not the name of a file in the folder", *obsolete);
    if (sn_dict_set_metadata(names, *obsolete, "") != SN_OK) return sn_last_status();
  }
  return SN_OK;
}

sn_status sn_save_folder(const char *folder, sn_status (*write)(const char *staging, void *context), void *context,
                         const char *const *obsolete) {
  if (!folder) return io_null_argument("save_folder", "folder");
  stage s = {.folder_path = folder, .folder = -1, .lock = -1};
  sn_dict *names = sn_dict_new();
  sn_status status = names ? note_obsolete(names, obsolete) : SN_ERROR_MEMORY;
  if (status == SN_OK && begin(&s) != SN_OK) status = io_blame(folder);
  if (status == SN_OK && write) status = fill(&s, write, context);
  if (s.name[0]) status = finish(&s, names, status);
  if (s.folder >= 0) close(s.folder);
  sn_dict_release(names);
  return status;
}
