/* Only the paths are held. An image is decoded each time it is read, so a dataset may be larger than memory. */
#include "data/dataset.h"
#include "text/file_stamp.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  char *text;
  int64_t label;
  file_stamp stamp;
} listed;

typedef struct {
  listed *at;
  size_t count, capacity;
} listing;

typedef struct {
  listing files, classes;
  sn_image_options options;
  sn_device *cpu;
} images;

static sn_status append(listing *list, const char *text, int64_t label, const FTSENT *entry) {
  if (list->count == list->capacity) {
    listed *grown = data_allocate(2 * list->capacity + 16, sizeof *grown);
    if (!grown) return SN_ERROR_MEMORY;
    if (list->count) memcpy(grown, list->at, list->count * sizeof *grown);
    free(list->at);
    *list = (listing){grown, list->count, 2 * list->capacity + 16};
  }
  char *copy = data_allocate(strlen(text) + 1, 1);
  if (!copy) return SN_ERROR_MEMORY;
  list->at[list->count++] = (listed){memcpy(copy, text, strlen(text) + 1), label, stamp_of(entry->fts_statp)};
  return SN_OK;
}

static void clear(listing *list) {
  for (size_t i = 0; i < list->count; i++) free(list->at[i].text);
  free(list->at);
}

static void release_images(void *context) {
  images *set = context;
  clear(&set->files);
  clear(&set->classes);
  sn_device_close(set->cpu);
  free(set);
}

/* Formats that cannot be read count too, so that they give an error rather than go missing. */
static bool has_image_ending(const char *name) {
  static const char *const endings[] = {"png", "jpg",  "jpeg", "jfif", "bmp", "gif", "webp",
                                        "tif", "tiff", "heic", "avif", "ppm", "pgm"};
  const char *dot = strrchr(name, '.');
  char lower[8] = {0};
  for (size_t i = 0; dot && dot[i + 1] && i + 1 < sizeof lower; i++) lower[i] = (char)(dot[i + 1] | 0x20);
  for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
    if (strcmp(lower, endings[i]) == 0) return true;
  return false;
}

static int by_name(const FTSENT **a, const FTSENT **b) { return strcmp((*a)->fts_name, (*b)->fts_name); }

static sn_status cannot_list(const char *path, int code) {
  return sn_fail(code == ENOMEM ? SN_ERROR_MEMORY : SN_ERROR_FILE, "%s: cannot open: %s", path, strerrordesc_np(code));
}

static sn_status visit(images *set, FTS *walk, FTSENT *entry) {
  int64_t label = (int64_t)set->classes.count - 1;
  int kind = entry->fts_info;
  if (entry->fts_level > 0 && (entry->fts_name[0] == '.' || strcmp(entry->fts_name, "__MACOSX") == 0)) {
    fts_set(walk, entry, FTS_SKIP);
    return SN_OK;
  }
  if (kind == FTS_DNR || kind == FTS_ERR || kind == FTS_NS) return cannot_list(entry->fts_path, entry->fts_errno);
  if (entry->fts_level == 0 && kind != FTS_D && kind != FTS_DP) return cannot_list(entry->fts_path, ENOTDIR);
  if (entry->fts_level == 1 && kind == FTS_D) return append(&set->classes, entry->fts_name, label + 1, entry);
  if (entry->fts_level == 1 && kind == FTS_DP &&
      (!set->files.count || set->files.at[set->files.count - 1].label != label))
    return sn_fail(SN_ERROR_FILE, "%s: the class has no PNG, JPEG or WebP files", entry->fts_path);
  if (entry->fts_level > 1 && (kind == FTS_F || kind == FTS_SLNONE) && has_image_ending(entry->fts_name))
    return append(&set->files, entry->fts_path, label, entry);
  return SN_OK;
}

static sn_status list_files(images *set, const char *folder) {
  char *roots[] = {(char *)folder, NULL};
  FTS *walk = fts_open(roots, FTS_LOGICAL | FTS_NOCHDIR, by_name);
  if (!walk) return cannot_list(folder, errno);
  sn_status status = SN_OK;
  while (status == SN_OK) {
    errno = 0;
    FTSENT *entry = fts_read(walk);
    if (!entry && !errno) break;
    status = entry ? visit(set, walk, entry) : cannot_list(folder, errno);
  }
  fts_close(walk);
  if (status != SN_OK || set->files.count) return status;
  return sn_fail(SN_ERROR_FILE, "%s: it has no subfolders: put the images of each class in a folder of its own",
                 folder);
}

static int by_value(const void *a, const void *b) {
  return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static int64_t median(int64_t *values, size_t count) {
  qsort(values, count, sizeof *values, by_value);
  return values[count / 2];
}

/* Many files have an alpha channel that is opaque all over, so only the pixels can tell. */
static sn_status find_transparency(const images *set, const char *path, bool *found) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *image = sn_load_image(set->cpu, path, &(sn_image_options){.channels = 2, .dtype = SN_U16});
  const void *values;
  sn_tensor *lent = sn_export(image, &values);
  sn_status status = sn_check(lent);
  int64_t area = status == SN_OK ? sn_element_count(image) / 2 : 0;
  for (int64_t i = 0; i < area && !*found; i++) *found = ((const uint16_t *)values)[area + i] != UINT16_MAX;
  sn_release(lent);
  sn_scope_end(scope);
  return status;
}

/* A file that cannot be read is passed over here. It gives its error when its shape or its pixels are wanted. */
static void choose_dtype(images *set) {
  sn_dtype dtype = SN_U8;
  for (size_t i = 0; i < set->files.count && dtype != SN_U16; i++) (void)sn_image_dtype(set->files.at[i].text, &dtype);
  set->options.dtype = dtype;
}

/* Fills in what the options leave open by measuring every file. */
static sn_status choose_shape(images *set) {
  sn_image_options *options = &set->options;
  size_t count = set->files.count;
  if (!options->dtype) choose_dtype(set);
  if (options->channels && options->height && options->width) return SN_OK;
  int64_t *heights = data_allocate(2 * count, sizeof *heights);
  if (!heights) return SN_ERROR_MEMORY;
  int64_t *widths = heights + count;
  bool colour = false, alpha = false;
  sn_status status = SN_OK;
  for (size_t i = 0; i < count && status == SN_OK; i++) {
    sn_dims shape = {0};
    status = sn_image_shape(set->files.at[i].text, &shape);
    colour |= shape.at[0] > 2;
    if (status == SN_OK && options->keep_alpha && !options->channels && !alpha && shape.at[0] % 2 == 0)
      status = find_transparency(set, set->files.at[i].text, &alpha);
    heights[i] = shape.at[1];
    widths[i] = shape.at[2];
  }
  if (!options->channels) options->channels = (colour ? 3 : 1) + alpha;
  if (!options->height) options->height = median(heights, count);
  if (!options->width) options->width = median(widths, count);
  free(heights);
  return status;
}

static sn_status read_image(int64_t index, void *const *fields, void *context) {
  const images *set = context;
  const listed *file = &set->files.at[index];
  sn_tensor *image = sn_load_image(set->cpu, file->text, &set->options);
  if (sn_check(image) != SN_OK) return sn_last_status();
  if (!same_size_and_time(file->stamp, stamp_at(file->text)))
    return sn_fail(SN_ERROR_FILE, "%s: it has changed since the dataset was made", file->text);
  *(int64_t *)fields[1] = file->label;
  return sn_read(image, fields[0], (size_t)sn_element_count(image), set->options.dtype);
}

/* Loading the first image checks the options. */
static sn_status open_images(images *set, const char *folder) {
  set->cpu = sn_device_open("cpu");
  if (!set->cpu || list_files(set, folder) != SN_OK || !set->files.at || choose_shape(set) != SN_OK)
    return sn_last_status();
  sn_tensor *first = sn_load_image(set->cpu, set->files.at[0].text, &set->options);
  sn_status status = sn_check(first);
  sn_release(first);
  return status;
}

sn_dataset *sn_image_dataset(const char *folder, const sn_image_options *options) {
  if (!folder) return data_null_argument("image_dataset", "folder");
  images *set = data_allocate(1, sizeof *set);
  if (!set) return NULL;
  if (options) set->options = *options;
  const char **names = NULL;
  if (open_images(set, folder) == SN_OK) names = (const char **)data_allocate(set->classes.count, sizeof *names);
  if (!names) {
    release_images(set);
    return NULL;
  }
  for (size_t i = 0; i < set->classes.count; i++) names[i] = set->classes.at[i].text;
  sn_dims shape = SN_DIMS(set->options.channels, set->options.height, set->options.width);
  sn_dataset *dataset =
      sn_dataset_new(&(sn_dataset_source){.count = (int64_t)set->files.count,
                                          .field_count = 2,
                                          .fields = {{shape, set->options.dtype}, {SN_SCALAR, SN_I64}},
                                          .read = read_image,
                                          .release = release_images,
                                          .context = set,
                                          .class_count = set->classes.count,
                                          .class_names = names});
  free((void *)names);
  return dataset;
}
