// The built-in ops. Each takes the fields of its C struct as arguments, in the same order.
// tests/python/test_op_fields.py holds ops.h, this file and the package to one list.
#include <array>
#include <string>
#include <string_view>

#include <jitney/ops.h>

#include "runtime/python/binding/arguments.hpp"
#include "runtime/python/binding/module.hpp"
#include "runtime/python/binding/tensor.hpp"

namespace jitney::python {
namespace {

/// Borrows one call's tensors, and runs the op on the stream of the first that is on a GPU.
/// A tensor that is None is passed as NULL: the library knows which ones are optional.
class OpCall {
 public:
  explicit OpCall(Arguments& args) : args_(args) {}

  /// May be replaced by a copy, if the kernel cannot take its strides.
  const jitney_tensor* input(const char* name) {
    if (args_.skip_none()) return nullptr;
    may_copy_[count_] = true;
    return borrow(name).view();
  }

  /// Read where it lies.
  const jitney_tensor* pool(const char* name) {
    return args_.skip_none() ? nullptr : borrow(name).view();
  }

  const jitney_tensor* output(const char* name) {
    if (args_.skip_none()) return nullptr;
    const BorrowedTensor& tensor = borrow(name);
    tensor.expect_writable();
    return tensor.view();
  }

  int32_t layout() { return args_.choice("layout", {"linear", "dsv4"}); }
  int32_t scale_format() { return args_.choice("scale_format", {"fp32", "ue8m0"}); }

  template <class Fields>
  Object run(jitney_status (*op)(jitney_runtime*, const Fields*, jitney_stream), Fields fields) {
    if (args_.left() > 0) raise(PyExc_TypeError, "too many arguments");
    fields.struct_size = sizeof fields;
    const std::shared_ptr<Runtime> runtime = current_runtime();
    jitney_stream stream = current_stream();
    jitney_status status = JITNEY_OK;
    do {
      status = without_gil([&] { return op(runtime->get(), &fields, stream); });
    } while (status == JITNEY_ERROR_INVALID_ARGUMENT && copy_refused_input());
    check(status);
    return none();
  }

 private:
  static constexpr std::size_t kMaxTensors = 17;

  BorrowedTensor& borrow(const char* name) {
    BorrowedTensor& tensor = tensors_.at(count_++);
    tensor.borrow(name, args_.object());
    return tensor;
  }

  [[nodiscard]] jitney_stream current_stream() const {
    for (std::size_t i = 0; i < count_; ++i) {
      if (tensors_[i].on_gpu()) return tensors_[i].current_stream();
    }
    return nullptr;
  }

  // Only the library knows which layouts a kernel takes, and its message names the argument.
  bool copy_refused_input() {
    const std::string_view refused = jitney_last_error_argument(nullptr);
    for (std::size_t i = 0; i < count_; ++i) {
      BorrowedTensor& tensor = tensors_[i];
      if (tensor.name() == refused && may_copy_[i] && tensor.on_gpu() && !tensor.is_plain()) {
        may_copy_[i] = false;
        tensor.replace_by_copy();
        return true;
      }
    }
    return false;
  }

  Arguments& args_;
  std::array<BorrowedTensor, kMaxTensors> tensors_;
  std::array<bool, kMaxTensors + 1> may_copy_{};
  std::size_t count_ = 0;
};

Object store_index_k(Arguments& args) {
  OpCall call(args);
  return call.run(jitney_store_index_k,
                  {.key = call.input("key"),
                   .index_k_with_scale = call.output("index_k_with_scale"),
                   .out_cache_loc = call.input("out_cache_loc"),
                   .page_size = args.integer("page_size", 1),
                   .scale_format = call.scale_format(),
                   .rounding = args.choice("rounding", {"reciprocal", "divide"})});
}

Object gather_index_k(Arguments& args) {
  OpCall call(args);
  return call.run(jitney_gather_index_k, {.index_k_with_scale = call.pool("index_k_with_scale"),
                                          .block_table = call.input("block_table"),
                                          .cu_seq_lens = call.input("cu_seq_lens"),
                                          .key_out = call.output("key_out"),
                                          .scale_out = call.output("scale_out"),
                                          .page_size = args.integer("page_size", 1)});
}

Object store_mla_fp8(Arguments& args) {
  OpCall call(args);
  return call.run(jitney_store_mla_fp8, {.k_nope = call.input("k_nope"),
                                         .k_rope = call.input("k_rope"),
                                         .kv_cache = call.output("kv_cache"),
                                         .out_cache_loc = call.input("out_cache_loc"),
                                         .layout = call.layout(),
                                         .scale_format = call.scale_format()});
}

Object hisparse_load(Arguments& args) {
  OpCall call(args);
  return call.run(jitney_hisparse_load,
                  {.top_k_tokens = call.input("top_k_tokens"),
                   .top_k_device_locs = call.output("top_k_device_locs"),
                   .req_pool_indices = call.input("req_pool_indices"),
                   .seq_lens = call.input("seq_lens"),
                   .device_buffer_tokens = call.output("device_buffer_tokens"),
                   .device_buffer_locs = call.input("device_buffer_locs"),
                   .lru_slots = call.output("lru_slots"),
                   .host_cache_locs = call.input("host_cache_locs"),
                   .host_cache = call.pool("host_cache"),
                   .device_buffer = call.output("device_buffer"),
                   .num_real_reqs = call.pool("num_real_reqs"),
                   .host_cache_v = call.pool("host_cache_v"),
                   .device_buffer_v = call.output("device_buffer_v"),
                   .miss_src = call.output("miss_src"),
                   .miss_dst = call.output("miss_dst"),
                   .miss_count = call.output("miss_count"),
                   .counters = call.output("counters"),
                   .item_size_bytes = args.integer("item_size_bytes"),
                   .num_top_k = args.integer<int32_t>("num_top_k", 1),
                   .hot_buffer_size = args.integer<int32_t>("hot_buffer_size", 1),
                   .layout = call.layout(),
                   .skip_io = args.flag() ? 1 : 0});
}

Object hisparse_copy(Arguments& args) {
  OpCall call(args);
  return call.run(jitney_hisparse_copy, {.miss_src = call.input("miss_src"),
                                         .miss_dst = call.input("miss_dst"),
                                         .miss_count = call.input("miss_count"),
                                         .num_real_reqs = call.pool("num_real_reqs"),
                                         .host_cache = call.pool("host_cache"),
                                         .device_buffer = call.output("device_buffer"),
                                         .host_cache_v = call.pool("host_cache_v"),
                                         .device_buffer_v = call.output("device_buffer_v"),
                                         .item_size_bytes = args.integer("item_size_bytes"),
                                         .layout = call.layout(),
                                         .num_blocks = args.integer<int32_t>("num_blocks", 1)});
}

Object hisparse_transfer(Arguments& args) {
  OpCall call(args);
  return call.run(jitney_hisparse_transfer,
                  {.src_ptrs = call.input("src_ptrs"),
                   .dst_ptrs = call.input("dst_ptrs"),
                   .src_indices = call.input("src_indices"),
                   .dst_indices = call.input("dst_indices"),
                   .item_size_bytes = args.positive_or_none("item_size_bytes"),
                   .src_rows = args.positive_or_none("src_rows"),
                   .dst_rows = args.positive_or_none("dst_rows"),
                   .layout = call.layout(),
                   .num_blocks = args.positive_or_none<int32_t>("num_blocks")});
}

Object hisparse_reset(Arguments& args) {
  OpCall call(args);
  return call.run(jitney_hisparse_reset,
                  {.req_pool_indices = call.input("req_pool_indices"),
                   .seq_lens = call.input("seq_lens"),
                   .device_buffer_tokens = call.output("device_buffer_tokens"),
                   .lru_slots = call.output("lru_slots"),
                   .hot_buffer_size = args.positive_or_none("hot_buffer_size")});
}

}  // namespace

Methods op_methods() {
  return {method<store_index_k>("store_index_k"),  method<gather_index_k>("gather_index_k"),
          method<store_mla_fp8>("store_mla_fp8"),  method<hisparse_load>("hisparse_load"),
          method<hisparse_copy>("hisparse_copy"),  method<hisparse_transfer>("hisparse_transfer"),
          method<hisparse_reset>("hisparse_reset")};
}

}  // namespace jitney::python
