/* The CPU time and peak memory of each reader, at a usual size and at ten times it, as a Markdown table.
 * Usage: sinter-readers [READER]. Each file is written by one fresh process and read by others. */
#include <sinter/models.h>
#include <sinter/sinter.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { PIXELS = 28 * 28, REPEATS = 3 };

static sn_device *cpu;
static sn_training_state run;

static void require(bool ok) {
  if (ok) return;
  fprintf(stderr, "sinter-readers: %s\n", *sn_last_error() ? sn_last_error() : "cannot use a temporary folder");
  _exit(EXIT_FAILURE);
}

static FILE *create(const char *path) {
  FILE *file = fopen(path, "wb");
  require(file);
  return file;
}

static sn_dict *many_tensors(int count, int64_t elements) {
  sn_dict *dict = sn_dict_new();
  for (int i = 0; i < count; i++) {
    char name[64];
    (void)snprintf(name, sizeof name, "model.layers.%d.self_attn.q_proj.weight", i);
    require(sn_dict_set(dict, name, sn_linspace(cpu, i, i + 1, elements, SN_F32)) == SN_OK);
  }
  return dict;
}

static void write_safetensors(int count) { require(sn_save_safetensors("file", many_tensors(count, 16)) == SN_OK); }
static void read_safetensors(void) { require(sn_load_safetensors(cpu, "file")); }

static void write_npy(int count) { require(sn_save_npy("file", sn_linspace(cpu, 0, 1, count, SN_F32)) == SN_OK); }
static void read_npy(void) { require(sn_check(sn_load_npy(cpu, "file")) == SN_OK); }

static void write_npz(int count) { require(sn_save_npz("file", many_tensors(count, 1024), true) == SN_OK); }
static void read_npz(void) { require(sn_load_npz(cpu, "file")); }

static void write_idx(int count) {
  FILE *file = create("file");
  const uint32_t header[] = {__builtin_bswap32(0x0802), __builtin_bswap32(count), __builtin_bswap32(PIXELS)};
  static const uint8_t image[PIXELS];
  fwrite(header, sizeof header, 1, file);
  for (int i = 0; i < count; i++) fwrite(image, sizeof image, 1, file);
  require(fclose(file) == 0);
}
static void read_idx(void) { require(sn_check(sn_load_idx(cpu, "file")) == SN_OK); }

static void write_flac(int seconds) {
  sn_tensor *noise = sn_uniform(cpu, SN_DIMS(2, 44100LL * seconds), -0.1, 0.1, SN_F32, NULL);
  require(sn_save_audio("file.flac", noise, 44100) == SN_OK && rename("file.flac", "file") == 0);
}
static void read_audio(void) { require(sn_check(sn_load_audio(cpu, "file", NULL, NULL)) == SN_OK); }

static void write_table(int rows, int columns) {
  FILE *file = create("file");
  for (int column = 0; column < columns; column++) fprintf(file, "x%d,", column);
  for (int row = 0; row < rows; row++) {
    fputs(row ? "" : "label\n", file);
    for (int column = 0; column < columns; column++) fprintf(file, "%d.5,", (row + column) % 997);
    fprintf(file, "kind%d\n", row % 10);
  }
  require(fclose(file) == 0);
}
static void write_long_table(int rows) { write_table(rows, 10); }
static void write_wide_table(int columns) { write_table(20, columns); }
static void read_table(void) { require(sn_load_csv(cpu, "file", NULL)); }

/* Each token is a number, merged from all its digits but the last, and the last. */
static void write_tokenizer(int count) {
  FILE *file = create("file");
  fputs("{\"pre_tokenizer\": {\"type\": \"ByteLevel\"}, \"model\": {\"vocab\": {", file);
  for (int i = 0; i < count; i++) fprintf(file, "%s\"%d\": %d", i ? ", " : "", i, i);
  fputs("}, \"merges\": [", file);
  for (int i = 10; i < count; i++) fprintf(file, "%s\"%d %d\"", i > 10 ? ", " : "", i / 10, i % 10);
  fputs("]}}", file);
  require(fclose(file) == 0);
}
static void read_tokenizer(void) { require(sn_tokenizer_load("file")); }

static void make_run(int layers) {
  char config[256];
  (void)snprintf(config, sizeof config,
                 "{\"model_type\": \"gpt2\", \"n_layer\": %d, \"n_embd\": 8, \"n_head\": 1, \"n_positions\": 8, "
                 "\"vocab_size\": 8}",
                 layers);
  run.model = sn_language_model_new(cpu, config, &(sn_language_model_options){.trainable = true});
  require(run.model && (run.optimizer = sn_adamw(run.model, 1e-3, 0, NULL)));
}

static void write_checkpoint(int layers) {
  make_run(layers);
  sn_backward(sn_sum(sn_forward(run.model, sn_zeros(cpu, SN_DIMS(1, 1), SN_I64)), SN_ALL_AXES, false));
  require(sn_optimizer_step(run.optimizer) == SN_OK && sn_save_checkpoint("file", &run) == SN_OK);
}
static void read_checkpoint(void) { require(sn_load_checkpoint("file", &run) == SN_OK); }

static void write_model(int layers) {
  make_run(layers);
  require(sn_language_model_save(run.model, ".") == SN_OK);
}
static void read_model(void) { require(sn_language_model_load(cpu, ".", NULL)); }

typedef struct {
  const char *name, *unit;
  int usual;
  void (*write)(int size);
  void (*read)(void);
  void (*prepare)(int size); /* not timed */
} reader;

static const reader readers[] = {
    {"safetensors", "tensors", 2000, write_safetensors, read_safetensors, NULL},
    {"npy", "floats", 5000000, write_npy, read_npy, NULL},
    {"npz, compressed", "arrays", 300, write_npz, read_npz, NULL},
    {"IDX", "images", 60000, write_idx, read_idx, NULL},
    {"FLAC, stereo at 44.1 kHz", "seconds", 30, write_flac, read_audio, NULL},
    {"CSV, 11 columns", "rows", 50000, write_long_table, read_table, NULL},
    {"CSV, 20 rows", "columns", 2000, write_wide_table, read_table, NULL},
    {"tokenizer", "tokens", 50000, write_tokenizer, read_tokenizer, NULL},
    {"checkpoint with AdamW", "layers", 32, write_checkpoint, read_checkpoint, make_run},
    {"model folder", "layers", 32, write_model, read_model, NULL},
};

typedef struct {
  double milliseconds, megabytes;
} cost;

static cost measure(const reader *r, int size) {
  if (r->prepare) r->prepare(size);
  clock_t start = clock();
  r->read();
  struct rusage usage;
  getrusage(RUSAGE_SELF, &usage);
  return (cost){(double)(clock() - start) * 1e3 / CLOCKS_PER_SEC, (double)usage.ru_maxrss / 1024};
}

static cost in_a_process(const reader *r, int size, bool writes) {
  int ends[2];
  require(pipe(ends) == 0);
  cost spent = {0};
  if (fork() == 0) {
    require((cpu = sn_device_open("cpu")) && sn_scope_begin());
    if (writes)
      r->write(size);
    else
      spent = measure(r, size);
    _exit(write(ends[1], &spent, sizeof spent) != sizeof spent);
  }
  close(ends[1]);
  if (read(ends[0], &spent, sizeof spent) != sizeof spent) exit(EXIT_FAILURE);
  close(ends[0]);
  wait(NULL);
  return spent;
}

static cost least_cost(const reader *r, int size) {
  in_a_process(r, size, true);
  cost least = {0};
  for (int i = 0; i < REPEATS; i++) {
    cost spent = in_a_process(r, size, false);
    if (i == 0 || spent.milliseconds < least.milliseconds) least = spent;
  }
  return least;
}

int main(int argc, char **argv) {
  char folder[] = P_tmpdir "/sinter-readers-XXXXXX";
  require(mkdtemp(folder) && chdir(folder) == 0);
  puts("| Reader | Usual size | ms | ms at 10x | MiB | MiB at 10x |\n|---|---|--:|--:|--:|--:|");
  for (const reader *r = readers; r < readers + sizeof readers / sizeof *readers; r++) {
    if (argc > 1 && strncmp(r->name, argv[1], strlen(argv[1])) != 0) continue;
    cost usual = least_cost(r, r->usual), large = least_cost(r, 10 * r->usual);
    printf("| %s | %d %s | %.1f | %.1f | %.0f | %.0f |\n", r->name, r->usual, r->unit, usual.milliseconds,
           large.milliseconds, usual.megabytes, large.megabytes);
    fflush(stdout);
  }
  unlink("file");
  unlink("config.json");
  unlink("model.safetensors");
  return rmdir(folder) != 0;
}
