#include "hub/digest.h"

#ifdef SINTER_CAN_PULL
#include "text/symbols.h"

#include <errno.h>
#include <inttypes.h>
#include <openssl/evp.h>
#include <sys/stat.h>

#ifdef __APPLE__
#define LIBRARY_NAME "libcrypto.3.dylib"
#else
#define LIBRARY_NAME "libcrypto.so.3"
#endif

#define FUNCTIONS(X) X(MD_CTX_new) X(MD_CTX_free) X(DigestInit) X(DigestUpdate) X(DigestFinal) X(sha1) X(sha256)

static struct {
#define X(name) __typeof__(EVP_##name) *(name);
  FUNCTIONS(X)
#undef X
} evp;

sn_status open_digests(void) {
  void *library = dlopen(LIBRARY_NAME, RTLD_LAZY | RTLD_LOCAL);
  bool usable = library != NULL;
#define X(name) usable = usable && find_function(library, "EVP_" #name, (void *)&evp.name);
  FUNCTIONS(X)
#undef X
  return usable ? SN_OK : sn_fail(SN_ERROR_UNSUPPORTED, "downloads are off: " LIBRARY_NAME " is not installed");
}

/* A large file is known by its SHA-256. A small one has git's id, the SHA-1 of "blob SIZE", a zero byte and the file.
 */
static bool compute(FILE *stream, const hub_file *file, char hex[2 * EVP_MAX_MD_SIZE + 1]) {
  char chunk[1 << 16];
  EVP_MD_CTX *state = evp.MD_CTX_new();
  bool ok = state && evp.DigestInit(state, file->large ? evp.sha256() : evp.sha1());
  if (ok && !file->large)
    ok = evp.DigestUpdate(state, chunk, (size_t)snprintf(chunk, sizeof chunk, "blob %" PRId64, file->size) + 1);
  for (size_t size; ok && (size = fread(chunk, 1, sizeof chunk, stream));) ok = evp.DigestUpdate(state, chunk, size);
  unsigned char bytes[EVP_MAX_MD_SIZE];
  unsigned count = 0;
  ok = ok && !ferror(stream) && evp.DigestFinal(state, bytes, &count);
  for (unsigned i = 0; ok && i < count; i++) (void)snprintf(hex + 2 * i, 3, "%02x", bytes[i]);
  evp.MD_CTX_free(state);
  return ok;
}

sn_status file_matches(const char *path, const hub_file *file, bool *matches) {
  struct stat about;
  *matches = false;
  if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size != file->size) return SN_OK;
  FILE *stream = fopen(path, "rbe");
  if (!stream && errno == ENOENT) return SN_OK;
  char hex[2 * EVP_MAX_MD_SIZE + 1] = "";
  sn_status status = stream && compute(stream, file, hex)
                         ? SN_OK
                         : sn_fail(SN_ERROR_FILE, "cannot check %s: %s", path, strerror(errno));
  if (stream) (void)fclose(stream);
  *matches = strcmp(hex, file->checksum) == 0;
  return status;
}
#endif
