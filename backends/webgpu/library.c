#include "webgpu/library.h"

#include <pthread.h>
#include <stdio.h>
#include <string.h>

extern const char angles_wgsl[], argsort_wgsl[], casts_wgsl[], exponentials_wgsl[], floats_wgsl[], integers_wgsl[],
    matmul_wgsl[], reductions_wgsl[], scan_wgsl[], series_wgsl[];

enum { MOST_DECLARATIONS = 512, LONGEST_NAME = 48, SUFFIX_LENGTH = 3 };

typedef struct {
  char name[LONGEST_NAME];
  const char *begin, *end;
} declaration;

/* Sorted by name, and constant once made. */
static declaration declarations[MOST_DECLARATIONS];
static size_t declaration_count;

static size_t name_length(const char *at) {
  size_t length = 0;
  for (char c; (c = at[length]) == '_' || (c >= '0' && c <= '9') || ((c | 0x20) >= 'a' && (c | 0x20) <= 'z');) length++;
  return length;
}

static int compare_names(const void *a, const void *b) { return strcmp(a, b); }

static void index_file(const char *at) {
  while (*at) {
    const char *end = at;
    do end += strcspn(end, "\n") + 1;
    while (*end == ' ' || *end == '}');
    if (name_length(at) && declaration_count < MOST_DECLARATIONS) {
      declaration *found = &declarations[declaration_count++];
      const char *name = strchr(at, ' ') + 1;
      *found = (declaration){.begin = at, .end = end};
      memcpy(found->name, name, (size_t)min_i64((int64_t)name_length(name), LONGEST_NAME - 1));
    }
    at = end;
  }
}

static void index_files(void) {
  const char *const files[] = {angles_wgsl,   argsort_wgsl, casts_wgsl,      exponentials_wgsl, floats_wgsl,
                               integers_wgsl, matmul_wgsl,  reductions_wgsl, scan_wgsl,         series_wgsl};
  for (size_t i = 0; i < COUNT_OF(files); i++) index_file(files[i]);
  qsort(declarations, declaration_count, sizeof *declarations, compare_names);
}

static const declaration *find(const char *name) {
  return bsearch(name, declarations, declaration_count, sizeof *declarations, compare_names);
}

static const struct {
  char suffix[SUFFIX_LENGTH + 1], letter;
} dtypes[] = {{"f32", 'F'}, {"f64", 'F'}, {"i64", 'W'}, {"u64", 'W'}, {"i32", 'T'}};

/* Changes `name`. */
static const declaration *find_template(char *name, size_t length, size_t *dtype) {
  if (length <= SUFFIX_LENGTH) return NULL;
  char *suffix = name + length - SUFFIX_LENGTH;
  for (*dtype = 0; *dtype < COUNT_OF(dtypes); ++*dtype) {
    if (strcmp(suffix, dtypes[*dtype].suffix) != 0) continue;
    suffix[0] = dtypes[*dtype].letter;
    suffix[1] = '\0';
    const declaration *found = find(name);
    suffix[0] = 'T';
    return found ? found : find(name);
  }
  return NULL;
}

/* With `suffix` NULL it is no template. */
static void append(text *source, const declaration *from, const char *suffix) {
  const char letter = from->name[strlen(from->name) - 1], *copied = from->begin;
  for (const char *at = copied; suffix && at < from->end; at++) {
    if (*at != letter || name_length(at) != 1 || (at[-1] != '_' && name_length(at - 1))) continue;
    text_print(source, "%.*s%s", (int)(at - copied), copied, suffix);
    copied = at + 1;
  }
  text_print(source, "%.*s", (int)(from->end - copied), copied);
}

void library_link(text *source) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, index_files);
  unsigned char linked[MOST_DECLARATIONS] = {0}; /* a bit for each dtype */
  for (size_t at = 0, length = 0; !source->failed && at < source->count; at += length + 1) {
    length = name_length(source->at + at);
    if (length >= LONGEST_NAME || !memchr(source->at + at, '_', length)) continue;
    char name[LONGEST_NAME] = {0};
    memcpy(name, source->at + at, length);
    size_t dtype = 0;
    const declaration *exact = find(name), *found = exact ? exact : find_template(name, length, &dtype);
    if (!found || linked[found - declarations] >> dtype & 1) continue;
    linked[found - declarations] |= 1U << dtype;
    append(source, found, exact ? NULL : dtypes[dtype].suffix);
  }
}
