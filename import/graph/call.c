/* An op's view of its call: inputs, conversions, temporary values and failure. */
#include "graph/run.h"

#include <stdarg.h>
#include <stdlib.h>

sn_tensor *call_fail(import_call *call, sn_status status, const char *format, ...) {
  import_run *run = call->run;
  if (run->status == SN_OK) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(run->failure, sizeof run->failure, format, arguments);
    va_end(arguments);
    run->status = status == SN_OK ? SN_ERROR_ARGUMENT : status;
  }
  return sn_error(run->status, "%s", run->failure);
}

bool call_check(import_call *call, sn_status status) {
  if (status != SN_OK) call_fail(call, status, "%s", sn_last_error());
  return call_is_sound(call);
}

bool call_is_sound(const import_call *call) { return call->run->status == SN_OK; }

bool call_is_training(const import_call *call) { return sn_module_is_training(call->node->module); }

sn_dtype call_dtype(const import_call *call, sn_dtype dtype) {
  sn_dtype now = call->run->dtype;
  bool widened = now == SN_F64 && call->model->stored_dtype != SN_F64 && dtype == SN_F32;
  return dtype == call->model->stored_dtype || widened ? now : dtype;
}

const import_value *call_input(const import_call *call, size_t index) {
  return run_value(call->run, index < call->node->input_count ? call->node->inputs[index] : NO_VALUE);
}

const import_value *call_attribute(const import_call *call, const char *name) {
  const import_value *found = node_attribute_value(call->model, call->node, name);
  return found ? found : run_value(call->run, NO_VALUE);
}

import_value call_adopt(import_call *call, import_value retained) {
  import_run *run = call->run;
  if (run->held_count == run->held_capacity) {
    size_t capacity = 2 * run->held_capacity + 16;
    import_value *grown = realloc(run->held, capacity * sizeof *grown);
    if (!grown) {
      call_fail(call, SN_ERROR_MEMORY, "out of host memory for %zu values", capacity);
      value_release(&retained);
      return retained;
    }
    run->held = grown;
    run->held_capacity = capacity;
  }
  return run->held[run->held_count++] = retained;
}

/* None means that the value could not be made. */
static import_value adopt_new(import_call *call, import_value made) {
  if (made.kind != VALUE_NONE) return call_adopt(call, made);
  call_fail(call, sn_last_status(), "%s", sn_last_error());
  return made;
}

import_value call_new_array(import_call *call, sn_dims shape, sn_dtype dtype) {
  return adopt_new(call, value_new_array(shape, dtype));
}

import_value call_new_integers(import_call *call, const int64_t *integers, size_t count) {
  import_value array = call_new_array(call, SN_DIMS((int64_t)count), SN_I64);
  for (size_t i = 0; array.kind == VALUE_ARRAY && i < count; i++) array.block->numbers[i].integer = integers[i];
  return array;
}

import_value call_new_list(import_call *call, const import_value *items, size_t count) {
  import_value list = adopt_new(call, value_new_list(count));
  for (size_t i = 0; list.kind == VALUE_LIST && i < count; i++) {
    if (items[i].kind == VALUE_LIST || items[i].kind == VALUE_GRAPH)
      call_fail(call, SN_ERROR_UNSUPPORTED, "a list cannot hold %s", value_kind_name(items[i].kind));
    if (!call_check(call, items[i].tensor ? sn_check(items[i].tensor) : SN_OK)) return value_none();
    list.block->items[i] = value_retain(items[i]);
  }
  return list;
}

void *call_allocate(import_call *call, size_t count, size_t size) {
  size_t words = size && count > INT32_MAX / size ? INT32_MAX : count * size / sizeof(host_number) + 1;
  import_value array = call_new_array(call, SN_DIMS((int64_t)words), SN_I64);
  return array.kind == VALUE_ARRAY ? array.block->numbers : NULL;
}

sn_tensor *as_tensor(import_call *call, const import_value *v) {
  if (v->kind == VALUE_TENSOR) return v->tensor;
  sn_tensor *x = value_to_tensor(v, call->device, call_dtype(call, v->dtype));
  call_check(call, sn_check(x));
  return x;
}

import_value as_host(import_call *call, const import_value *v) {
  static host_number nothing;
  static value_block empty = {.shape = {1, {0}}, .numbers = &nothing};
  if (value_is_host(v)) return *v;
  import_value read = value_none();
  if (v->kind != VALUE_TENSOR)
    call_fail(call, SN_ERROR_ARGUMENT, "expected numbers, but it is %s", value_kind_name(v->kind));
  else if (call_is_sound(call))
    read = adopt_new(call, value_read(v->tensor));
  return value_is_host(&read) ? read : (import_value){.kind = VALUE_ARRAY, .dtype = SN_I64, .block = &empty};
}

/* On failure 1, by which an op can divide. */
static import_value as_one(import_call *call, const import_value *v) {
  if (v->kind == VALUE_NUMBER) return *v;
  if ((v->kind == VALUE_TENSOR || v->kind == VALUE_ARRAY) && value_count(v) != 1)
    call_fail(call, SN_ERROR_SHAPE, "expected one number, but there are %zu", value_count(v));
  import_value host = as_host(call, v);
  return value_count(&host) == 1 ? host : value_of_integer(1);
}

int64_t as_integer(import_call *call, const import_value *v, int64_t absent) {
  if (v->kind == VALUE_NONE) return absent;
  import_value one = as_one(call, v);
  return value_integer_at(&one, 0);
}

double as_real(import_call *call, const import_value *v, double absent) {
  if (v->kind == VALUE_NONE) return absent;
  import_value one = as_one(call, v);
  return value_real_at(&one, 0);
}

sn_dims as_dims(import_call *call, const import_value *v) {
  sn_dims dims = SN_SCALAR;
  if (value_count(v) > SN_MAX_RANK) {
    call_fail(call, SN_ERROR_UNSUPPORTED, "a list of sizes or axes has %zu entries, and the most is %d", value_count(v),
              SN_MAX_RANK);
  } else if (v->kind == VALUE_LIST) {
    for (size_t i = 0; i < v->block->count; i++) dims.at[dims.count++] = as_integer(call, &v->block->items[i], 0);
  } else if (v->kind != VALUE_NONE) {
    import_value host = as_host(call, v);
    for (size_t i = 0; i < value_count(&host); i++) dims.at[dims.count++] = value_integer_at(&host, i);
  }
  return dims;
}

const char *as_text(import_call *call, const import_value *v, const char *absent) {
  if (v->kind == VALUE_NONE) return absent;
  if (v->kind == VALUE_TEXT) return v->text;
  call_fail(call, SN_ERROR_ARGUMENT, "expected a text, but it is %s", value_kind_name(v->kind));
  return "";
}

sn_tensor **as_tensors(import_call *call, const import_value *v, size_t *count) {
  static sn_tensor *nothing;
  *count = 0;
  if (v->kind != VALUE_LIST) {
    call_fail(call, SN_ERROR_ARGUMENT, "expected a list, but it is %s", value_kind_name(v->kind));
    return &nothing;
  }
  sn_tensor **tensors = (sn_tensor **)call_allocate(call, v->block->count, sizeof(sn_tensor *));
  if (!tensors) return &nothing;
  for (; *count < v->block->count; ++*count)
    if (v->block->items[*count].kind != VALUE_NONE) tensors[*count] = as_tensor(call, &v->block->items[*count]);
  return tensors;
}
