/* sn_import: tells a file's format, and has that format's reader build the model. */
#include "graph/model.h"
#include "onnx/onnx.h"
#include "torch/torch.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>

enum { START_SIZE = 24 };

/* What a file is, if its start shows it to be one that is often taken for a model. Otherwise NULL. */
static const char *other_kind(const char start[START_SIZE]) {
  if (start[0] == '\x80' && start[1] >= 2 && start[1] <= 5)
    return "a pickle, such as torch.save's old format, which holds no graph: write one with "
           "torch.export.save(torch.export.export(model, inputs), path)";
  if (memcmp(start + 4, "\0\0\0\0{", 5) == 0)
    return "a safetensors file, which holds weights but no graph: export the model as .pt2 or ONNX";
  if (memcmp(start, "version https://git-lfs", 23) == 0) return "a Git LFS pointer: fetch the file with git lfs pull";
  return NULL;
}

static void read_model(import_model *model, const char *path) {
  struct stat facts;
  if (stat(path, &facts) == 0 && !S_ISREG(facts.st_mode)) {
    model_fail(model, SN_ERROR_FILE, "it is not a regular file");
    return;
  }
  FILE *file = fopen(path, "rb");
  if (!file) {
    model_fail(model, errno == ENOMEM ? SN_ERROR_MEMORY : SN_ERROR_FILE, "%s", strerror(errno));
    return;
  }
  char start[START_SIZE] = {0};
  size_t size = fread(start, 1, sizeof start, file);
  fclose(file);
  if (size == 0) {
    model_fail(model, SN_ERROR_FILE, "the file is empty");
  } else if (other_kind(start)) {
    model_fail(model, SN_ERROR_FILE, "it is %s", other_kind(start));
  } else if (memcmp(start, "PK\3\4", 4) == 0) {
    torch_read(model, path);
  } else {
    /* A protocol buffer has no mark of its own. */
    onnx_read(model, path);
  }
}

sn_module *sn_import(sn_device *device, const char *path, const sn_import_options *options) {
  static const sn_import_options DEFAULTS;
  const char *wrong = !device ? "the device is NULL" : !path ? "the path is NULL" : NULL;
  if (options && memcmp(options->reserved, DEFAULTS.reserved, sizeof DEFAULTS.reserved) != 0)
    wrong = "the reserved fields of the options must be zero";
  if (wrong) {
    sn_fail(SN_ERROR_ARGUMENT, "import: %s", wrong);
    return NULL;
  }
  if (!*sn_device_name(device)) return NULL; /* it has been closed, as the error says */
  sn_scope *scope = sn_scope_begin();
  sn_scope_set_grad(scope, false);
  if (sn_autocast_dtype() != SN_F32) sn_scope_set_autocast(scope, SN_F32);
  import_model *model = model_new(device);
  if (model) read_model(model, path);
  sn_module *module = model ? model_finish(model) : NULL;
  sn_scope_end(scope);
  if (!module) sn_fail(sn_last_status(), "import: %s: %s", path, sn_last_error());
  return module;
}
