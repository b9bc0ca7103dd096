#include "train/examples.h"

#include "text.h"
#include "train/folder.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_SIDE = 64, MOST_CACHED_BYTES = 1 << 30 };

static bool is_folder(const char *path) {
  struct stat about;
  return stat(path, &about) == 0 && S_ISDIR(about.st_mode);
}

static sn_status hold_out(examples *data, sn_dataset *all, const data_flags *flags) {
  int64_t count = sn_dataset_count(all);
  int64_t held = llround(fmin(fmax(1, flags->holdout * (double)count), (double)count - 1));
  if (count < 2) return sn_fail(SN_ERROR_FILE, "%s: it has too few examples to both train and test on", flags->path);
  return sn_dataset_split(all, held, (uint64_t)flags->seed, &data->train, &data->test);
}

static sn_status open_csv(examples *data, const data_flags *flags) {
  sn_csv_fit_options options = {.target = flags->target,
                                .task = flags->first_run && !flags->task ? SN_TASK_CLASSES : (sn_task)flags->task,
                                .no_flags = flags->as_pixels,
                                .no_offsets = flags->as_pixels || flags->first_run,
                                .holdout = flags->holdout,
                                .seed = (uint64_t)flags->seed,
                                .csv = csv_options_of(&flags->csv)};
  options.csv.keep_totals |= flags->first_run;
  data->layout = sn_csv_fit(flags->path, &options, &data->train, &data->test);
  if (data->layout) data->named = sn_dataset_subset(data->train, NULL, 0);
  return data->named ? SN_OK : sn_last_status();
}

/* Finds "train-images-idx3-ubyte" under any of its usual spellings. If there is none, gives the commonest. */
static bool find_idx(const char *folder, const char *set, const char *part, int rank, path_text *path) {
  for (int spelling = 3; spelling >= 0; spelling--) {
    char name[64];
    (void)snprintf(name, sizeof name, "%s-%s%cidx%d-ubyte%s", set, part, spelling & 2 ? '.' : '-', rank,
                   spelling & 1 ? "" : ".gz");
    *path = join_path(folder, name);
    if (access(path->text, F_OK) == 0 && !is_folder(path->text)) return true;
  }
  return false;
}

/* A stray label would add classes that have no examples. */
static sn_status check_labels(const char *path, size_t classes) {
  sn_device *cpu = sn_device_open("cpu");
  sn_tensor *labels = sn_cast(sn_load_idx(cpu, path), SN_I64);
  sn_tensor *seen = sn_scatter(sn_zeros(cpu, SN_DIMS((int64_t)classes), SN_I64), 0, labels, sn_ones_like(labels));
  double count = 0;
  sn_status status = sn_item(sn_sum(seen, SN_ALL_AXES, false), &count);
  sn_device_close(cpu);
  if (status != SN_OK || classes <= 10 || 2 * count > (double)classes) return status;
  return sn_fail(SN_ERROR_FILE, "%s: the label %zu is out of range: there are only %.0f different labels", path,
                 classes - 1, count);
}

static sn_status open_idx(examples *data, const char *folder) {
  path_text images[2];
  path_text labels[2];
  sn_dataset **sets[] = {&data->train, &data->test};
  for (int i = 0; i < 2; i++) {
    find_idx(folder, i ? "t10k" : "train", "images", 3, &images[i]);
    find_idx(folder, i ? "t10k" : "train", "labels", 1, &labels[i]);
    if (!(*sets[i] = sn_idx_dataset(images[i].text, labels[i].text))) return sn_last_status();
    if (!sn_dataset_count(*sets[i])) return sn_fail(SN_ERROR_FILE, "%s: it has no images", images[i].text);
  }
  shape_text train_shape = spell_shape(sn_dataset_field(data->train, 0).shape);
  shape_text test_shape = spell_shape(sn_dataset_field(data->test, 0).shape);
  size_t classes = sn_dataset_class_count(data->train);
  if (strcmp(train_shape.text, test_shape.text) != 0)
    return sn_fail(SN_ERROR_FILE, "%s: its images are %s, but those for training are %s", images[1].text,
                   test_shape.text, train_shape.text);
  if (sn_dataset_class_count(data->test) > classes)
    return sn_fail(SN_ERROR_FILE, "%s: the label %zu is out of range: those for training end at %zu", labels[1].text,
                   sn_dataset_class_count(data->test) - 1, classes - 1);
  data->named = sn_dataset_subset(data->train, NULL, 0);
  return data->named ? check_labels(labels[0].text, classes) : sn_last_status();
}

static bool has_idx_files(const char *folder) {
  path_text path;
  return find_idx(folder, "train", "images", 3, &path) || find_idx(folder, "train", "labels", 1, &path) ||
         find_idx(folder, "t10k", "images", 3, &path) || find_idx(folder, "t10k", "labels", 1, &path);
}

int64_t elements_of(sn_dims shape) {
  int64_t count = 1;
  for (int i = 0; i < shape.count; i++) count *= shape.at[i];
  return count;
}

/* Decodes the images once, if they fit. The result is a new dataset either way. */
static sn_dataset *cached(const char *folder, const sn_image_options *options) {
  sn_dataset *files = sn_image_dataset(folder, options);
  int64_t count = sn_dataset_count(files);
  sn_field image = sn_dataset_field(files, 0);
  if (!files || count * elements_of(image.shape) * (int64_t)sn_dtype_size(image.dtype) > MOST_CACHED_BYTES)
    return files;
  sn_device *cpu = sn_device_open("cpu");
  sn_tensor *fields[2];
  sn_dataset_batch(cpu, files, NULL, (size_t)count, fields, 2);
  sn_dataset *in_memory = sn_tensor_dataset(fields, 2);
  sn_device_close(cpu);
  sn_dataset_release(files);
  return in_memory;
}

static sn_status check_same_classes(const sn_dataset *named, const char *test_folder, const sn_image_options *options) {
  sn_dataset *test = sn_image_dataset(test_folder, options);
  sn_status status = test ? SN_OK : sn_last_status();
  for (size_t i = 0; status == SN_OK && (sn_dataset_class_name(named, i) || sn_dataset_class_name(test, i)); i++) {
    const char *a = sn_dataset_class_name(named, i);
    const char *b = sn_dataset_class_name(test, i);
    int order = !a ? 1 : !b ? -1 : strcmp(a, b);
    if (order)
      status = sn_fail(SN_ERROR_FILE, "%s: the class \"%s\" is only among the %s images", test_folder,
                       order < 0 ? a : b, order < 0 ? "training" : "test");
  }
  sn_dataset_release(test);
  return status;
}

static sn_image_options image_options(const sn_dataset *named, int64_t side) {
  sn_dims shape = sn_dataset_field(named, 0).shape;
  double scale = fmin(1, LARGEST_SIDE / fmax((double)shape.at[1], (double)shape.at[2]));
  return (sn_image_options){.channels = (int)shape.at[0],
                            .dtype = sn_dataset_field(named, 0).dtype,
                            .height = side ? side : (int64_t)ceil(scale * (double)shape.at[1] - 1e-9),
                            .width = side ? side : (int64_t)ceil(scale * (double)shape.at[2] - 1e-9)};
}

/* Hidden ones, and what macOS adds to an archive, are no classes. */
static int count_subfolders(const char *path) {
  DIR *listing = opendir(path);
  if (!listing) return 0;
  int count = 0;
  for (const struct dirent *entry; (entry = readdir(listing));)
    count += entry->d_name[0] != '.' && strcmp(entry->d_name, "__MACOSX") != 0 &&
             is_folder(join_path(path, entry->d_name).text);
  closedir(listing);
  return count;
}

/* Finds a subfolder by one of these names, with or without a capital. One that holds classes is preferred. */
static bool find_part(const char *parent, const char *const *names, path_text *found) {
  bool exists = false;
  for (size_t i = 0; names[i / 2]; i++) {
    char name[16];
    (void)snprintf(name, sizeof name, "%c%s", names[i / 2][0] - (i % 2 ? 'a' - 'A' : 0), names[i / 2] + 1);
    path_text path = join_path(parent, name);
    if (!is_folder(path.text)) continue;
    *found = path;
    exists = true;
    if (count_subfolders(path.text)) break;
  }
  return exists;
}

/* The classes are the subfolders, or those of train/ if it is alone or has test/ or val/ beside it. Test images that
 * are not sorted into classes cannot be scored. */
static sn_status open_images(examples *data, const data_flags *flags) {
  static const char *const train_names[] = {"train", "training", NULL};
  static const char *const test_names[] = {"test", "testing", "val", "valid", "validation", NULL};
  path_text train = {""}, test = {""};
  bool in_parts = find_part(flags->path, train_names, &train) &&
                  (find_part(flags->path, test_names, &test) || count_subfolders(flags->path) == 1);
  bool has_test = in_parts && count_subfolders(test.text);
  const char *folder = in_parts ? train.text : flags->path;
  sn_image_options as_saved = {.dtype = flags->first_run ? SN_U8 : 0, .keep_alpha = !flags->first_run};
  if (!(data->named = sn_image_dataset(folder, &as_saved))) return sn_last_status();
  sn_image_options options = image_options(data->named, flags->image_size);
  data->from_images = true;
  options.ignore_alpha = flags->first_run;
  if (flags->first_height && !flags->image_size) {
    options.height = flags->first_height;
    options.width = flags->first_width;
  }
  sn_dataset *all = cached(folder, &options);
  if (!all) return sn_last_status();
  if (has_test) {
    data->train = all;
    if (check_same_classes(data->named, test.text, &options) == SN_OK) data->test = cached(test.text, &options);
    return data->test ? SN_OK : sn_last_status();
  }
  sn_status status = hold_out(data, all, flags);
  sn_dataset_release(all);
  return status;
}

static sn_status open_any(examples *data, const data_flags *flags) {
  if (access(flags->path, F_OK) != 0)
    return sn_fail(SN_ERROR_FILE, "--data %s: %s%s", flags->path, strerror(errno),
                   strcmp(flags->path, FASHION_MNIST) == 0 ? "; Debian's package dataset-fashion-mnist has it" : "");
  if (!is_folder(flags->path)) return open_csv(data, flags);
  if (flags->task == SN_TASK_REGRESSION)
    return sn_fail(SN_ERROR_ARGUMENT, "--task regression needs a CSV file, but %s is a folder", flags->path);
  if (has_idx_files(flags->path)) return open_idx(data, flags->path);
  if (count_subfolders(flags->path) || access(flags->path, R_OK) != 0) return open_images(data, flags);
  return sn_fail(SN_ERROR_FILE,
                 "--data %s: it holds neither train-images-idx3-ubyte[.gz] nor a subfolder of images for each class",
                 flags->path);
}

sn_status examples_open(examples *data, const data_flags *flags) {
  sn_scope *scope = sn_scope_begin();
  data->drops_alpha = flags->first_run;
  sn_status status = open_any(data, flags);
  sn_scope_end(scope);
  if (status != SN_OK || sn_dataset_class_count(data->named) != 1) return status;
  return sn_fail(SN_ERROR_FILE, "%s: it has only one class, \"%s\", so there is nothing to learn%s", flags->path,
                 sn_dataset_class_name(data->named, 0), data->layout ? ": name another column in --target" : "");
}

void examples_close(examples *data) {
  sn_dataset_release(data->train);
  sn_dataset_release(data->test);
  sn_dataset_release(data->named);
  sn_dict_release(data->layout);
}
