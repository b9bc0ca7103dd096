/* The types that every other header uses, and errors.
 *
 * Sinter never aborts, exits or prints. An op that fails returns an error tensor, and an op given one returns the same
 * error, so calls nest and one check at the end names the first cause. A call that returns a status or a NULL handle
 * sets sn_last_error(). */
#ifndef SINTER_TYPES_H
#define SINTER_TYPES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SN_VERSION "0.1.0"

#ifdef __GNUC__
#define SN_EXPORT_BEGIN _Pragma("GCC visibility push(default)")
#define SN_EXPORT_END _Pragma("GCC visibility pop")
#define SN_PRINTF(format_at, first_at) __attribute__((format(printf, format_at, first_at)))
#else
#define SN_EXPORT_BEGIN
#define SN_EXPORT_END
#define SN_PRINTF(format_at, first_at)
#endif

/* clang-format off */
#ifdef __cplusplus
#define SN_BEGIN_DECLARATIONS extern "C" { SN_EXPORT_BEGIN
#define SN_END_DECLARATIONS SN_EXPORT_END }
#else
#define SN_BEGIN_DECLARATIONS SN_EXPORT_BEGIN
#define SN_END_DECLARATIONS SN_EXPORT_END
#endif
/* clang-format on */

typedef struct sn_device sn_device;
typedef struct sn_tensor sn_tensor;
typedef struct sn_scope sn_scope;
typedef struct sn_group sn_group;

typedef enum {
  SN_OK,
  SN_ERROR_ARGUMENT,
  SN_ERROR_SHAPE,
  SN_ERROR_DTYPE,
  SN_ERROR_DEVICE,
  SN_ERROR_INDEX,
  SN_ERROR_MEMORY,
  SN_ERROR_FILE,
  SN_ERROR_UNSUPPORTED,
  SN_ERROR_BACKEND
} sn_status;

typedef enum {
  SN_BOOL,
  SN_U8,
  SN_U16,
  SN_U32,
  SN_U64,
  SN_I8,
  SN_I16,
  SN_I32,
  SN_I64,
  SN_F16,
  SN_BF16,
  SN_F32,
  SN_F64,
  SN_C64, /* two SN_F32; see complex.h */
  SN_C128,
  SN_F8_E4M3, /* PyTorch's float8_e4m3fn. The two fp8 dtypes are for storage: cast them to compute */
  SN_F8_E5M2
} sn_dtype;

#define SN_MAX_RANK 8

/* A shape or a list of axes. Negative axes count from the end; an empty list reduces nothing; more than 8 is an error.
 */
typedef struct {
  int count;
  int64_t at[SN_MAX_RANK];
} sn_dims;

#ifdef __cplusplus
template <typename... Sizes>
constexpr sn_dims sn_make_dims(Sizes... sizes) {
  const int64_t given[] = {static_cast<int64_t>(sizes)..., 0};
  sn_dims dims{static_cast<int>(sizeof...(sizes)), {}};
  for (int i = 0; i < dims.count && i < SN_MAX_RANK; i++) dims.at[i] = given[i];
  return dims;
}
#define SN_DIMS(...) (sn_make_dims(__VA_ARGS__))
#define SN_SCALAR (sn_dims{0, {0}})
#define SN_ALL_AXES (sn_dims{-1, {0}})
#else
#define SN_DIMS(...) ((sn_dims){sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), {__VA_ARGS__}})
#define SN_SCALAR ((sn_dims){0, {0}})
#define SN_ALL_AXES ((sn_dims){-1, {0}})
#endif
#define SN_END INT64_MAX /* an open end of a slice; -SN_END for the other direction */

SN_BEGIN_DECLARATIONS

/* The version of the library that is loaded, as SN_VERSION spells it. */
const char *sn_version(void);

/* Bytes in one element, or 0 if `dtype` is none of the above. */
size_t sn_dtype_size(sn_dtype dtype);
/* "f32", "i64", "bool", ...; "invalid" if `dtype` is none of the above. */
const char *sn_dtype_name(sn_dtype dtype);
/* Whether it is f16, bf16, f32 or f64. */
bool sn_dtype_is_float(sn_dtype dtype);
bool sn_dtype_is_integer(sn_dtype dtype);
bool sn_dtype_is_complex(sn_dtype dtype);

/* The first cause of this thread's last failure; valid until its next. Empty if there was none. */
const char *sn_last_error(void);
sn_status sn_last_status(void);

/* Sets this thread's last error and returns `status`, for code that extends the library. The arguments may include
 * sn_last_error(), to put a file name or other context before it. */
sn_status sn_fail(sn_status status, const char *format, ...) SN_PRINTF(2, 3);

SN_END_DECLARATIONS

#endif
