/* Sinter inside a program that has a WebGPU device of its own. */
#include "webgpu/compare.h"

#include "runtime/device.h"

#include <stdlib.h>
#include <string.h>
#include <wgpu.h>

typedef struct {
  WGPUDevice device;
  WGPUQueue queue;
  sn_device *adopted;
  sn_scope *scope;
} host;

static void take_adapter(WGPURequestAdapterStatus status, WGPUAdapter adapter, WGPUStringView message, void *out,
                         void *unused) {
  (void)status, (void)message, (void)unused;
  *(WGPUAdapter *)out = adapter;
}

static void take_device(WGPURequestDeviceStatus status, WGPUDevice device, WGPUStringView message, void *out,
                        void *unused) {
  (void)status, (void)message, (void)unused;
  *(WGPUDevice *)out = device;
}

/* With WebGPU's default limits and no feature, and with no error handler, so that an error of Sinter's would abort. */
static int begin(void **state) {
  host *own = *state = calloc(1, sizeof *own);
  WGPUInstanceExtras extras = {.chain.sType = (WGPUSType)WGPUSType_InstanceExtras,
                               .backends = WGPUInstanceBackend_Primary};
  WGPUInstance instance = wgpuCreateInstance(&(WGPUInstanceDescriptor){.nextInChain = &extras.chain});
  WGPUAdapter adapter = NULL;
  wgpuInstanceRequestAdapter(instance, NULL,
                             (WGPURequestAdapterCallbackInfo){.callback = take_adapter, .userdata1 = &adapter});
  if (!own || !adapter) return -1;
  wgpuAdapterRequestDevice(adapter, &(WGPUDeviceDescriptor){0},
                           (WGPURequestDeviceCallbackInfo){.callback = take_device, .userdata1 = &own->device});
  wgpuAdapterRelease(adapter);
  wgpuInstanceRelease(instance);
  own->queue = wgpuDeviceGetQueue(own->device);
  own->adopted = sn_webgpu_adopt(own->device, own->queue);
  own->scope = sn_scope_begin();
  return own->adopted ? 0 : -1;
}

static int end(void **state) {
  host *own = *state;
  sn_scope_end(own->scope);
  sn_device_close(own->adopted);
  wgpuQueueRelease(own->queue);
  wgpuDeviceRelease(own->device);
  free(own);
  return 0;
}

#define SHARED (WGPUBufferUsage_Storage | WGPUBufferUsage_CopySrc | WGPUBufferUsage_CopyDst)

static WGPUBuffer buffer_of(WGPUDevice device, uint64_t size, WGPUBufferUsage usage) {
  return wgpuDeviceCreateBuffer(device, &(WGPUBufferDescriptor){.usage = usage, .size = size});
}

static void count_release(void *count) { ++*(int *)count; }

static void ignore_mapping(WGPUMapAsyncStatus status, WGPUStringView message, void *a, void *b) {
  (void)status, (void)message, (void)a, (void)b;
}

static void read_as_host(const host *own, WGPUBuffer from, int64_t offset, void *data, size_t size) {
  WGPUBuffer copy = buffer_of(own->device, size, WGPUBufferUsage_MapRead | WGPUBufferUsage_CopyDst);
  WGPUCommandEncoder encoder = wgpuDeviceCreateCommandEncoder(own->device, NULL);
  wgpuCommandEncoderCopyBufferToBuffer(encoder, from, (uint64_t)offset, copy, 0, size);
  WGPUCommandBuffer commands = wgpuCommandEncoderFinish(encoder, NULL);
  wgpuQueueSubmit(own->queue, 1, &commands);
  wgpuBufferMapAsync(copy, WGPUMapMode_Read, 0, size, (WGPUBufferMapCallbackInfo){.callback = ignore_mapping});
  wgpuDevicePoll(own->device, true, NULL);
  memcpy(data, wgpuBufferGetConstMappedRange(copy, 0, size), size);
  wgpuCommandBufferRelease(commands);
  wgpuCommandEncoderRelease(encoder);
  wgpuBufferRelease(copy);
}

static void buffers_go_both_ways(void **state) {
  const host *own = *state;
  WGPUBuffer output = NULL,
             input = wgpuDeviceCreateBuffer(
                 own->device, &(WGPUBufferDescriptor){.usage = SHARED, .size = 256 + 12, .mappedAtCreation = true});
  memcpy(wgpuBufferGetMappedRange(input, 256, 12), (float[]){1, 2, 3}, 12);
  int releases = 0;
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x = sn_webgpu_wrap(own->adopted, input, 256, SN_DIMS(3), SN_F32, count_release, &releases);
  wgpuBufferRelease(input);
  assert_values(x, 0, 1, 2, 3);
  int64_t offset = -1;
  sn_tensor *lent = sn_webgpu_export(sn_mul(x, x), &output, &offset);
  assert_ok(sn_check(lent));
  assert_int_equal(releases, 0);
  sn_scope_end(scope);
  assert_int_equal(releases, 1);
  float squares[3];
  read_as_host(own, output, offset, squares, sizeof squares);
  assert_memory_equal(squares, ((float[]){1, 4, 9}), sizeof squares);
  sn_release(lent);
  WGPUDevice device = NULL;
  WGPUQueue native_queue = NULL;
  assert_ok(sn_webgpu_handles(own->adopted, &device, &native_queue));
  assert_true(device == own->device && native_queue == own->queue);
}

static void assert_not_wrapped(const host *own, WGPUBuffer given, int64_t offset, sn_status status, const char *text) {
  int releases = 0;
  assert_error(sn_check(sn_webgpu_wrap(own->adopted, given, offset, SN_DIMS(4), SN_F32, count_release, &releases)),
               status, text);
  assert_int_equal(releases, 1);
  if (given) wgpuBufferRelease(given);
}

static void bad_buffers_are_refused(void **state) {
  const host *own = *state;
  assert_not_wrapped(own, NULL, 0, SN_ERROR_ARGUMENT, "is NULL");
  assert_not_wrapped(own, buffer_of(own->device, 64, WGPUBufferUsage_Storage), 0, SN_ERROR_ARGUMENT, "CopySrc");
  assert_not_wrapped(own, buffer_of(own->device, 64, SHARED), 16, SN_ERROR_ARGUMENT, "offset 16");
  assert_not_wrapped(own, buffer_of(own->device, 12, SHARED), 0, SN_ERROR_ARGUMENT, "size, 12");
  WGPUBuffer destroyed = buffer_of(own->device, 64, SHARED);
  sn_tensor *x = sn_webgpu_wrap(own->adopted, destroyed, 0, SN_DIMS(1), SN_F32, NULL, NULL);
  assert_values(sn_exp(x), 0, 1);
  wgpuBufferDestroy(destroyed);
  assert_error(sn_item(x, &(double){0}), SN_ERROR_BACKEND, "destroyed");
  assert_error(sn_item(sn_exp(x), &(double){0}), SN_ERROR_BACKEND, "destroyed");
  assert_not_wrapped(own, destroyed, 0, SN_ERROR_BACKEND, "destroyed");

  float values[1] = {0};
  const void *address = NULL;
  assert_error(sn_check(sn_wrap(own->adopted, values, SN_DIMS(1), SN_F32, NULL, NULL)), SN_ERROR_UNSUPPORTED,
               "sn_webgpu_wrap");
  sn_tensor *lent = sn_export(sn_ones(own->adopted, SN_DIMS(1), SN_F32), &address);
  assert_error(sn_check(lent), SN_ERROR_UNSUPPORTED, "sn_webgpu_export");
  sn_release(lent);
  assert_error(sn_webgpu_handles(test_device(), NULL, NULL), SN_ERROR_DEVICE, "cpu is not a WebGPU device");
  assert_null(sn_webgpu_adopt(own->device, NULL));
  assert_error(sn_check(sn_ones(own->adopted, SN_SCALAR, SN_F64)), SN_ERROR_DTYPE, "does not support f64");
  assert_values(sn_arange(own->adopted, 0, 2, 1, SN_I64), 0, 0, 1);
}

static void a_loader_feeds_the_hosts_device(void **state) {
  const host *own = *state;
  sn_tensor *examples = tensor_of(SN_DIMS(4), SN_F32, VALUES(1, 2, 3, 4)), *batch = NULL;
  sn_dataset *dataset = sn_tensor_dataset(&examples, 1);
  sn_loader *loader = sn_loader_new(own->adopted, dataset, 2, NULL);
  if (!loader) fail_test("%s", sn_last_error());
  assert_ok(sn_loader_next(loader, &batch, 1));
  assert_ptr_equal(sn_device_of(batch), own->adopted);
  assert_values(batch, 0, 1, 2);
  sn_loader_release(loader);
  sn_dataset_release(dataset);
  assert_null(sn_device_open("webgpu:host999"));
}

static void assert_loss_is_survived(sn_device *device) {
  sn_scope *scope = sn_scope_begin();
  sn_tensor *x = small_numbers(device, SN_DIMS(3), SN_F32), *cached = sn_neg(x);
  assert_ok(sn_eval(&cached, 1));
  sn_release(cached);
  sn_reading *reading = sn_read_begin(x);
  WGPUDevice native = NULL;
  assert_ok(sn_webgpu_handles(device, &native, NULL));
  wgpuDeviceDestroy(native);
  float values[3];
  assert_error(sn_eval((sn_tensor *[]){sn_neg(x)}, 1), SN_ERROR_DEVICE, "lost");
  assert_error(sn_read_end(reading, values, 3, SN_F32), SN_ERROR_DEVICE, "lost");
  assert_error(sn_read(sn_exp(x), values, 3, SN_F32), SN_ERROR_DEVICE, "lost");
  assert_error(sn_check(sn_from_data(device, values, SN_DIMS(3), SN_F32)), SN_ERROR_DEVICE, "lost");
  assert_error(sn_synchronize(device), SN_ERROR_DEVICE, "lost");
  assert_values(sn_ones(test_device(), SN_DIMS(1), SN_F32), 0, 1);
  sn_scope_end(scope);
}

static void the_hosts_device_may_be_lost(void **state) {
  const host *own = *state;
  assert_loss_is_survived(own->adopted);
  assert_null(sn_webgpu_adopt(own->device, own->queue));
}

TEST(a_lost_device_can_be_opened_again) {
  sn_device *device = open_within("");
  assert_loss_is_survived(device);
  sn_device_close(device);
  device = open_within("");
  sn_scope *scope = sn_scope_begin();
  assert_values(sn_arange(device, 0, 2, 1, SN_I32), 0, 0, 1);
  sn_scope_end(scope);
  sn_device_close(device);
}

TEST(auto_passes_over_software) {
  sn_device *device = open_within(""), *chosen = sn_device_open("auto");
  bool in_software = strstr(sn_device_description(device), "in software") != NULL;
  assert_int_equal(device->table->is_accelerator(device->handle), !in_software);
  if (in_software)
    assert_ptr_not_equal(chosen, device);
  else
    assert_string_not_equal(sn_device_name(chosen), "cpu");
  sn_device_close(chosen);
  sn_device_close(device);
}

TEST(bad_limits_and_numbers_are_named) {
  static const char *const rows[][2] = {{"bindings=2", "bindings needs a whole number from 8"},
                                        {"f64", "f64 needs"},
                                        {"threads=128x", "threads needs"},
                                        {"f64=0,colour=1", "no limit \"colour\""}};
  for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
    assert_int_equal(setenv("SINTER_WEBGPU_LIMITS", rows[i][0], 1), 0);
    assert_null(sn_device_open("webgpu"));
    assert_error(sn_last_status(), SN_ERROR_DEVICE, rows[i][1]);
  }
  assert_null(sn_device_open("webgpu:99"));
  assert_error(sn_last_status(), SN_ERROR_DEVICE, "there is no adapter 99");
}

int main(void) {
  sn_device_close(open_within(""));
  const struct CMUnitTest tests[] = {cmocka_unit_test_setup_teardown(buffers_go_both_ways, begin, end),
                                     cmocka_unit_test_setup_teardown(bad_buffers_are_refused, begin, end),
                                     cmocka_unit_test_setup_teardown(a_loader_feeds_the_hosts_device, begin, end),
                                     cmocka_unit_test_setup_teardown(the_hosts_device_may_be_lost, begin, end),
                                     cmocka_unit_test(a_lost_device_can_be_opened_again),
                                     cmocka_unit_test(auto_passes_over_software),
                                     cmocka_unit_test(bad_limits_and_numbers_are_named)};
  return cmocka_run_group_tests(tests, NULL, NULL);
}
