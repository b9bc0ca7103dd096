#include "readers.h"

#include "hub/listing.h"

#include <sinter/gguf.h>
#include <sinter/import.h>
#include <sinter/models.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#ifdef SINTER_HAS_ZIP
#include <zip.h>
#endif

enum { MOST_USED_ELEMENTS = 1 << 16 };

static sn_status use_tensor(sn_tensor *x) {
  int64_t count = sn_element_count(x);
  if (sn_check(x) != SN_OK || count > MOST_USED_ELEMENTS) return sn_check(x);
  double *values = calloc((size_t)count + 1, sizeof *values);
  sn_status status = sn_read(x, values, (size_t)count, SN_F64);
  free(values);
  return status;
}

static sn_status use_dict(sn_dict *dict) {
  sn_status status = dict ? SN_OK : sn_last_status();
  for (size_t i = 0; i < sn_dict_count(dict) && status == SN_OK; i++)
    status = use_tensor(sn_dict_get(dict, sn_dict_name(dict, i)));
  sn_dict_release(dict);
  return status;
}

static sn_status use_dataset(sn_dataset *dataset) {
  sn_tensor *fields[SN_MAX_FIELDS];
  int64_t last = sn_dataset_count(dataset) - 1;
  sn_status status = dataset
                         ? sn_dataset_batch(test_device(), dataset, &last, 1, fields, sn_dataset_field_count(dataset))
                         : sn_last_status();
  sn_dataset_release(dataset);
  return status;
}

static char *as_text(const uint8_t *data, size_t size) { return memcpy(calloc(size + 1, 1), data, size); }

/* An input that begins with a brace is a header up to its first zero byte and then the data. It is given its length
 * here, so that a mutation may change that. */
static void write_safetensors(const char *path, const uint8_t *data, size_t size) {
  const uint8_t *end = size && data[0] == '{' ? memchr(data, 0, size) : NULL;
  if (!end) {
    write_bytes(path, data, size);
    return;
  }
  size_t length = (size_t)(end - data);
  uint8_t *file = calloc(size + 8, 1);
  for (int i = 0; i < 8; i++) file[i] = (uint8_t)((uint64_t)length >> 8 * i);
  memcpy(file + 8, data, length);
  memcpy(file + 8 + length, end + 1, size - length - 1);
  write_bytes(path, file, size + 7);
  free(file);
}

/* Text with no zero byte is an index of shards. */
static sn_status read_safetensors(const uint8_t *data, size_t size) {
  static const uint8_t shard[] = "{\"a\":{\"dtype\":\"U8\",\"shape\":[1],\"data_offsets\":[0,1]}}\0";
  bool is_index = !memchr(data, 0, size);
  write_safetensors("shard.safetensors", is_index ? shard : data, is_index ? sizeof shard : size);
  if (is_index) write_bytes("index.json", data, size);
  return use_dict(sn_load_safetensors(test_device(), is_index ? "index.json" : "shard.safetensors"));
}

/* An input that is neither a zip archive nor in the old format is the pickle of one in the old format, whose storages
 * "0" and "1" have 24 and 2 floats. That spares a mutation the checksums and the lengths. */
static sn_status read_pytorch(const uint8_t *data, size_t size) {
  static const char before[] = "\x80\2\x8a\nthe magic.."
                               "M\xe9\3."
                               "}.",
                    keys[] = "(U\1"
                             "0U\1"
                             "1t.";
  enum { STORAGES = 8 + 96 + 8 + 8 };
  size_t length = sizeof before - 1 + size + sizeof keys - 1 + STORAGES;
  uint8_t *file = calloc(length, 1);
  memcpy(file, before, sizeof before - 1);
  memcpy(file + sizeof before - 1, data, size);
  memcpy(file + sizeof before - 1 + size, keys, sizeof keys - 1);
  file[length - STORAGES] = 24;
  file[length - 16] = 2;
  bool whole = size && (data[0] == 'P' || data[0] == 0x80);
  write_bytes("input", whole ? data : file, whole ? size : length);
  free(file);
  return use_dict(sn_load_safetensors(test_device(), "input"));
}

static sn_status read_npy(const uint8_t *data, size_t size) {
  write_bytes("input", data, size);
  return use_tensor(sn_load_npy(test_device(), "input"));
}

static sn_status read_npz(const uint8_t *data, size_t size) {
  write_bytes("input", data, size);
  return use_dict(sn_load_npz(test_device(), "input"));
}

static sn_status read_idx(const uint8_t *data, size_t size) {
  write_bytes("input", data, size);
  (void)use_dataset(sn_idx_dataset("input", "input"));
  return use_tensor(sn_load_idx(test_device(), "input"));
}

/* The shape that a file declares must be the one that it has. Large images only waste the fuzzer's time. */
static sn_status read_audio(const uint8_t *data, size_t size) {
  write_bytes("input", data, size);
  sn_dims shape;
  if (sn_audio_shape("input", &shape, NULL) != SN_OK) return sn_last_status();
  sn_audio_options options = {
      .start = size % 2 ? shape.at[1] / 2 : 0, .frames = MOST_USED_ELEMENTS, .mono = size % 3 == 0};
  return use_tensor(sn_load_audio(test_device(), "input", NULL, &options));
}

static sn_status read_image(const uint8_t *data, size_t size) {
  write_bytes("input", data, size);
  sn_dims shape;
  sn_dtype dtype;
  if (sn_image_dtype("input", &dtype) != SN_OK || sn_image_shape("input", &shape) != SN_OK) return sn_last_status();
  if (shape.at[1] * shape.at[2] > MOST_USED_ELEMENTS) return SN_OK;
  sn_tensor *image = sn_load_image(test_device(), "input", NULL);
  if (sn_check(image) != SN_OK) return sn_last_status();
  assert_true(sn_dtype_of(image) == dtype && sn_size(image, 0) == shape.at[0] && sn_size(image, 1) == shape.at[1]);
  sn_image_options options = {.channels = (int)(size % 5), .filter = size % 2, .height = (int64_t)size % 7, .width = 3};
  return use_tensor(sn_load_image(test_device(), "input", &options));
}

static sn_status read_csv(const uint8_t *data, size_t size) {
  write_bytes("input", data, size);
  sn_csv_options settled = {
      .decimal = size % 2 ? ',' : '.', .allow_missing = true, .header = SN_CSV_HEADER_YES, .text = "b"};
  (void)use_dataset(sn_csv_dataset("input", &(sn_csv_dataset_options){.regression = size % 3 == 0, .csv = settled}));
  sn_dataset *train;
  sn_csv_fit_options options = {.holdout = size % 2 * 0.3, .csv.missing = "q"};
  sn_dict *layout = sn_csv_fit("input", &options, &train, NULL);
  /* A layout must read the rows that it was learned from, unless a title now passes for a header that is too short. */
  if (layout) {
    assert_ok(use_dataset(train));
    sn_status status = use_dict(sn_csv_features(test_device(), "input", layout, NULL));
    if (!sn_dict_metadata(layout, "rows_without_target") && !strstr(sn_last_error(), "but the rows below it have"))
      assert_ok(status);
    (void)use_dataset(sn_csv_dataset("input", &(sn_csv_dataset_options){.layout = layout}));
  }
  sn_dict_release(layout);
  return use_dict(sn_load_csv(test_device(), "input", NULL));
}

/* A model's file or a checkpoint, as for read_safetensors. */
static sn_status read_predictor(const uint8_t *data, size_t size) {
  write_safetensors("model", data, size);
  write_text("rows", "a,b,c\n1.5,x,2024-01-02\n,,\n2,y,\n");
  sn_module *predictor = sn_predictor_load(test_device(), "model");
  if (!predictor) return sn_last_status();
  const sn_predictor_info *info = sn_predictor_info_of(predictor);
  size_t count;
  sn_prediction *results = info->takes_rows ? sn_predict_rows(predictor, "rows", NULL, &count)
                                            : sn_predict_images(predictor, (const char *[]){"rows"}, 0);
  sn_status status = results ? SN_OK : sn_last_status();
  free(results);
  sn_module_release(predictor);
  return status;
}

/* The file, and after a zero byte the text to encode. */
static sn_status read_tokenizer(const uint8_t *data, size_t size) {
  size_t length = strnlen((const char *)data, size), count = 0;
  write_bytes("tokenizer.json", data, length);
  sn_tokenizer *tokenizer = sn_tokenizer_load("tokenizer.json");
  int32_t *ids = NULL;
  char *text = NULL;
  sn_status status =
      tokenizer ? sn_tokenizer_encode(tokenizer, (const char *)data + length, size - length, NULL, &ids, &count)
                : sn_last_status();
  sn_decode_options rest = {.skip_special = size % 2, .context = count / 2};
  if (status == SN_OK) status = sn_tokenizer_decode(tokenizer, ids, count, &rest, &text, NULL);
  const sn_text texts[] = {{(const char *)data + length, size - length}, {"a b", 3}, {"", 0}};
  sn_token_batch batch = {0};
  sn_encode_batch_options unpadded = {.min_length = 1, .multiple_of = 1};
  if (status == SN_OK) status = sn_tokenizer_encode_batch(tokenizer, texts, NULL, 2, &unpadded, &batch);
  sn_token_batch_free(&batch);
  /* A sound file need have no template for pairs. */
  if (status == SN_OK) (void)sn_tokenizer_encode_batch(tokenizer, texts, texts + 1, 2, &unpadded, &batch);
  sn_token_batch_free(&batch);
  free(ids);
  free(text);
  sn_tokenizer_release(tokenizer);
  return status;
}

static sn_status use_language_model(sn_module *model) {
  sn_tensor *ids = sn_ones(test_device(), SN_DIMS(1, 2), SN_I32);
  sn_status status = model ? use_tensor(sn_forward(model, ids)) : sn_last_status();
  sn_module_release(model);
  return status;
}

/* A config.json beside the weights of a tiny model, or of none for a classifier. */
static sn_status read_config(const uint8_t *data, size_t size) {
  char *text = as_text(data, size);
  bool is_classifier = strstr(text, "\"architecture\""), is_gpt2 = strstr(text, "gpt2");
  free(text);
  write_bytes("model/config.json", data, size);
  write_bytes("model/generation_config.json", data, size);
  (void)unlink("model/model.safetensors");
  const char *weights =
      is_gpt2 ? "reference/models/gpt2/model.safetensors" : "reference/models/qwen2/model.safetensors";
  assert_int_equal(symlink(test_file(weights), "model/model.safetensors"), 0);
  if (!is_classifier) return use_language_model(sn_language_model_load(test_device(), "./model", NULL));
  sn_classifier *classifier = sn_classifier_load(test_device(), "./model");
  sn_classifier_release(classifier);
  return classifier ? SN_OK : sn_last_status();
}

static void link_into_folder(const char *model, const char *file) {
  char source[128], target[64];
  (void)snprintf(source, sizeof source, "reference/%s/%s", model, file);
  (void)snprintf(target, sizeof target, "folder/%s", file);
  (void)unlink(target);
  if (access(test_file(source), F_OK) == 0) assert_int_equal(symlink(test_file(source), target), 0);
}

static sn_status use_folder(const char *model) {
  if (strstr(model, "adapter")) {
    sn_module *base = sn_language_model_load(test_device(), test_file("reference/families/mistral"),
                                             &(sn_language_model_options){.unfused = true});
    if (sn_adapter_load(base, "folder") == SN_OK) return use_language_model(base);
    sn_module_release(base);
    return sn_last_status();
  }
  if (strstr(model, "families")) return use_language_model(sn_language_model_load(test_device(), "./folder", NULL));
  if (strstr(model, "bert")) return use_language_model(sn_text_encoder_load(test_device(), "./folder", NULL));
  if (!strstr(model, "whisper")) {
    sn_classifier *classifier = sn_classifier_load(test_device(), "./folder");
    sn_classifier_release(classifier);
    return classifier ? SN_OK : sn_last_status();
  }
  sn_module *whisper = sn_speech_model_load(test_device(), "./folder", NULL);
  int32_t *ids = NULL;
  size_t count;
  sn_status status =
      whisper ? sn_transcribe(whisper, sn_ones(test_device(), SN_DIMS(20000), SN_F32), 16000, NULL, &ids, &count)
              : sn_last_status();
  free(ids);
  sn_module_release(whisper);
  return status;
}

/* Two bytes choose a tiny model and one of its files, and the rest stands in that file's place. */
static sn_status read_model_folder(const uint8_t *data, size_t size) {
  static const char *const models[] = {"families/gemma3_text", "families/mixtral", "families/phi3",
                                       "families/qwen3",       "encoders/bert",    "encoders/distilbert",
                                       "encoders/roberta",     "encoders/resnet",  "encoders/vit",
                                       "encoders/whisper",     "families/adapter"};
  static const char *const files[] = {"config.json",  "generation_config.json",    "preprocessor_config.json",
                                      "modules.json", "sentence_bert_config.json", "adapter_config.json"};
  if (size < 2) return sn_fail(SN_ERROR_FILE, "the input names no file");
  const char *model = models[(uint8_t)(data[0] - '0') % (sizeof models / sizeof *models)];
  write_text("folder/1_Pooling/config.json", "{}");
  link_into_folder(model, "model.safetensors");
  link_into_folder(model, "adapter_model.safetensors");
  for (size_t i = 0; i < sizeof files / sizeof *files; i++) link_into_folder(model, files[i]);
  char path[64];
  (void)snprintf(path, sizeof path, "folder/%s", files[(uint8_t)(data[1] - '0') % (sizeof files / sizeof *files)]);
  (void)unlink(path);
  write_bytes(path, data + 2, size - 2);
  return use_folder(model);
}

static sn_status use_gguf_tokenizer(void) {
  static const char TEXT[] = "<s> the  cat\u00e9! 12\n\u4e2d\u0301 </s> ";
  sn_tokenizer *tokenizer = sn_tokenizer_load("model.gguf");
  int32_t *ids = NULL;
  char *text = NULL;
  size_t count = 0;
  sn_status status =
      tokenizer ? sn_tokenizer_encode(tokenizer, TEXT, sizeof TEXT - 1, NULL, &ids, &count) : sn_last_status();
  if (status == SN_OK) status = sn_tokenizer_decode(tokenizer, ids, count, NULL, &text, NULL);
  free(ids);
  free(text);
  sn_tokenizer_release(tokenizer);
  return status;
}

static sn_status use_gguf_model(const sn_gguf *file) {
  if (sn_gguf_value_of(file, "bert.block_count"))
    return use_language_model(sn_text_encoder_load(test_device(), "model.gguf", NULL));
  if (!sn_gguf_value_of(file, "adapter.type"))
    return use_language_model(sn_language_model_load(test_device(), "model.gguf", NULL));
  sn_module *model = sn_language_model_load(test_device(), test_file("reference/gguf/llama.gguf"),
                                            &(sn_language_model_options){.unfused = true});
  if (sn_adapter_load(model, "model.gguf") == SN_OK) return use_language_model(model);
  sn_module_release(model);
  return sn_last_status();
}

/* The file's tensors, and then the tokenizer and the model or adapter that it holds. */
static sn_status read_gguf(const uint8_t *data, size_t size) {
  write_bytes("model.gguf", data, size);
  sn_gguf *file = sn_gguf_open("model.gguf");
  if (!file) return sn_last_status();
  sn_status status = SN_OK;
  const sn_gguf_tensor *t;
  for (size_t i = 0; status == SN_OK && (t = sn_gguf_tensor_at(file, i)); i++)
    status = use_tensor(sn_gguf_read(file, test_device(), t->name));
  if (status == SN_OK && sn_gguf_value_of(file, "tokenizer.ggml.model")) status = use_gguf_tokenizer();
  if (status == SN_OK && sn_gguf_tensor_at(file, 0)) status = use_gguf_model(file);
  sn_gguf_close(file);
  return status;
}

static sn_status read_checkpoint(const uint8_t *data, size_t size) {
  write_safetensors("checkpoint", data, size);
  sn_training_state run = small_run_begin(1, 2, 4);
  run.extra = sn_dict_new();
  sn_status status = sn_load_checkpoint("checkpoint", &run);
  if (status == SN_OK) status = small_run_step(run);
  sn_dict_release(run.extra);
  small_run_end(run);
  return status;
}

/* Each operand has as many axes as its term has letters, two more for an ellipsis, and sizes from those letters. */
static sn_status read_einsum(const uint8_t *data, size_t size) {
  char *equation = as_text(data, size);
  sn_tensor *operands[4];
  size_t count = 0;
  for (const char *term = equation; count < 4; term++) {
    sn_dims shape = SN_SCALAR;
    for (int dots = 0; *term && !strchr(",-", *term); term++)
      if (*term != ' ' && (*term != '.' || dots++) && shape.count < SN_MAX_RANK)
        shape.at[shape.count++] = (uint8_t)*term % 3 + (*term != 'z');
    operands[count++] = sn_variable(sn_ones(test_device(), shape, SN_F32));
    if (*term != ',') break;
  }
  sn_tensor *result = sn_einsum(equation, operands, count);
  free(equation);
  return use_tensor(sn_derivative(sn_sum(result, SN_ALL_AXES, false), operands[0]));
}

/* Whether a model that loads also runs on these inputs says nothing about the file. A loop may rightly never end. */
static void try_model(sn_module *model) {
  for (size_t i = 0; sn_import_op(model, i, NULL); i++)
    if (strstr(sn_import_op(model, i, NULL), "oop")) return;
  sn_tensor *inputs[8], *y;
  size_t count = 0;
  for (const sn_import_port *port; count < 8 && (port = sn_import_input(model, count)); count++) {
    sn_dims shape = port->shape;
    for (int i = 0; i < shape.count; i++) shape.at[i] = shape.at[i] < 0 || shape.at[i] > 8 ? 2 : shape.at[i];
    inputs[count] = sn_ones(test_device(), shape, port->has_dtype ? port->dtype : SN_F32);
  }
  if (sn_import_run(model, inputs, count, &y, 1) == SN_OK) use_tensor(y);
}

static sn_status read_imported(const uint8_t *data, size_t size) {
  write_bytes("imported", data, size);
  sn_module *model = sn_import(test_device(), "imported", NULL);
  if (!model) return sn_last_status();
  try_model(model);
  sn_module_release(model);
  return SN_OK;
}

/* Three lines: the hub's answer with the commit, its list of files, and the index of shards. */
static sn_status read_hub_listing(const uint8_t *data, size_t size) {
#ifdef SINTER_HAS_JANSSON
  const char *lines[3], *at = (const char *)data, *end = at + size;
  size_t sizes[3];
  for (int i = 0; i < 3; i++) {
    for (lines[i] = at; at < end && *at != '\n';) at++;
    sizes[i] = (size_t)(at - lines[i]);
    at += at < end;
  }
  char commit[COMMIT_LENGTH + 1];
  hub_listing listing = {0};
  sn_status status = read_commit(lines[0], sizes[0], commit);
  if (status == SN_OK) status = listing_add_page(&listing, lines[1], sizes[1]);
  if (status == SN_OK) status = listing_choose(&listing, NULL);
  if (status == SN_OK) status = listing_choose_shards(&listing, lines[2], sizes[2]);
  for (size_t i = 0; i < listing.count; i++) {
    const hub_file *file = &listing.files[i];
    bool climbs = file->path[0] == '/' || strncmp(file->path, "../", 3) == 0 || strstr(file->path, "/../");
    if (climbs || (file->wanted && strspn(file->checksum, "0123456789abcdef") < SHA1_LENGTH)) abort();
  }
  listing_release(&listing);
  return status;
#else
  (void)data, (void)size;
  return sn_fail(SN_ERROR_UNSUPPORTED, "Sinter was built without Jansson");
#endif
}

#ifdef SINTER_HAS_ZIP
static void add_member(zip_t *archive, const char *name, const void *bytes, size_t size) {
  zip_int64_t index = zip_file_add(archive, name, zip_source_buffer(archive, bytes, size, false), 0);
  assert_true(index >= 0 && zip_set_file_compression(archive, (zip_uint64_t)index, ZIP_CM_STORE, 0) == 0);
}

/* An archive's checksums would stop nearly every change. So an input is its three JSON members, with zero bytes
 * between, and they are packed with tensors of zeros. One that begins as a zip file does is taken as it is. */
static sn_status read_exported(const uint8_t *data, size_t size) {
  static const char *const MEMBERS[] = {"m/models/model.json", "m/data/weights/model_weights_config.json",
                                        "m/data/constants/model_constants_config.json"};
  static const char ZEROS[2048];
  if (size >= 2 && memcmp(data, "PK", 2) == 0) return read_imported(data, size);
  zip_t *archive = zip_open("packed", ZIP_CREATE | ZIP_TRUNCATE, NULL);
  add_member(archive, "m/archive_format", "pt2", 3);
  for (size_t i = 0, at = 0; i < 3 && at < size; i++) {
    size_t length = strnlen((const char *)data + at, size - at);
    add_member(archive, MEMBERS[i], data + at, length);
    at += length + 1;
  }
  for (int i = 0; i < 16; i++) {
    char name[48];
    (void)snprintf(name, sizeof name, i < 10 ? "m/data/weights/weight_%d" : "m/data/constants/tensor_%d", i % 10);
    add_member(archive, name, ZEROS, sizeof ZEROS);
  }
  assert_int_equal(zip_close(archive), 0);
  char *packed = read_bytes("packed", &size);
  sn_status status = read_imported((const uint8_t *)packed, size);
  free(packed);
  return status;
}
#else
#define read_exported read_imported
#endif

const fuzzed_reader fuzzed_readers[] = {{"safetensors", "Jansson", read_safetensors},
                                        {"pytorch", "libzip", read_pytorch},
                                        {"npy", NULL, read_npy},
                                        {"npz", "libzip", read_npz},
                                        {"idx", "zlib", read_idx},
                                        {"png", "libspng", read_image},
                                        {"jpeg", "libjpeg-turbo", read_image},
                                        {"webp", "libwebp", read_image},
                                        {"audio", "libsndfile", read_audio},
                                        {"mp3", "libmpg123", read_audio},
                                        {"csv", NULL, read_csv},
                                        {"tokenizer", "Jansson", read_tokenizer},
                                        {"chat_template", "Jansson", read_chat_template},
                                        {"api_request", "Jansson", read_api_request},
                                        {"config", "Jansson", read_config},
                                        {"model_folder", "Jansson", read_model_folder},
                                        {"gguf", "Jansson", read_gguf},
                                        {"checkpoint", "Jansson", read_checkpoint},
                                        {"predictor", "Jansson", read_predictor},
                                        {"hub_listing", "Jansson", read_hub_listing},
                                        {"einsum", NULL, read_einsum},
                                        {"onnx", NULL, read_imported},
                                        {"exported", "libzip", read_exported},
                                        {NULL, NULL, NULL}};
