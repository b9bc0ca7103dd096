/* Calls of users' kernels: checking the operands, compiling ahead, and recording. */
#include "base/hash.h"
#include "ops/kernel/kernel.h"
#include "ops/record/check.h"
#include "runtime/device.h"

enum { DEFAULT_GROUP = 256, LARGEST_GROUP = 1024 };

static const char PREPARED[] = "prepared kernel";

/* A checked call, as a program of one kernel whose operands each have a slot. */
typedef struct {
  kernel_object *kernel;
  sn_device *device;
  kernel work;
  operand operands[CUSTOM_MAX_OPERANDS];
  slot_info slots[1 + CUSTOM_MAX_OPERANDS];
  program code;
  backend_program *compiled; /* holding it keeps the machine code in the back end's cache */
} kernel_form;

static sn_status check_operand(const custom_kernel *custom, size_t place, const operand *operands) {
  const char *op = custom->is.name;
  const sn_kernel_operand *declared = custom_operand(custom, place);
  const operand *given = &operands[place], *model = custom->likes[place] < 0 ? given : &operands[custom->likes[place]];
  if (!check_dtype(op, given->dtype) || !check_shape(op, &given->shape)) return error_status();
  if (declared->dtypes && !(declared->dtypes & SN_SET(given->dtype)))
    return fail(SN_ERROR_DTYPE, "%s: %s cannot be %s", op, declared->name, dtype_name(given->dtype));
  if (declared->ranks && !(declared->ranks & SN_SET(given->shape.count)))
    return fail(SN_ERROR_SHAPE, "%s: %s cannot have rank %d, as in shape %s", op, declared->name, given->shape.count,
                SHAPE_TEXT(given->shape));
  if (!shape_elements(&given->shape))
    return fail(SN_ERROR_SHAPE, "%s: %s is empty, with shape %s", op, declared->name, SHAPE_TEXT(given->shape));
  if (given->dtype != model->dtype)
    return fail(SN_ERROR_DTYPE, "%s: %s is %s but %s is %s", op, declared->name, dtype_name(given->dtype),
                declared->like, dtype_name(model->dtype));
  if (!shape_equal(&given->shape, &model->shape))
    return fail(SN_ERROR_SHAPE, "%s: %s has shape %s but %s has %s", op, declared->name, SHAPE_TEXT(given->shape),
                declared->like, SHAPE_TEXT(model->shape));
  return SN_OK;
}

static sn_status describe_operands(kernel_form *form, sn_tensor *const *inputs, const sn_kernel_options *options) {
  const custom_kernel *custom = form->kernel->custom;
  size_t input_count = custom->is.input_count;
  for (size_t i = 0; i < (size_t)form->work.operand_count; i++) {
    int source = i < input_count ? (int)i : custom->likes[i];
    operand *next = &form->operands[i];
    *next = (operand){.slot = (int32_t)i + 1,
                      .written = i >= input_count,
                      .dtype = source < 0 ? options->dtypes[i - input_count] : sn_dtype_of(inputs[source]),
                      .shape = source < 0 ? options->shapes[i - input_count] : sn_shape(inputs[source])};
    TRY(check_operand(custom, i, form->operands));
    memcpy(next->strides, shape_strides(&next->shape).at, sizeof next->shape.at);
    next->end = shape_elements(&next->shape) * (int64_t)dtype_size(next->dtype);
    form->slots[next->slot] = (slot_info){next->end, ALLOCATED_ALIGNMENT, next->written};
  }
  return SN_OK;
}

static sn_status choose_sizes(const char *op, const char *what, const int64_t *given, int64_t usual, int64_t most,
                              int64_t *sizes) {
  int64_t product = 1;
  for (int axis = 0; axis < 3; axis++) {
    sizes[axis] = given[axis] ? given[axis] : axis || given[1] || given[2] ? 1 : usual;
    if (sizes[axis] < 0 || sizes[axis] > most / product)
      return fail(SN_ERROR_ARGUMENT,
                  "%s: the sizes of %s are %s, but none may be negative nor their product over %" PRId64, op, what,
                  SHAPE_TEXT(SN_DIMS(given[0], given[1], given[2])), most);
    product *= sizes[axis];
  }
  return SN_OK;
}

static sn_status describe_call(kernel_form *form, const op_call *call, const sn_kernel_options *options) {
  static const sn_kernel_options defaults;
  if (!options) options = &defaults;
  if (!check_reserved(call->name, options)) return SN_ERROR_ARGUMENT;
  custom_kernel *custom = form->kernel->custom;
  form->device = call->device;
  form->slots[WORKSPACE_SLOT] = (slot_info){0, ALLOCATED_ALIGNMENT, true};
  form->work = (kernel){
      .kind = KERNEL_CUSTOM, .operand_count = (int)(call->count + custom->is.output_count), .operands = form->operands};
  form->code = (program){.kernel_count = 1,
                         .slot_count = 1 + (size_t)form->work.operand_count,
                         .kernels = &form->work,
                         .slots = form->slots};
  TRY(describe_operands(form, call->inputs, options));
  custom_attributes *attributes = &form->work.attributes.custom;
  attributes->kernel = custom;
  memcpy(attributes->constants, options->constants, custom->is.constant_count * sizeof(int64_t));
  int64_t elements = shape_elements(&form->operands[call->count].shape);
  TRY(choose_sizes(call->name, "threads", options->threads, elements, SHAPE_MAX_ELEMENTS, attributes->threads));
  TRY(choose_sizes(call->name, "group", options->group, DEFAULT_GROUP, LARGEST_GROUP, attributes->group));
  if (form->device->table->supports(form->device->handle, &form->work)) return SN_OK;
  return fail(SN_ERROR_UNSUPPORTED, "%s: the kernel has no code that runs on %s (%s)", call->name, form->device->name,
              sn_device_description(form->device));
}

static sn_status compile(kernel_form *form) {
  int64_t scratch_bytes = 0;
  return form->device->table->prepare(form->device->handle, &form->code, &form->compiled, &scratch_bytes);
}

/* Of all that a source is compiled with. */
static uint64_t hash_form(const kernel_form *form) {
  const custom_attributes *attributes = &form->work.attributes.custom;
  uint64_t hash = hash_bytes((uintptr_t)form->device->table, attributes->constants, sizeof attributes->constants);
  hash = hash_bytes(hash, attributes->group, sizeof attributes->group);
  for (int i = 0; i < form->work.operand_count; i++)
    hash = hash_word(hash,
                     (uint64_t)form->operands[i].dtype * (SN_MAX_RANK + 1) + (uint64_t)form->operands[i].shape.count);
  return hash;
}

/* So that a compile error comes back from the call, and does not fail a plan with other work in it. */
static sn_status compile_once(kernel_form *form) {
  uint64_t hash = hash_form(form);
  atomic_uint_fast64_t *known = &form->kernel->compiled[hash % REMEMBERED_FORMS];
  if (atomic_load_explicit(known, memory_order_relaxed) == hash) return SN_OK;
  TRY(compile(form));
  form->device->table->discard(form->device->handle, form->compiled);
  atomic_store_explicit(known, hash, memory_order_relaxed);
  return SN_OK;
}

static void release_history(void *attributes) { shared_release(&((kernel_history *)attributes)->kernel->owner); }

static sn_status record_call(const kernel_form *form, op_call *call, sn_tensor **results) {
  const sn_kernel_definition *is = &form->kernel->custom->is;
  const operand *written = form->operands + is->input_count;
  tensor_type outputs[NAMED_MAX_OUTPUTS];
  for (size_t i = 0; i < is->output_count; i++) outputs[i] = (tensor_type){written[i].shape, written[i].dtype};
  sn_tensor *inputs[NAMED_MAX_INPUTS]; /* the caller's list may be the one that takes the results */
  for (size_t i = 0; i < is->input_count; i++) inputs[i] = call->inputs[i];
  named_call named = {KERNEL_CUSTOM, form->work.attributes, inputs, is->input_count, outputs, is->output_count};
  TRY(record_custom(&named, &form->kernel->owner, is->ordered, results));
  for (size_t i = 0; i < is->output_count; i++) {
    kernel_history saved = {form->kernel, i, {0}};
    memcpy(saved.constants, named.attributes.custom.constants, sizeof saved.constants);
    results[i] = record_history(results[i], RULE_KERNEL, is->backward ? SAVE_INPUTS | SAVE_OUTPUT : SAVE_NOTHING,
                                named.inputs, call->count, &saved, sizeof saved);
    if (!tensor_body(results[i])->past) continue;
    shared_retain(&form->kernel->owner);
    tensor_body(results[i])->past->cleanup = release_history;
  }
  return SN_OK;
}

static sn_status begin(op_call *call, const kernel_object *user_kernel) {
  const sn_kernel_definition *is = &user_kernel->custom->is;
  if (!op_begin(call)) return error_status();
  if (call->count == is->input_count) return SN_OK;
  return fail(SN_ERROR_ARGUMENT, "%s: takes %zu inputs, not %zu", call->name, is->input_count, call->count);
}

sn_status sn_kernel_call(sn_kernel *kernel_handle, sn_tensor *const *inputs, size_t count,
                         const sn_kernel_options *options, sn_tensor **results) {
  kernel_object *user_kernel = sn_handle_object(KERNEL_HANDLE, kernel_handle, "kernel_call");
  if (!user_kernel) return SN_ERROR_ARGUMENT;
  if (!results) return fail(SN_ERROR_ARGUMENT, "kernel_call: results is NULL");
  op_call call = OP_CALL_LIST(user_kernel->custom->is.name, inputs, count);
  kernel_form form;
  form.kernel = user_kernel;
  sn_status status = begin(&call, user_kernel);
  if (status == SN_OK) status = describe_call(&form, &call, options);
  if (status == SN_OK) status = compile_once(&form);
  if (status == SN_OK) status = record_call(&form, &call, results);
  return op_end_with_list(&call, status, results, user_kernel->custom->is.output_count);
}

static void free_prepared(kernel_form *prepared) {
  if (!prepared) return;
  prepared->device->table->discard(prepared->device->handle, prepared->compiled);
  shared_release(&prepared->device->owner);
  shared_release(&prepared->kernel->owner);
  free(prepared);
}

sn_prepared_kernel *sn_kernel_prepare(sn_kernel *kernel_handle, sn_tensor *const *examples, size_t count,
                                      const sn_kernel_options *options) {
  kernel_object *user_kernel = sn_handle_object(KERNEL_HANDLE, kernel_handle, "kernel_prepare");
  if (!user_kernel) return NULL;
  kernel_form *form = allocate_zeroed(1, sizeof *form);
  if (!form) return NULL;
  form->kernel = user_kernel;
  op_call call = OP_CALL_LIST(user_kernel->custom->is.name, examples, count);
  sn_status status = begin(&call, user_kernel);
  if (status == SN_OK) status = describe_call(form, &call, options);
  if (status == SN_OK) status = compile(form);
  if (op_end_with_list(&call, status, NULL, 0) != SN_OK) {
    free(form);
    return NULL;
  }
  shared_retain(&user_kernel->owner);
  shared_retain(&form->device->owner);
  sn_prepared_kernel *prepared = sn_handle_new(PREPARED, form);
  if (!prepared) free_prepared(form);
  return prepared;
}

static sn_status check_as_prepared(const kernel_form *form, const op_call *call) {
  if (call->device != form->device)
    return fail(SN_ERROR_DEVICE, "%s: was prepared for %s, but the inputs are on %s", call->name, form->device->name,
                call->device->name);
  for (size_t i = 0; i < call->count; i++) {
    const node *given = tensor_value(call->inputs[i]);
    const operand *expected = &form->operands[i];
    if (given->dtype != expected->dtype || !shape_equal(&given->shape, &expected->shape))
      return fail(given->dtype != expected->dtype ? SN_ERROR_DTYPE : SN_ERROR_SHAPE,
                  "%s: %s is %s of shape %s, but was prepared as %s of shape %s", call->name,
                  custom_operand(form->kernel->custom, i)->name, dtype_name(given->dtype), SHAPE_TEXT(given->shape),
                  dtype_name(expected->dtype), SHAPE_TEXT(expected->shape));
  }
  return SN_OK;
}

sn_status sn_prepared_kernel_call(sn_prepared_kernel *prepared_handle, sn_tensor *const *inputs, size_t count,
                                  sn_tensor **results) {
  kernel_form *prepared = sn_handle_object(PREPARED, prepared_handle, "prepared_kernel_call");
  if (!prepared) return SN_ERROR_ARGUMENT;
  if (!results) return fail(SN_ERROR_ARGUMENT, "prepared_kernel_call: results is NULL");
  op_call call = OP_CALL_LIST(prepared->kernel->custom->is.name, inputs, count);
  sn_status status = begin(&call, prepared->kernel);
  if (status == SN_OK) status = check_as_prepared(prepared, &call);
  if (status == SN_OK) status = record_call(prepared, &call, results);
  return op_end_with_list(&call, status, results, prepared->kernel->custom->is.output_count);
}

void sn_prepared_kernel_release(sn_prepared_kernel *prepared) {
  free_prepared(sn_handle_end(PREPARED, prepared, "prepared_kernel_release"));
}
