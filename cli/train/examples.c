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
  data->named = sn_csv_dataset(flags->path,
                               &(sn_csv_dataset_options){.target = flags->target, .csv = csv_options_of(&flags->csv)});
  if (!data->named) return sn_last_status();
  size_t classes = sn_dataset_class_count(data->named);
  if (classes > 10 && (int64_t)classes > sn_dataset_count(data->named) / 2)
    return sn_fail(SN_ERROR_FILE,
                   "%s: the target has %zu different values in %" PRId64
                   " rows: name a column of classes with --target",
                   flags->path, classes, sn_dataset_count(data->named));
  return hold_out(data, data->named, flags);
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

static int64_t elements_of(sn_dims shape) {
  int64_t count = 1;
  for (int i = 0; i < shape.count; i++) count *= shape.at[i];
  return count;
}

/* Decodes the images once, if they fit. The result is a new dataset either way. */
static sn_dataset *cached(const char *folder, const sn_image_options *options) {
  sn_dataset *files = sn_image_dataset(folder, options);
  int64_t count = sn_dataset_count(files);
  if (!files || count * elements_of(sn_dataset_field(files, 0).shape) > MOST_CACHED_BYTES) return files;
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
  if (!(data->named = sn_image_dataset(folder, NULL))) return sn_last_status();
  sn_image_options options = image_options(data->named, flags->image_size);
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
  if (has_idx_files(flags->path)) return open_idx(data, flags->path);
  if (count_subfolders(flags->path) || access(flags->path, R_OK) != 0) return open_images(data, flags);
  return sn_fail(SN_ERROR_FILE,
                 "--data %s: it holds neither train-images-idx3-ubyte[.gz] nor a subfolder of images for each class",
                 flags->path);
}

sn_status examples_open(examples *data, const data_flags *flags) {
  sn_scope *scope = sn_scope_begin();
  sn_status status = open_any(data, flags);
  sn_scope_end(scope);
  if (status != SN_OK || sn_dataset_class_count(data->named) > 1) return status;
  return sn_fail(SN_ERROR_FILE, "%s: it has only one class, \"%s\", so there is nothing to learn", flags->path,
                 sn_dataset_class_name(data->named, 0));
}

void examples_close(examples *data) {
  sn_dataset_release(data->train);
  sn_dataset_release(data->test);
  sn_dataset_release(data->named);
}

/* FNV-1a over the bits of the values. */
static sn_status add_to_fingerprint(uint64_t *hash, sn_tensor *x) {
  size_t count = (size_t)sn_element_count(x);
  uint32_t *bits = calloc(count + 1, sizeof *bits);
  if (!bits) return sn_fail(SN_ERROR_MEMORY, "out of host memory");
  sn_status status = sn_read(x, bits, count, SN_F32);
  for (size_t i = 0; i < count; i++) *hash = (*hash ^ bits[i] ^ (*hash >> 32)) * 0x100000001b3U;
  free(bits);
  return status;
}

/* Examples spread evenly over the dataset, with a few million values in all. */
static void read_sample(const sn_dataset *dataset, sn_device *cpu, sn_tensor **fields) {
  enum { BUDGET = 4 << 20, FEWEST = 32 };
  int64_t total = sn_dataset_count(dataset);
  int64_t count = BUDGET / (1 + elements_of(sn_dataset_field(dataset, 0).shape)) + FEWEST;
  if (count > total) count = total;
  int64_t *indices = calloc((size_t)count, sizeof *indices);
  for (int64_t i = 0; indices && i < count; i++) indices[i] = i * total / count;
  sn_dataset_batch(cpu, dataset, indices, (size_t)count, fields, 2);
  free(indices);
}

sn_status measure_inputs(const sn_dataset *dataset, sn_dims shape, sn_device *device, input_statistics *statistics) {
  sn_device *cpu = sn_device_open("cpu");
  sn_scope *scope = sn_scope_begin();
  sn_tensor *sample[2];
  read_sample(dataset, cpu, sample);
  sn_tensor *x = sn_reshape(sn_cast(sample[0], SN_F64), SN_DIMS(sn_size(sample[0], 0), shape.at[0], -1));
  sn_tensor *deviation = sn_std(x, SN_DIMS(0, 2), 0, false);
  sn_tensor *mean = sn_mean(x, SN_DIMS(0, 2), false);
  sn_tensor *varies = sn_greater(deviation, sn_add_scalar(sn_mul_scalar(sn_abs(mean), 1e-9), 1e-30));
  sn_tensor *scale = sn_where(varies, sn_scalar_div(1, deviation), sn_ones_like(deviation));
  for (int i = 1; i < shape.count; i++) shape.at[i] = 1;
  sn_tensor *results[] = {mean, scale};
  for (size_t i = 0; i < COUNT(results); i++)
    results[i] = sn_keep(sn_to_device(sn_reshape(sn_cast(results[i], SN_F32), shape), device));
  *statistics = (input_statistics){results[0], results[1], 0xcbf29ce484222325U};
  sn_status status = sn_eval(results, COUNT(results));
  for (size_t i = 0; i < COUNT(sample) && status == SN_OK; i++)
    status = add_to_fingerprint(&statistics->fingerprint, sample[i]);
  sn_scope_end(scope);
  sn_device_close(cpu);
  return status;
}
