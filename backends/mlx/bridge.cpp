/* The one C++ file: it turns each step of a graph into a call of MLX, and exceptions into errors. */
#include <mlx/backend/metal/metal.h>
#include <mlx/compile_impl.h>
#include <mlx/fast.h>
#include <mlx/memory.h>
#include <mlx/ops.h>
#include <mlx/transforms.h>
#include <mlx/version.h>

#include <map>
#include <mutex>
#include <sinter/device.h>
#include <sinter/kernel.h>

/* Last, since these define macros with common names. */
extern "C" {
#include "bridge.h"
}

namespace mx = mlx::core;
using arrays = std::vector<mx::array>;

struct bridge_function {
  graph code;
  mx::Stream stream;
  std::uintptr_t id; /* in MLX's caches of compiled functions; 0 if it is not compiled */
  size_t largest_bytes;
  std::vector<mx::detail::CompileCacheWeakPtr> caches; /* MLX has one for each thread */
};

struct bridge_kernel {
  metal_call call;
  mx::fast::CustomKernelFunction function;
};

namespace {

/* MLX's allocator and streams are the process's, and so is this. It is never destroyed, as tensors may outlive main. */
struct process_state {
  std::mutex evaluation; /* a stream takes one thread at a time */
  std::optional<mx::Stream> streams[2];
  std::uintptr_t last_id = 0;
  std::mutex allocation;
  std::map<const void *, mx::allocator::Data> buffers;
};

process_state &process() {
  static process_state *const state = new process_state;
  return *state;
}

template <typename Work>
sn_status guarded(Work work) noexcept {
  try {
    work();
    return SN_OK;
  } catch (const std::bad_alloc &) {
    return fail(SN_ERROR_MEMORY, "mlx: out of memory");
  } catch (const std::exception &error) {
    return fail(strstr(error.what(), "malloc]") ? SN_ERROR_MEMORY : SN_ERROR_BACKEND, "mlx: %s", error.what());
  } catch (...) {
    return fail(SN_ERROR_BACKEND, "mlx: an exception of an unknown type");
  }
}

/* Under the evaluation lock. MLX never ends a stream, so each device gets one. */
mx::Stream stream_on(bool gpu) {
  std::optional<mx::Stream> &stream = process().streams[gpu];
  if (!stream) stream = mx::new_thread_unsafe_stream(gpu ? mx::Device::gpu : mx::Device::cpu);
  return *stream;
}

mx::Dtype dtype_of(sn_dtype dtype) {
  static constexpr mx::Dtype all[DTYPE_COUNT] = {mx::bool_,    mx::uint8,   mx::uint16, mx::uint32, mx::uint64,
                                                 mx::int8,     mx::int16,   mx::int32,  mx::int64,  mx::float16,
                                                 mx::bfloat16, mx::float32, mx::float64};
  return all[dtype];
}

mx::Shape shape_of(const step &it) { return mx::Shape(it.shape.sizes, it.shape.sizes + it.shape.rank); }
size_t bytes_of(const step &it) { return box_elements(&it.shape) * dtype_size(it.dtype); }
bool is_input(const step &it) { return it.kind <= STEP_SCALAR; }

/* MLX's CPU allocator gives a null buffer where the GPU's throws. */
mx::allocator::Data new_data(size_t bytes) {
  mx::allocator::Data data = mx::allocator::malloc(bytes);
  if (!data.buffer().ptr()) throw std::bad_alloc();
  return data;
}

mx::array copy_of(const void *source, const mx::Shape &shape, mx::Dtype dtype, size_t bytes) {
  mx::allocator::Data data = new_data(bytes);
  memcpy(data.buffer().raw_ptr(), source, bytes);
  return mx::array(std::move(data), shape, dtype);
}

/* MLX never writes to an array that it does not own. Memory from elsewhere is shared if it allows, or else copied. */
mx::array array_in(const step &it, const bindings &bound) {
  char *slot = static_cast<char *>(bound.slots[it.variant]), *start = slot + it.numbers[0];
  mx::allocator::Buffer buffer(nullptr);
  mx::allocator::Deleter deleter = [](mx::allocator::Buffer) {};
  {
    std::lock_guard lock(process().allocation);
    auto found = process().buffers.find(slot);
    if (found != process().buffers.end()) buffer = found->second.buffer();
  }
  if (!buffer.ptr()) {
    buffer = mx::allocator::make_buffer(slot, it.numbers[0] + bytes_of(it));
    deleter = mx::allocator::release;
  }
  if (!buffer.ptr()) return copy_of(start, shape_of(it), dtype_of(it.dtype), bytes_of(it));
  mx::allocator::Data data(buffer, deleter);
  mx::array view(mx::allocator::Data(buffer, nullptr), shape_of(it), dtype_of(it.dtype));
  view.set_data(std::move(data), view.size(), {1}, {true, true, true}, start - static_cast<char *>(buffer.raw_ptr()));
  return view;
}

/* Constants are inputs too: MLX's compiler would round them to decimal text. */
arrays inputs_of(const graph &code, const bindings &bound) {
  arrays inputs;
  for (size_t i = NO_STEP + 1; i < code.step_count; i++) {
    const step &it = code.steps[i];
    if (it.kind == STEP_MEMORY)
      inputs.push_back(array_in(it, bound));
    else if (is_input(it))
      inputs.push_back(copy_of(it.kind == STEP_SCALAR ? &bound.scalars[it.variant] : &it.value, {}, dtype_of(it.dtype),
                               bytes_of(it)));
  }
  return inputs;
}

/* clang-format off */
#define UNARY(X)                                                                                                       \
  X(NEG, negative) X(ABS, abs) X(SQRT, sqrt) X(EXP, exp) X(EXPM1, expm1) X(LOG, log) X(LOG1P, log1p) X(SIN, sin)       \
  X(COS, cos) X(TAN, tan) X(ASIN, arcsin) X(ACOS, arccos) X(ATAN, arctan) X(SINH, sinh) X(COSH, cosh) X(TANH, tanh)    \
  X(ASINH, arcsinh) X(ACOSH, arccosh) X(ATANH, arctanh) X(ERF, erf) X(ROUND, round) X(FLOOR, floor) X(CEIL, ceil)      \
  X(TRUNC, trunc)
#define BINARY(X)                                                                                                      \
  X(ADD, add) X(SUB, subtract) X(MUL, multiply) X(FMOD, remainder) X(POW, power) X(ATAN2, arctan2)                     \
  X(MAXIMUM, maximum) X(MINIMUM, minimum) X(AND, bitwise_and) X(OR, bitwise_or) X(XOR, bitwise_xor)                    \
  X(SHIFT_LEFT, left_shift) X(SHIFT_RIGHT, right_shift) X(EQUAL, equal) X(NOT_EQUAL, not_equal) X(LESS, less)          \
  X(LESS_EQUAL, less_equal)
#define UNARY_CASE(name, function) case OP_##name: return mx::function(a, on);
#define BINARY_CASE(name, function) case OP_##name: return mx::function(a, *x[1], on);
/* clang-format on */

using argument_list = std::optional<mx::array>[STEP_MAX_ARGUMENTS];

mx::array operate(const step &it, const argument_list &x, const mx::StreamOrDevice &on) {
  const mx::array &a = *x[0];
  switch (it.variant) {
    UNARY(UNARY_CASE)
    BINARY(BINARY_CASE)
  case OP_CAST: return mx::astype(a, dtype_of(it.dtype), on);
  case OP_BITCAST: return mx::view(a, dtype_of(it.dtype), on);
  case OP_NOT: return it.dtype == SN_BOOL ? mx::logical_not(a, on) : mx::bitwise_invert(a, on);
  case OP_DIV: return dtype_is_float(it.dtype) ? mx::divide(a, *x[1], on) : mx::floor_divide(a, *x[1], on);
  case OP_WHERE: return mx::where(a, *x[1], *x[2], on);
  default: throw std::logic_error("MLX has no such operation");
  }
}

mx::array reduce(const step &it, const mx::array &a, const std::vector<int> &axes, const mx::StreamOrDevice &on) {
  const bool scans = it.kind == STEP_SCAN, reverse = it.numbers[0], inclusive = !it.numbers[1];
  switch (it.variant) {
  case REDUCE_SUM: return scans ? mx::cumsum(a, 1, reverse, inclusive, on) : mx::sum(a, axes, true, on);
  case REDUCE_PROD: return scans ? mx::cumprod(a, 1, reverse, inclusive, on) : mx::prod(a, axes, true, on);
  case REDUCE_MAX: return scans ? mx::cummax(a, 1, reverse, inclusive, on) : mx::max(a, axes, true, on);
  default: return scans ? mx::cummin(a, 1, reverse, inclusive, on) : mx::min(a, axes, true, on);
  }
}

mx::array convolve(const step &it, const argument_list &x, const mx::StreamOrDevice &on) {
  const int axes = it.shape.rank - 2;
  auto setting = [&](int which) {
    return std::vector<int>(it.numbers + which * axes, it.numbers + (which + 1) * axes);
  };
  return mx::conv_general(*x[0], *x[1], setting(CONV_STRIDE), setting(CONV_PADDING_BEFORE), setting(CONV_PADDING_AFTER),
                          setting(CONV_WEIGHT_DILATION), setting(CONV_INPUT_DILATION), it.variant, false, on);
}

mx::array apply(const step &it, const argument_list &x, const mx::StreamOrDevice &on) {
  const int64_t *n = it.numbers;
  const std::vector<int> list(n, n + it.list_length);
  const float real = static_cast<float>(it.value.f64);
  switch (it.kind) {
  case STEP_ARANGE: return mx::arange(static_cast<double>(it.shape.sizes[0]), dtype_of(it.dtype), on);
  case STEP_OPERATION: return operate(it, x, on);
  case STEP_REDUCE:
  case STEP_SCAN: return reduce(it, *x[0], list, on);
  case STEP_ARGSORT: return mx::argsort(*x[0], -1, on);
  case STEP_RESHAPE: return mx::reshape(*x[0], shape_of(it), on);
  case STEP_BROADCAST: return mx::broadcast_to(*x[0], shape_of(it), on);
  case STEP_TRANSPOSE: return mx::transpose(*x[0], list, on);
  case STEP_FLIP: return mx::flip(*x[0], list, on);
  case STEP_STRIDED: return mx::as_strided(*x[0], shape_of(it), mx::Strides(n, n + it.list_length), it.value.i64, on);
  case STEP_PAD:
    return mx::pad(*x[0], {1}, {0}, {static_cast<int>(it.shape.sizes[1]) - x[0]->shape(1)}, *x[1], "constant", on);
  case STEP_CONTIGUOUS: return mx::contiguous(*x[0], false, on);
  case STEP_TAKE: return mx::take(*x[0], *x[1], on);
  case STEP_SCATTER_ADD: return mx::scatter_add(*x[0], *x[1], *x[2], 0, it.variant ? stream_on(false) : on);
  case STEP_MATMUL: return x[2] ? mx::addmm(*x[2], *x[0], *x[1], 1, 1, on) : mx::matmul(*x[0], *x[1], on);
  case STEP_CONV: return convolve(it, x, on);
  case STEP_QUANTIZED:
    if (!x[4]) return mx::quantized_matmul(*x[0], *x[1], *x[2], x[3], n[0], n[1], n[2], "affine", on);
    return mx::gather_qmm(*x[0], *x[1], *x[2], x[3], {}, x[4], n[0], n[1], n[2], "affine", {}, false, on);
  case STEP_ATTENTION:
    return mx::fast::scaled_dot_product_attention(*x[0], *x[1], *x[2], real, -1, it.variant ? "causal" : "", x[3], x[4],
                                                  false, on);
  case STEP_NORM:
    return it.variant ? mx::fast::layer_norm(*x[0], x[1], x[2], real, on) : mx::fast::rms_norm(*x[0], x[1], real, on);
  case STEP_ROPE: return mx::fast::rope(*x[0], n[0], it.variant, {}, real, *x[1], x[2], on);
  default: throw std::logic_error("MLX has no such step");
  }
}

/* The results alone outlive this, so MLX may reuse the other values' memory as it goes. */
arrays record(const bridge_function &function, const arrays &inputs) {
  const graph &code = function.code;
  std::vector<std::optional<mx::array>> values(code.step_count);
  for (size_t i = NO_STEP + 1, next_input = 0; i < code.step_count; i++) {
    const step &it = code.steps[i];
    argument_list arguments;
    for (int k = 0; k < STEP_MAX_ARGUMENTS; k++) arguments[k] = values[it.arguments[k]];
    values[i] = is_input(it) ? inputs[next_input++] : apply(it, arguments, function.stream);
    /* The results are copied by these. */
    if (values[i]->dtype() != dtype_of(it.dtype) || values[i]->shape() != shape_of(it))
      throw std::logic_error("a step of kind " + std::to_string(it.kind) + " has an unexpected dtype or shape");
  }
  arrays results;
  for (size_t i = 0; i < code.result_count; i++) results.push_back(*values[code.results[i]]);
  return results;
}

arrays record_compiled(bridge_function &function, const arrays &inputs) {
  const mx::detail::CompileCacheWeakPtr cache = mx::detail::compile_cache();
  std::erase_if(function.caches, [&](const auto &known) { return known.expired() || known.lock() == cache.lock(); });
  function.caches.push_back(cache);
  std::function<arrays(const arrays &)> traced = [&](const arrays &given) { return record(function, given); };
  return mx::detail::compile(traced, function.id)(inputs);
}

void finish(const arrays &results, mx::Stream stream) {
  try {
    mx::eval(results);
  } catch (...) {
    mx::synchronize(stream); /* what is queued still reads the slots */
    throw;
  }
}

arrays evaluate(bridge_function &function, const bindings &bound) {
  enum { WORTH_A_TRIAL = 1 << 30 };
  /* MLX's CPU device would write through the null buffer. */
  if (function.largest_bytes >= WORTH_A_TRIAL) new_data(function.largest_bytes);
  std::lock_guard lock(process().evaluation);
  arrays results = function.id ? record_compiled(function, inputs_of(function.code, bound))
                               : record(function, inputs_of(function.code, bound));
  finish(results, function.stream);
  return results;
}

/* Without bindings it is the launch that only compiles. Inputs of up to 8 elements give the same source as real ones.
 */
arrays launch(const bridge_kernel &compiled, const bindings *bound) {
  const metal_call &call = compiled.call;
  std::lock_guard lock(process().evaluation);
  const mx::Stream stream = stream_on(true);
  const mx::Shape all_sizes{METAL_OPERANDS * METAL_SIZES};
  arrays inputs{bound ? copy_of(call.sizes, all_sizes, mx::int64, sizeof call.sizes)
                      : mx::zeros(all_sizes, mx::int64, stream)};
  std::vector<mx::Shape> shapes;
  std::vector<mx::Dtype> dtypes;
  for (int i = 0; i < call.operand_count; i++) {
    const step &it = call.operands[i];
    const mx::Shape shape = bound ? shape_of(it) : mx::Shape{std::min(shape_of(it)[0], 8)};
    if (i < call.input_count) {
      inputs.push_back(bound ? array_in(it, *bound) : mx::zeros(shape, dtype_of(it.dtype), stream));
    } else {
      shapes.push_back(shape);
      dtypes.push_back(dtype_of(it.dtype));
    }
  }
  const int *grid = bound ? call.grid : call.group, *group = call.group;
  arrays results = compiled.function(inputs, shapes, dtypes, {grid[0], grid[1], grid[2]},
                                     {group[0], group[1], group[2]}, {}, {}, false, stream);
  finish(results, stream);
  return results;
}

} /* namespace */

sn_status bridge_check_version(const char **version) {
  int major = 0, minor = 0, patch = 0;
  *version = mx::version();
  if (sscanf(*version, "%d.%d.%d", &major, &minor, &patch) == 3 && major == MLX_VERSION_MAJOR &&
      minor == MLX_VERSION_MINOR && patch == MLX_VERSION_PATCH)
    return SN_OK;
  return fail(SN_ERROR_DEVICE, "mlx: the plug-in was built for MLX %d.%d.%d, but the library is %s", MLX_VERSION_MAJOR,
              MLX_VERSION_MINOR, MLX_VERSION_PATCH, *version);
}

sn_status bridge_find_gpu(bool *found, char *name, size_t size) {
  return guarded([&] {
    *found = mx::metal::is_available() && mx::is_available(mx::Device::gpu);
    if (*found) snprintf(name, size, "%s", std::get<0>(mx::device_info(mx::Device::gpu).at("device_name")).c_str());
  });
}

sn_status bridge_allocate(int64_t bytes, void **memory) {
  return guarded([&] {
    mx::allocator::Data data = new_data(bytes + MEMORY_ALIGNMENT);
    char *start = static_cast<char *>(data.buffer().raw_ptr());
    start += -reinterpret_cast<std::uintptr_t>(start) % MEMORY_ALIGNMENT;
    std::lock_guard lock(process().allocation);
    process().buffers.emplace(start, std::move(data));
    *memory = start;
  });
}

void bridge_release(void *memory) {
  guarded([&] {
    std::lock_guard lock(process().allocation);
    process().buffers.erase(memory);
  });
  bridge_clear_cache();
}

void bridge_clear_cache(void) { guarded(mx::clear_cache); }

size_t bridge_cached_bytes(void) {
  size_t bytes = 0;
  guarded([&] { bytes = mx::get_cache_memory(); });
  return bytes;
}

sn_status bridge_set_wired_limit(int64_t bytes) {
  return guarded([&] {
    std::lock_guard lock(process().evaluation);
    mx::set_wired_limit(bytes);
  });
}

sn_status bridge_function_new(const graph *code, bool on_gpu, bool compiled, bridge_function **function) {
  return guarded([&] {
    size_t largest = 0;
    for (size_t i = 0; i < code->step_count; i++)
      if (code->steps[i].kind == STEP_OPERATION) largest = std::max(largest, bytes_of(code->steps[i]));
    std::lock_guard lock(process().evaluation);
    /* Odd, so that it is no address, which the ids of MLX's other users are. */
    *function = new bridge_function{*code, stream_on(on_gpu), compiled ? 2 * ++process().last_id + 1 : 0, largest, {}};
  });
}

void bridge_function_free(bridge_function *function) {
  if (function && function->id)
    guarded([&] {
      std::lock_guard lock(process().evaluation);
      for (const auto &cache : function->caches) mx::detail::compile_erase(cache, function->id);
    });
  delete function;
}

sn_status bridge_call(bridge_function *function, const bindings *bound, result_taker *take, const void *context) {
  return guarded([&] {
    arrays results = evaluate(*function, *bound);
    std::vector<const void *> addresses;
    for (mx::array &result : results) {
      if (!result.data_shared_ptr()->is_owned())
        result = copy_of(result.data<char>(), result.shape(), result.dtype(), result.nbytes());
      addresses.push_back(result.data<char>());
    }
    take(context, bound, addresses.data());
  });
}

sn_status bridge_kernel_new(const metal_call *call, const char *header, const char *body, bridge_kernel **compiled) {
  return guarded([&] {
    std::vector<std::string> inputs{"_sizes"}, outputs;
    for (int i = 0; i < call->operand_count; i++)
      (i < call->input_count ? inputs : outputs).push_back("_operand" + std::to_string(i));
    bridge_kernel made{*call, mx::fast::metal_kernel(call->name, inputs, outputs, body, header)};
    launch(made, nullptr);
    *compiled = new bridge_kernel(std::move(made));
  });
}

void bridge_kernel_free(bridge_kernel *compiled) { delete compiled; }

sn_status bridge_kernel_run(const bridge_kernel *compiled, const bindings *bound) {
  return guarded([&] {
    const step *output = compiled->call.operands + compiled->call.input_count;
    for (const mx::array &result : launch(*compiled, bound)) {
      memcpy(static_cast<char *>(bound->slots[output->variant]) + output->numbers[0], result.data<char>(),
             result.nbytes());
      output++;
    }
  });
}
