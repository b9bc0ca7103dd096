/* What every format shares: allocation, errors and sizes. A reader states only the cause of a failure; its public entry
 * point puts the file's name in front. */
#ifndef SINTER_IO_COMMON_H
#define SINTER_IO_COMMON_H

#include <sinter/sinter.h>

#if defined(__BYTE_ORDER__) && __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "The file formats assume a little-endian host."
#endif

/* Both give NULL, with the error set, if memory runs out, and are released with free(). The memory is zeroed. */
void *io_allocate(size_t count, size_t size);
char *io_format(const char *format, ...) SN_PRINTF(1, 2);

sn_status io_out_of_memory(uint64_t bytes);
sn_status io_null_argument(const char *call, const char *argument);
/* Checks the arguments that every loading call has. */
sn_status io_check_load(const char *call, const sn_device *device, const char *path);
sn_status io_check_reserved(const char *call, const uint64_t *reserved, size_t bytes);
sn_status io_library_missing(const char *what, const char *library);
/* The failure that errno describes: "cannot ACTION: REASON". */
sn_status io_system_error(const char *action);

/* Puts `name` before the last error, with any control character in either made harmless, and returns its status. */
sn_status io_blame(const char *name);
/* The end of a loading call: `x`, or if it is NULL the last error as a tensor, with `path` in front. */
sn_tensor *io_tensor_result(sn_tensor *x, const char *path);
/* The same for a dict, which is released unless `status` is SN_OK. */
sn_dict *io_dict_result(sn_dict *dict, sn_status status, const char *path);
/* `x`, or NULL with the last error set if it is an error tensor, which is released. */
sn_tensor *io_checked(sn_tensor *x);
/* Sets `x` in `dict` and releases it. NULL stands for the last error. */
sn_status io_dict_take(sn_dict *dict, const char *name, sn_tensor *x);

/* Exchanges the contents of two live dicts. It cannot fail. */
void io_dict_exchange(sn_dict *a, sn_dict *b);

/* Fails if a size is negative or the product overflows. */
sn_status io_byte_size(sn_dims shape, sn_dtype dtype, uint64_t *bytes);
/* Takes over `buffer`, from malloc. NULL on failure. */
sn_tensor *io_tensor_from_buffer(sn_device *device, void *buffer, sn_dims shape, sn_dtype dtype);
/* The values of `x` after `room` unused bytes, in memory from malloc; `*size` counts both. NULL on failure. */
char *io_tensor_bytes(sn_tensor *x, size_t room, size_t *size);
void io_swap_bytes(void *buffer, uint64_t bytes, size_t element_size);

bool io_is_cpu(const sn_device *device);
/* What follows the last slash. */
const char *io_file_name(const char *path);
bool io_ends_with(const char *text, const char *ending);

#endif
