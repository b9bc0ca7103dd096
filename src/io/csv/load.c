/* A CSV file as a dict of its columns. */
#include "io/csv/sheet.h"

#include <stdlib.h>

static sn_status add_column(sn_dict *dict, sn_device *device, csv_column *c, size_t rows) {
  if (c->type == CSV_LEFT_OUT) return SN_OK;
  void *values = c->numbers;
  if (c->type == CSV_TEXTS) {
    if (sn_dict_set_metadata(dict, c->name, c->texts) != SN_OK) return sn_last_status();
    int64_t *codes = values = io_allocate(rows, sizeof *codes);
    if (!codes) return SN_ERROR_MEMORY;
    for (size_t row = 0; row < rows; row++) codes[row] = (int64_t)c->numbers[row];
    free(c->numbers);
  }
  c->numbers = NULL;
  sn_dtype dtype = c->type == CSV_TEXTS ? SN_I64 : SN_F64;
  return io_dict_take(dict, c->name, io_tensor_from_buffer(device, values, SN_DIMS((int64_t)rows), dtype));
}

sn_dict *sn_load_csv(sn_device *device, const char *path, const sn_csv_options *options) {
  sn_csv_options chosen = options ? *options : (sn_csv_options){0};
  if (io_check_load("load_csv", device, path) != SN_OK || csv_check_options("load_csv", &chosen) != SN_OK) return NULL;
  csv_sheet sheet;
  sn_dict *dict = csv_read_sheet(&sheet, path, &chosen, NULL) == SN_OK ? sn_dict_new() : NULL;
  sn_status status = dict ? SN_OK : sn_last_status();
  for (size_t i = 0; status == SN_OK && i < sheet.width; i++)
    status = add_column(dict, device, &sheet.columns[i], sheet.rows);
  csv_free_sheet(&sheet);
  return io_dict_result(dict, status, path);
}
