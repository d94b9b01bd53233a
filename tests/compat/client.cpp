// A C++ program that uses every name of the C++ layer. It needs no GPU: what would need one is only
// compiled and linked.
#include <cstdlib>
#include <iostream>

#include <jitney/jitney.hpp>

// This program, too, leaves out the fields whose defaults it wants.
#pragma GCC diagnostic ignored "-Wmissing-field-initializers"

#define EXPECT(...) expect(__VA_ARGS__, #__VA_ARGS__, __LINE__)

using namespace jitney;

namespace {

void expect(bool holds, const char* text, int line) {
  if (holds) return;
  std::cerr << "line " << line << ": " << text << '\n';
  std::exit(EXIT_FAILURE);
}

bool has(const std::string& json, const char* text) {
  return json.find(text) != std::string::npos;
}

void use_the_runtime(Runtime& runtime, const std::string& stored) {
  std::size_t kernels = 0;
  const Runtime::Progress progress = [&](std::size_t, std::size_t total, std::string_view) {
    kernels = total;
    return true;
  };
  EXPECT(has(runtime.prewarm(R"({"kernels": {"op": "stage"}, "arch": "90"})", progress), "sm_90"));
  EXPECT(kernels == 1 && runtime.get() != nullptr);
  EXPECT(has(runtime.cache_command("ls"), "stage"));
  EXPECT(has(runtime.cache_command("prune", "1T"), "removed"));
  EXPECT(has(runtime.diagnose(), "problems"));
  EXPECT(has(list_ops(), "hisparse_load"));
  EXPECT(has(read_model(stored + "/config.json"), "2048"));
  try {
    check(jitney_list_ops(nullptr));
    EXPECT(false);
  } catch (const Error& error) {
    EXPECT(error.status() == JITNEY_ERROR_INVALID_ARGUMENT && has(error.what(), "NULL"));
  }
}

void compile_kernels(const Runtime& runtime, const std::string& stored) {
  const Kernel kernel(runtime, {.source = stored + "/scale.cu",
                                .entry = "scale<float, 4>",
                                .defines = {"OFFSET=1"},
                                .options = {"--use_fast_math"},
                                .include_paths = {stored + "/include"},
                                .headers = {{"generated.h", "constexpr int kStride = 2;"}},
                                .arch = "sm_90",
                                .device = {}});
  kernel.wait();
  EXPECT(kernel.poll() && kernel.get() != nullptr && kernel.cubin().size() > 4);
  EXPECT(has(kernel.info(), "sm_90") && has(runtime.recording(), "OFFSET=1"));
  Kernel(runtime, KernelOptions{.code = "__global__ void k() {}", .entry = "k", .arch = "90"})
      .wait();
  Kernel(runtime, {.op = "gather_index_k", .op_params = R"({"page_size": 64})", .arch = "90"})
      .wait();
  EXPECT(has(runtime.statistics(), "gather_index_k<64>"));
}

KernelFamily make_family(const Runtime& runtime) {
  return {runtime,
          {.code = "__device__ int total;\n"
                   "template <class T, int N, bool kAll> __global__ void add(T* x, T y) {}\n"
                   "__global__ void clear() { total = 0; }",
           .entry = "add<{T}, {N}, {all}>",
           .arch = "sm_90",
           .compiler = "nvrtc",
           .siblings = {"clear"}}};
}

void find_kernels(const Runtime& runtime) {
  const KernelFamily family = make_family(runtime);
  EXPECT(family.get() != nullptr && family.parameters().size() == 3);
  const Kernel kernel = family(std::string("float"), 3U, true);
  kernel.hurry();
  const std::array<jitney_value, 3> values{{{.name = "float"}, {.integer = 3}, {.name = "true"}}};
  EXPECT(family.find(values).get() == kernel.get());
  EXPECT(has(kernel.sibling("clear").info(), "_Z5clearv"));
  EXPECT(has(Kernel(runtime, {.entry = "clear", .cubin = kernel.cubin(), .convert = true}).info(),
             "given"));
  const TunedFamily tuned(family, {.parameters = {"N", "all"},
                                   .candidates = {{2, true}, {3, false}},
                                   .sizes = {"n"},
                                   .tolerance = 0.5});
  EXPECT(tuned.get() != nullptr && tuned.problem().size() == 2);
  try {
    family("float>", 3, true);
    EXPECT(false);
  } catch (const ArgumentError& error) {
    EXPECT(error.argument() == "T" && !error.problem().empty());
  }
}

void build_ladders() {
  EXPECT(decode_ladder(20) == Ladder{1, 2, 4, 8, 16, 20});
  EXPECT(decode_ladder(20, 8) == Ladder{8, 16, 24});
  EXPECT(linear_ladder(576).size() == 10 && linear_ladder(100, 2, 10, 4) == Ladder{12, 100});
  EXPECT(fitted_ladder(std::vector<int64_t>{3, 3, 4, 90}, 2, 1) == Ladder{4, 90});
  EXPECT(make_ladder({.kind = JITNEY_LADDER_DECODE, .max = 2}) == Ladder{1, 2});
}

void view_tensors() {
  std::vector<int32_t> memory(6);
  const std::vector<int64_t> shape{2, 3};
  const Tensor dense(memory.data(), kHost, kInt32, shape);
  const Tensor turned(memory.data(), kHost, kInt32, {3, 2}, {1, 3});
  EXPECT(dense->strides[0] == 3 && turned.get()->strides[0] == 1 && Tensor::kMaxRank >= 8);

  EXPECT(set_buffer_sharing(true));
  const SharedBuffer first("x", dense, std::make_shared<int>());
  const SharedBuffer second("x", Tensor(nullptr, kHost, kInt32, {6}));
  const jitney_tensor* view = second;
  EXPECT(view->data == memory.data() && first->ndim == 2 && first.get()->data == view->data);

  int bits = 0;
  for (const jitney_dtype dtype :
       {kUInt8, kUInt64, kInt16, kInt32, kInt64, kFloat8E4M3FN, kFloat16, kBFloat16, kFloat32}) {
    bits += dtype.bits;
  }
  EXPECT(bits == 256 && gpu().id == 0 && gpu(3).type == JITNEY_DEVICE_CUDA);
}

ExecutorOptions all_options() {
  const AxisSize offsets = kSequences + 1;
  const Pad pad = pad_with(-1);
  EXPECT(offsets.size == 1 && offsets.varies == JITNEY_VARIES_WITH_SEQUENCES);
  EXPECT(pad.rule == JITNEY_PAD_VALUE && pad.value == -1);
  return {.inputs = {{"ids", kInt64, {kTokens, 128}, pad},
                     {"starts", kInt32, {offsets}, kRepeatLast},
                     {"counts", kInt32, {offsets}, count_up(2)},
                     TensorSpec{.name = "pages",
                                .dtype = kInt32,
                                .shape = {ragged(100)},
                                .pad = kKeep,
                                .flags = JITNEY_INPUT_OPTIONAL}},
          .outputs = {{"y", kFloat32, {kTokens}}},
          .decode = std::nullopt,
          .buckets = {2, 8},
          .max_batch = 16,
          .max_model_len = 1000,
          .dp_size = 2,
          .dp_rank = 0,
          .decode_batch_size_limit = 8,
          .num_decoding_tokens = 1,
          .variant_tokens = {1, 3},
          .step = [](const Frame&) {},
          .hook = [](int32_t, const Frame&) {},
          .capture_stream = nullptr,
          .warmup_runs = 2,
          .device = gpu(0),
          .eager_fallback = true,
          .capture_on_first_use = false,
          .share_inputs = true};
}

DecodeRunner decode_runner(const Runtime& runtime) {
  return {runtime,
          {.decode = DecodePreset{.page_size = 64,
                                  .pad_slot = -1,
                                  .pad_page = 0,
                                  .token_dtype = kInt64,
                                  .position_dtype = kInt32},
           .max_batch = 4}};
}

void choose_buckets(const Runtime& runtime) {
  const Executor executor(runtime, all_options());
  Batch batch{.tokens = 3, .sequences = 1, .variant = 1, .eager = false, .longest_context = 10};
  const std::vector<Vote> votes{executor.vote(batch), {9, 1, 1}};
  batch.votes = votes;
  batch.bucket = 0;
  const Choice choice = executor.choose(batch);
  EXPECT(choice.bucket == 8 && choice.tokens == 24 && executor.get() != nullptr);
  EXPECT(has(executor.statistics(), "fallbacks"));

  std::vector<int64_t> memory(3);
  const Tensor ids(memory.data(), kHost, kInt64, {3});
  DecodeStep step{.inputs = {.input_ids = ids,
                             .positions = nullptr,
                             .slot_mapping = nullptr,
                             .paged_kv_indptr = nullptr,
                             .paged_kv_indices = nullptr,
                             .paged_kv_last_page_len = nullptr,
                             .qo_indptr = nullptr,
                             .q_cu_seq_lens = nullptr,
                             .kv_cu_seq_lens = nullptr,
                             .kv_seq_lens_host = nullptr},
                  .is_prefill = false,
                  .is_chunked_prefill = false,
                  .longest_context = 100,
                  .variant = 0,
                  .votes = {}};
  const DecodeRunner runner = decode_runner(runtime);
  EXPECT(runner.can_execute(step) && step.batch().tokens == 3 &&
         step.inputs.list()[0] == ids.get());
  step.is_prefill = true;
  EXPECT(!runner.can_execute(step));
}

}  // namespace

void with_a_gpu(Runtime& runtime, const Kernel& kernel, const Tensor& x, jitney_stream stream) {
  store_index_k(runtime, {.key = x, .index_k_with_scale = x, .out_cache_loc = x}, stream);
  gather_index_k(runtime, {.index_k_with_scale = x}, stream);
  store_mla_fp8(runtime, {.k_nope = x}, stream);
  hisparse_load(runtime, {.top_k_tokens = x}, stream);
  hisparse_copy(runtime, {.miss_src = x}, stream);
  hisparse_transfer(runtime, {.src_ptrs = x}, stream);
  hisparse_reset(runtime, {.req_pool_indices = x}, stream);
  store_mla_bf16(runtime, {.k_nope = x}, stream);
  norm_rope_store_index_k(runtime, {.key = x}, stream);
  norm_rope_store_mla(runtime, {.kv = x}, stream);
  hisparse_backup(runtime, {.seq_lens = x}, stream);
  hisparse_load_paged(runtime, {.top_k_tokens = x}, stream);
  hisparse_invalidate(runtime, {.tag_ptrs = x}, stream);
  hisparse_load_drafts(runtime, {.top_k_tokens = x}, stream);

  kernel.launch({.grid = {1}, .block = {32}}, stream, x->data, 2.0F);
  const Occupancy occupancy = kernel.occupancy({.block = {32}});
  const Variable total = kernel.variable("total");
  EXPECT(occupancy.blocks >= occupancy.blocks_per_sm && kernel.handle() != nullptr);
  EXPECT(total.address != nullptr && total.size == sizeof(int));
  kernel.write("total", 1 + kernel.read<int>("total", stream), stream);
  const TensorMapOptions tiles{.box = {8, 64}, .swizzle_bytes = 128, .l2_promotion_bytes = 256};
  const jitney_tensor_map map = tensor_map(x, tiles);
  kernel.launch({.grid = {1}, .block = {1}}, stream, x, x.get(), map);

  Executor executor(Runtime({.cache_dir = "none"}), all_options());
  executor.adopt(Adoption{.bucket = 2,
                          .variant = 0,
                          .inputs = {x},
                          .outputs = {x},
                          .graph = nullptr,
                          .replay_in_step = false});
  executor.capture(stream);
  executor.capture(stream, {0, 1});
  const std::vector<const jitney_tensor*> inputs{x};
  const TensorList list = inputs;
  executor.step({.tokens = static_cast<int64_t>(list.size())}, {list.data()[0], x}, stream);
  const Frame& frame = executor.stage({.bucket = 2}, list, stream);
  executor.launch(stream);
  executor.fence(stream);
  executor.copy_result(0, x, stream);
  decode_runner(runtime).execute({.inputs = DecodeInputs::of(frame)}, stream);
}

void with_a_kv_cache(Runtime& runtime, const Tensor& x, jitney_stream stream) {
  const KvCache::Sizes sizes = KvCache::sizes({.config = "model"});
  const KvCache cache(runtime, {.config = "model", .gpu_bytes = sizes.gpu_bytes}, stream);
  EXPECT(sizes.host_bytes > 0 && cache.get() != nullptr && cache.status().free_requests > 0);
  const int64_t request = cache.admit(1, cache.info().top_k, stream);
  const int64_t layer = cache.layers().front()->number;
  cache.store_prompt(request, 0, {.layer = layer, .k_nope = x}, stream);
  cache.reserve(request, 9, stream);
  cache.extend(request, 1, 2, stream);
  cache.truncate(request, 1, stream);
  cache.park(cache.fork(request, 1, 9, stream), 1, stream);
  cache.resume(request, stream);
  cache.read({.layer = layer, .out = x}, stream);
  cache.release(request, stream);

  KvStep step(cache, {.requests = x, .lengths = x}, stream);
  const KvStep::Part part = jitney_kv_part{.first = 0, .count = 1};
  const KvStep::Select select = [&](jitney_kv_part) { return x.get(); };
  const KvStep::Attend attend = [](jitney_kv_part) {};
  step.locations(x, x);
  step.store({.layer = layer}, part);
  step.load({.layer = layer}, part);
  step.start_load({.layer = layer}, part);
  step.wait(layer, part);
  step.attend(layer, x, select, attend, 2);
  step.end();
}

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  Runtime runtime;
  use_the_runtime(runtime, argv[1]);
  compile_kernels(runtime, argv[1]);
  find_kernels(runtime);
  build_ladders();
  view_tensors();
  choose_buckets(runtime);
}
