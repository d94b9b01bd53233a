/* A C program that calls every function.
 *
 *   client host STORED    all that needs no GPU; STORED is the folder of a release's stored files
 *   client ops            the built-in ops, the KV cache and the executor
 *   client kernel         kernels of its own
 *
 * It exits with 77 if it needs a GPU and finds none. Each `struct_size` is a number, as it is in a
 * binary. Leave it when the struct grows, so that a shorter struct stays tested. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <jitney/jitney.h>

#define EXPECT(condition) expect(condition, #condition, __LINE__)
#define OK(call) EXPECT((call) == JITNEY_OK)
#define SHAPE(...)                                                  \
  sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t), (int64_t[]) { \
    __VA_ARGS__                                                     \
  }

static const jitney_dtype kUInt8 = {JITNEY_DTYPE_UINT, 8, 1};
static const jitney_dtype kInt16 = {JITNEY_DTYPE_INT, 16, 1};
static const jitney_dtype kInt32 = {JITNEY_DTYPE_INT, 32, 1};
static const jitney_dtype kInt64 = {JITNEY_DTYPE_INT, 64, 1};
static const jitney_dtype kBFloat16 = {JITNEY_DTYPE_BFLOAT, 16, 1};
static const jitney_dtype kFloat32 = {JITNEY_DTYPE_FLOAT, 32, 1};
static const jitney_device kHost = {JITNEY_DEVICE_CPU, 0};
static const jitney_device kGpu = {JITNEY_DEVICE_CUDA, 0};

static const char kCode[] =
    "__constant__ int step;\n"
    "template <class T, int N> __global__ void add(T* x, T y) { *x += N * y + step; }\n"
    "__global__ void clear(float* x) { *x = 0; }";
static const char* const kSiblings[] = {"clear"};

static jitney_runtime* runtime;
static jitney_buffer* leases[192];
static size_t lease_count;
static int messages;

static void expect(int holds, const char* text, int line) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\nlast error: %s\n", line, text, jitney_last_error());
  exit(EXIT_FAILURE);
}

/* Frees `json`. */
static int has(char* json, const char* text) {
  const int found = strstr(json, text) != NULL;
  if (!found) fprintf(stderr, "%s\n", json);
  jitney_string_free(json);
  return found;
}

static void count_message(void* count, int32_t level, const char* message) {
  if (level == JITNEY_LOG_INFO && message[0] != '\0') ++*(int*)count;
}

static int32_t count_progress(void* count, size_t done, size_t total, const char* json) {
  if (done <= total && json[0] == '{') ++*(int*)count;
  return 0;
}

static int32_t count_event(void* count, int32_t event, const jitney_frame* frame) {
  if (event == JITNEY_HOOK_AFTER_CAPTURE && frame->phase == JITNEY_PHASE_CAPTURE) ++*(int*)count;
  return 0;
}

static void count_release(void* count) {
  ++*(int*)count;
}

static int32_t do_nothing(void* user_data, const jitney_frame* frame) {
  (void)user_data;
  return frame == NULL;
}

static jitney_tensor view(void* data, jitney_device device, jitney_dtype dtype, size_t ndim,
                          const int64_t* shape) {
  const jitney_tensor tensor = {data, device, (int32_t)ndim, dtype, shape, NULL, 0};
  return tensor;
}

static jitney_family* make_family(const char* arch) {
  const jitney_kernel_options options = {.struct_size = 176,
                                         .code = kCode,
                                         .entry = "add<{T}, {N}>",
                                         .arch = arch,
                                         .compiler = "nvrtc",
                                         .siblings = kSiblings,
                                         .sibling_count = 1};
  jitney_family* family = NULL;
  const jitney_status status = jitney_family_create(runtime, &options, &family);
  if (status == JITNEY_ERROR_UNAVAILABLE && arch == NULL) exit(77);
  OK(status);
  return family;
}

/* Needs no GPU */

static void use_the_runtime(const char* stored) {
  char path[4096];
  char* json = NULL;
  int kernels = 0;
  EXPECT(strchr(jitney_version(), '.') != NULL);
  OK(jitney_list_ops(&json));
  EXPECT(has(json, "\"hisparse_load\""));
  snprintf(path, sizeof path, "%s/config.json", stored);
  OK(jitney_read_model(path, &json));
  EXPECT(has(json, "2048"));
  OK(jitney_prewarm(runtime, "{\"kernels\": [{\"op\": \"stage\"}], \"arch\": \"8.0;9.0\"}",
                    count_progress, &kernels, &json));
  EXPECT(has(json, "\"sm_80\"") && kernels == 2);
  OK(jitney_cache_command(runtime, "ls", NULL, &json));
  EXPECT(has(json, "\"stage\""));
  EXPECT(jitney_cache_export_only(runtime, "bundle", NULL, 0, &json) ==
         JITNEY_ERROR_INVALID_ARGUMENT);
  OK(jitney_runtime_diagnose(runtime, &json));
  EXPECT(has(json, "\"problems\""));
  EXPECT(jitney_cache_command(runtime, "polish", NULL, &json) == JITNEY_ERROR_INVALID_ARGUMENT);
  EXPECT(strstr(jitney_last_error(), "polish") != NULL);
}

static void compile_a_kernel(void) {
  const char* const defines[] = {"TWO=2"};
  const char* const nvrtc_options[] = {"--use_fast_math"};
  const jitney_header header = {"add.h", kCode};
  jitney_kernel_options options = {.struct_size = 128,
                                   .code = "#include \"add.h\"",
                                   .entry = "add<int, TWO>",
                                   .defines = defines,
                                   .define_count = 1,
                                   .options = nvrtc_options,
                                   .option_count = 1,
                                   .headers = &header,
                                   .header_count = 1,
                                   .arch = "sm_90"};
  jitney_kernel* kernel = NULL;
  const void* cubin = NULL;
  size_t size = 0;
  int32_t done = 0;
  char* json = NULL;
  OK(jitney_kernel_create(runtime, &options, &kernel));
  OK(jitney_kernel_wait(kernel));
  OK(jitney_kernel_poll(kernel, &done));
  OK(jitney_kernel_cubin(kernel, &cubin, &size));
  EXPECT(done == 1 && size > 4 && memcmp(cubin, "\177ELF", 4) == 0 && messages > 0);
  OK(jitney_kernel_info(kernel, &json));
  EXPECT(has(json, "\"_Z3addIiLi2EEvPT_S0_\""));
  EXPECT(jitney_ignore_faults(1) == 0 && jitney_ignore_faults(0) == 1);
  OK(jitney_check_faults(NULL));
  OK(jitney_runtime_statistics(runtime, &json));
  EXPECT(has(json, "add<int, TWO>"));
  OK(jitney_runtime_recording(runtime, &json));
  EXPECT(has(json, "TWO=2"));
  jitney_kernel_destroy(kernel);

  options.entry = "absent";
  OK(jitney_kernel_create(runtime, &options, &kernel));
  EXPECT(jitney_kernel_wait(kernel) == JITNEY_ERROR_COMPILE);
  jitney_kernel_destroy(kernel);
}

static void find_a_kernel(void) {
  jitney_family* family = make_family("sm_90");
  jitney_value values[] = {{0, "float"}, {3, NULL}};
  const char* const* names = NULL;
  const char* problem = NULL;
  jitney_kernel* kernel = NULL;
  jitney_kernel* sibling = NULL;
  size_t count = 0;
  int32_t converts = 0;
  char* json = NULL;
  OK(jitney_family_parameters(family, &names, &count));
  EXPECT(count == 2 && strcmp(names[1], "N") == 0);
  OK(jitney_family_find(family, values, 2, &kernel));
  OK(jitney_kernel_hurry(kernel));
  OK(jitney_kernel_converts(kernel, &converts));
  OK(jitney_kernel_info(kernel, &json));
  EXPECT(converts == 1 && has(json, "_Z3addIfLi3EE"));
  OK(jitney_kernel_sibling(kernel, "clear", &sibling));
  OK(jitney_kernel_info(sibling, &json));
  EXPECT(has(json, "_Z5clearPf"));
  jitney_kernel_destroy(sibling);

  values[0].name = "float>(); //";
  EXPECT(jitney_family_find(family, values, 2, &kernel) == JITNEY_ERROR_INVALID_ARGUMENT);
  EXPECT(strcmp(jitney_last_error_argument(&problem), "T") == 0 && problem[0] != '\0');
  jitney_family_destroy(family);
}

static jitney_status add_six(void* x, const jitney_candidate* one, jitney_stream stream) {
  const jitney_launch_options launch = {.struct_size = 56, .grid = {1}, .block = {1}};
  const float value = 6.0F / (float)one->values[0].integer;
  const size_t sizes[] = {sizeof x, sizeof value};
  return jitney_kernel_launch(one->kernel, &launch, (const void*[]){(void*)&x, &value}, sizes, 2,
                              stream);
}

/* With no output it only describes the tuning, which needs no GPU. */
static void tune_a_family(const char* arch, const jitney_tensor* output) {
  const char* const parameters[] = {"N"};
  const jitney_value candidates[] = {{2, NULL}, {3, NULL}};
  const jitney_value problem = {0, "float"};
  const jitney_tuning_options options = {64, parameters, 1, candidates, 2, NULL, 0, 0};
  const jitney_tuned_launch_args args = {
      72, &problem, 1, add_six, output ? output->data : NULL, &output, 1, NULL, 0};
  jitney_family* family = make_family(arch);
  jitney_tuned_family* tuned = NULL;
  const jitney_candidate* choice = NULL;
  const char* const* names = NULL;
  size_t count = 0;
  char* json = NULL;
  OK(jitney_tuned_family_create(family, &options, &tuned));
  OK(jitney_tuned_family_problem(tuned, &names, &count));
  EXPECT(count == 1 && strcmp(names[0], "T") == 0);
  if (output != NULL) {
    OK(jitney_tuned_family_launch(tuned, &args, NULL));
    OK(jitney_tuned_family_find(tuned, &problem, 1, &choice));
    EXPECT(choice->values[0].integer == candidates[choice->index].integer);
    OK(jitney_tuned_family_report(tuned, &problem, 1, &json));
    EXPECT(has(json, "\"microseconds\""));
  }
  jitney_tuned_family_destroy(tuned);
  jitney_family_destroy(family);
}

static void take_a_cubin(const char* stored) {
  static char bytes[1 << 16];
  char path[4096];
  jitney_kernel_options options = {
      .struct_size = 176, .entry = "scale<float, 4>", .cubin = bytes, .convert = 1};
  jitney_kernel* kernel = NULL;
  char* json = NULL;
  snprintf(path, sizeof path, "%s/scale.cubin", stored);
  FILE* file = fopen(path, "rb");
  EXPECT(file != NULL);
  options.cubin_bytes = fread(bytes, 1, sizeof bytes, file);
  fclose(file);
  OK(jitney_kernel_create(runtime, &options, &kernel));
  OK(jitney_kernel_info(kernel, &json));
  EXPECT(has(json, "\"given\""));
  jitney_kernel_destroy(kernel);
}

static void choose_a_bucket(void) {
  const jitney_ladder_args ladder = {.struct_size = 88, .kind = JITNEY_LADDER_DECODE, .max = 40};
  const int64_t expected[] = {1, 2, 4, 8, 16, 32, 40};
  int64_t rungs[16];
  const jitney_decode_preset preset = {.struct_size = 32, .page_size = 64};
  jitney_executor_options options = {
      .struct_size = 184, .decode = &preset, .buckets = rungs, .dp_size = 2, .dp_rank = 1};
  jitney_executor* executor = NULL;
  jitney_vote votes[2] = {{9, 0, 1}, {0, 0, 0}};
  const jitney_step_args step = {.struct_size = 88, .tokens = 3, .votes = votes, .vote_count = 2};
  jitney_choice choice;
  char* json = NULL;

  OK(jitney_ladder(&ladder, rungs, 16, &options.bucket_count));
  EXPECT(options.bucket_count == 7 && memcmp(rungs, expected, sizeof expected) == 0);
  OK(jitney_executor_create(runtime, &options, &executor));
  OK(jitney_executor_inputs(executor, &json));
  EXPECT(has(json, "\"qo_indptr\""));
  OK(jitney_executor_vote(executor, &step, &votes[1]));
  OK(jitney_executor_choose(executor, &step, &choice));
  EXPECT(votes[1].tokens == 3 && choice.bucket == 16 && choice.index == 4);
  votes[0].can_replay = 0;
  OK(jitney_executor_choose(executor, &step, &choice));
  EXPECT(choice.fallback == JITNEY_FALLBACK_NOT_REPLAYABLE);
  jitney_executor_destroy(executor);
}

static void leave_a_step_to_the_caller(void) {
  const jitney_executor_options options = {
      .struct_size = 184, .max_batch = 4, .flags = JITNEY_EXECUTOR_CALLER_FALLBACK};
  const jitney_step_args step = {.struct_size = 88, .tokens = 5};
  jitney_executor* executor = NULL;
  const jitney_frame* frame = NULL;
  char* json = NULL;
  OK(jitney_executor_create(runtime, &options, &executor));
  OK(jitney_executor_step(executor, &step, NULL, &frame));
  OK(jitney_executor_statistics(executor, &json));
  EXPECT(frame == NULL && has(json, "\"over_capacity\": 1"));
  jitney_executor_destroy(executor);
}

static void share_a_buffer(void) {
  int32_t memory[2][4];
  int released = 0;
  jitney_tensor tensor = view(memory[0], kHost, kInt32, SHAPE(4));
  const jitney_buffer_args args = {40, "ids", &tensor, &released, count_release};
  jitney_buffer* buffers[2];
  void* owner = NULL;
  EXPECT(jitney_buffer_set_sharing(1) == 1);
  OK(jitney_buffer_acquire(&args, &buffers[0]));
  tensor.data = memory[1];
  OK(jitney_buffer_acquire(&args, &buffers[1]));
  EXPECT(jitney_buffer_view(buffers[1], &owner)->data == memory[0] && owner == &released);
  jitney_buffer_release(buffers[0]);
  jitney_buffer_release(buffers[1]);
  EXPECT(released == 2);
}

/* Needs a GPU. The registry and the executor stand in for CUDA's allocations and copies. */

static void exchange(const jitney_tensor* tensor, void* from, void* to) {
  int64_t bytes = tensor->dtype.bits / 8;
  for (int32_t axis = 0; axis < tensor->ndim; ++axis) bytes *= tensor->shape[axis];
  const jitney_tensor on_gpu = view(tensor->data, kGpu, kUInt8, 1, &bytes);
  const jitney_tensor on_host = view(from != NULL ? from : to, kHost, kUInt8, 1, &bytes);
  const jitney_tensor* const buffers[] = {&on_gpu};
  const jitney_tensor* const inputs[] = {from != NULL ? &on_host : NULL};
  const jitney_tensor_spec input = {.struct_size = 56,
                                    .name = "in",
                                    .dtype = kUInt8,
                                    .flags = JITNEY_INPUT_OPTIONAL,
                                    .pad = JITNEY_PAD_KEEP};
  const jitney_tensor_spec output = {.struct_size = 56, .name = "out", .dtype = kUInt8};
  const jitney_executor_options options = {.struct_size = 184,
                                           .inputs = &input,
                                           .input_count = 1,
                                           .outputs = &output,
                                           .output_count = 1,
                                           .max_batch = 1,
                                           .step = do_nothing,
                                           .device = kGpu};
  const jitney_adopt_args adoption = {
      .struct_size = 56, .bucket = 1, .inputs = buffers, .outputs = buffers, .replay_in_step = 1};
  const jitney_step_args step = {
      .struct_size = 88, .inputs = inputs, .input_count = 1, .tokens = 1};
  jitney_executor* executor = NULL;
  OK(jitney_executor_create(runtime, &options, &executor));
  OK(jitney_executor_adopt(executor, &adoption));
  OK(jitney_executor_stage(executor, &step, NULL, NULL));
  OK(jitney_executor_launch(executor, NULL));
  OK(jitney_executor_fence(executor, NULL));
  if (to != NULL) OK(jitney_executor_copy_result(executor, 0, &on_host, NULL));
  jitney_executor_destroy(executor);
}

/* Zeros, or a copy of `values`. */
static const jitney_tensor* on_gpu(void* values, jitney_dtype dtype, size_t ndim,
                                   const int64_t* shape) {
  const jitney_tensor wanted = view(NULL, kGpu, dtype, ndim, shape);
  const jitney_buffer_args args = {.struct_size = 40, .name = "private", .tensor = &wanted};
  jitney_buffer_set_sharing(0);
  const jitney_status status = jitney_buffer_acquire(&args, &leases[lease_count]);
  if (status == JITNEY_ERROR_UNAVAILABLE) exit(77);
  OK(status);
  const jitney_tensor* tensor = jitney_buffer_view(leases[lease_count++], NULL);
  if (values != NULL) exchange(tensor, values, NULL);
  return tensor;
}

static uint8_t byte_at(const jitney_tensor* tensor, size_t offset) {
  static uint8_t bytes[1 << 16];
  exchange(tensor, NULL, bytes);
  return bytes[offset];
}

static const jitney_tensor* one_index(int64_t value) {
  return on_gpu(&value, kInt64, SHAPE(1));
}

static const jitney_tensor* index_cache;

static int32_t store_keys(void* user_data, const jitney_frame* frame) {
  const jitney_store_index_k_args args = {.struct_size = 48,
                                          .key = frame->inputs[0],
                                          .index_k_with_scale = index_cache,
                                          .out_cache_loc = frame->inputs[1]};
  (void)user_data;
  return jitney_store_index_k(runtime, &args, frame->stream);
}

static void store_keys_in_a_graph(void) {
  const int64_t shape[] = {0, 128};
  const jitney_tensor_spec today[] = {
      {56, "key", shape, 2, kFloat32, JITNEY_VARIES_WITH_TOKENS, 0, 0, JITNEY_PAD_VALUE, 0},
      {56, "slot", shape, 1, kInt64, JITNEY_VARIES_WITH_TOKENS, 0, 0, JITNEY_PAD_VALUE, -1}};
  int64_t specs[2][7]; /* as an earlier release's header lays them out */
  for (int i = 0; i < 2; ++i) memcpy(specs[i], &today[i], sizeof specs[i]);
  int captures = 0;
  const jitney_executor_options options = {.struct_size = 184,
                                           .inputs = (const jitney_tensor_spec*)specs,
                                           .input_count = 2,
                                           .max_batch = 4,
                                           .step = store_keys,
                                           .hook = count_event,
                                           .user_data = &captures};
  float keys[3][128] = {{448, -1}, {0}, {896, 2}};
  const jitney_tensor key = view(keys, kHost, kFloat32, SHAPE(3, 128));
  const jitney_tensor slot = view((int64_t[]){2, 0, 1}, kHost, kInt64, SHAPE(3));
  const jitney_tensor* const inputs[] = {&key, &slot};
  const jitney_step_args step = {
      .struct_size = 88, .inputs = inputs, .input_count = 2, .tokens = 3};
  jitney_executor* executor = NULL;
  const jitney_frame* frame = NULL;
  char* json = NULL;

  index_cache = on_gpu(NULL, kUInt8, SHAPE(1, 132 * 64));
  OK(jitney_executor_create(runtime, &options, &executor));
  OK(jitney_executor_capture(executor, NULL, 0, NULL));
  OK(jitney_executor_step(executor, &step, NULL, &frame));
  EXPECT(captures == 3 && frame->struct_size >= 104 && frame->tokens == 4);
  EXPECT(frame->phase == JITNEY_PHASE_REPLAY && frame->fallback == JITNEY_FALLBACK_NONE);
  OK(jitney_executor_statistics(executor, &json));
  EXPECT(has(json, "\"padded_rows\""));
  jitney_executor_destroy(executor);
}

static void gather_the_keys(void) {
  const jitney_gather_index_k_args args = {
      .struct_size = 56,
      .index_k_with_scale = index_cache,
      .block_table = on_gpu(NULL, kInt32, SHAPE(1, 1)),
      .cu_seq_lens = on_gpu((int32_t[]){0, 3}, kInt32, SHAPE(2)),
      .key_out = on_gpu(NULL, kUInt8, SHAPE(3, 128)),
      .scale_out = on_gpu(NULL, kFloat32, SHAPE(3))};
  uint8_t keys[3][128];
  float scales[3];
  OK(jitney_gather_index_k(runtime, &args, NULL));
  exchange(args.key_out, NULL, keys);
  exchange(args.scale_out, NULL, scales);
  EXPECT(keys[2][0] == 0x7E && keys[2][1] == 0xB8 && scales[2] == 1);
  EXPECT(keys[1][0] == 0x7E && keys[1][1] == 0x38 && scales[1] == 2);
}

static void expect_the_row_in(const jitney_tensor* pool, int row) {
  const size_t start = (size_t)row * 656;
  EXPECT(byte_at(pool, start) == 0x7E);
  EXPECT(byte_at(pool, start + 528) == 0x34 && byte_at(pool, start + 529) == 0x12);
}

/* A KV row is stored in row 0, sent to row 5 of the "host", loaded into row 7, and copied again. */
static void swap_a_row(void) {
  uint16_t latent[512] = {0x43A8};
  uint16_t rope[64] = {0x1234};
  int32_t tokens[8] = {3, -1, -1, -1, -1, -1, -1, -1};
  int32_t device_rows[17] = {7};
  int64_t host_rows[20] = {0, 0, 0, 5};
  int64_t counters[4];
  const jitney_tensor* zero = on_gpu(NULL, kInt64, SHAPE(1));
  const jitney_store_mla_fp8_args store = {.struct_size = 48,
                                           .k_nope = on_gpu(latent, kBFloat16, SHAPE(1, 512)),
                                           .k_rope = on_gpu(rope, kBFloat16, SHAPE(1, 64)),
                                           .kv_cache = on_gpu(NULL, kUInt8, SHAPE(17, 656)),
                                           .out_cache_loc = zero};
  const jitney_hisparse_load_args load = {
      .struct_size = 176,
      .top_k_tokens = on_gpu(tokens, kInt32, SHAPE(1, 8)),
      .top_k_device_locs = on_gpu(NULL, kInt32, SHAPE(1, 8)),
      .req_pool_indices = zero,
      .seq_lens = on_gpu((int32_t[]){20}, kInt32, SHAPE(1)),
      .device_buffer_tokens = on_gpu(NULL, kInt32, SHAPE(1, 16)),
      .device_buffer_locs = on_gpu(device_rows, kInt32, SHAPE(1, 17)),
      .lru_slots = on_gpu(NULL, kInt16, SHAPE(1, 16)),
      .host_cache_locs = on_gpu(host_rows, kInt64, SHAPE(1, 20)),
      .host_cache = on_gpu(NULL, kUInt8, SHAPE(17, 656)),
      .device_buffer = store.kv_cache,
      .miss_src = on_gpu(NULL, kInt64, SHAPE(1, 8)),
      .miss_dst = on_gpu(NULL, kInt32, SHAPE(1, 8)),
      .miss_count = on_gpu(NULL, kInt32, SHAPE(1)),
      .counters = on_gpu(NULL, kInt64, SHAPE(4)),
      .item_size_bytes = 656};
  const jitney_hisparse_transfer_args transfer = {
      .struct_size = 72,
      .src_ptrs = on_gpu((void*[]){store.kv_cache->data}, kInt64, SHAPE(1)),
      .dst_ptrs = on_gpu((void*[]){load.host_cache->data}, kInt64, SHAPE(1)),
      .src_indices = zero,
      .dst_indices = on_gpu(&host_rows[3], kInt64, SHAPE(1)),
      .item_size_bytes = 656};
  const jitney_hisparse_reset_args admit = {.struct_size = 48,
                                            .req_pool_indices = zero,
                                            .seq_lens = load.seq_lens,
                                            .device_buffer_tokens = load.device_buffer_tokens,
                                            .lru_slots = load.lru_slots};
  const jitney_hisparse_copy_args copy = {.struct_size = 88,
                                          .miss_src = load.miss_src,
                                          .miss_dst = load.miss_dst,
                                          .miss_count = load.miss_count,
                                          .host_cache = load.host_cache,
                                          .device_buffer = on_gpu(NULL, kUInt8, SHAPE(17, 656)),
                                          .item_size_bytes = 656};

  OK(jitney_store_mla_fp8(runtime, &store, NULL));
  OK(jitney_hisparse_transfer(runtime, &transfer, NULL));
  OK(jitney_hisparse_reset(runtime, &admit, NULL));
  OK(jitney_hisparse_load(runtime, &load, NULL));
  OK(jitney_hisparse_copy(runtime, &copy, NULL));

  expect_the_row_in(load.host_cache, 5);
  expect_the_row_in(load.device_buffer, 7);
  expect_the_row_in(copy.device_buffer, 7);
  exchange(load.top_k_device_locs, NULL, tokens);
  exchange(load.counters, NULL, counters);
  EXPECT(tokens[0] == 7 && tokens[1] == -1);
  EXPECT(counters[JITNEY_COUNTER_MISSES] == 1 && counters[JITNEY_COUNTER_INVALID] == 7);
}

static void store_rows(void) {
  uint16_t values[512] = {0x3F80}; /* 1, and then zeros */
  uint16_t ones[512];
  float float_ones[128];
  for (int i = 0; i < 512; ++i) ones[i] = 0x3F80;
  for (int i = 0; i < 128; ++i) float_ones[i] = 1;
  float cosines_then_sines[64] = {1};
  const jitney_store_mla_bf16_args plain = {.struct_size = 72,
                                            .k_nope = on_gpu(values, kBFloat16, SHAPE(1, 512)),
                                            .k_rope = on_gpu(ones, kBFloat16, SHAPE(1, 64)),
                                            .kv_cache = on_gpu(NULL, kUInt8, SHAPE(3, 1152)),
                                            .out_cache_loc = one_index(5),
                                            .num_shards = 2,
                                            .shard = 1};
  const jitney_norm_rope_store_index_k_args key = {
      .struct_size = 88,
      .key = on_gpu(values, kBFloat16, SHAPE(1, 128)),
      .index_k_with_scale = on_gpu(NULL, kUInt8, SHAPE(1, 132 * 64)),
      .out_cache_loc = one_index(2),
      .weight = on_gpu(float_ones, kFloat32, SHAPE(128)),
      .bias = on_gpu(NULL, kFloat32, SHAPE(128)),
      .eps = 1e-6,
      .cos_sin_cache = on_gpu(cosines_then_sines, kFloat32, SHAPE(1, 64)),
      .positions = one_index(0),
      .rope_pairs = JITNEY_ROPE_PAIRS_ADJACENT};
  const jitney_norm_rope_store_mla_args latent = {
      .struct_size = 72,
      .kv = plain.k_nope,
      .kv_cache = on_gpu(NULL, kUInt8, SHAPE(1, 37440)),
      .out_cache_loc = one_index(1),
      .weight = on_gpu(ones, kBFloat16, SHAPE(512)),
      .eps = 1e-6,
      .freqs_cis = on_gpu(NULL, kFloat32, SHAPE(1, 32, 2)),
      .positions = key.positions};

  OK(jitney_store_mla_bf16(runtime, &plain, NULL));
  EXPECT(byte_at(plain.kv_cache, 2 * 1152 + 1) == 0x3F);
  OK(jitney_norm_rope_store_index_k(runtime, &key, NULL));
  EXPECT(byte_at(key.index_k_with_scale, 2 * 128) == 0x7E); /* 448 */
  OK(jitney_norm_rope_store_mla(runtime, &latent, NULL));
  EXPECT(byte_at(latent.kv_cache, 576) == 0x7B); /* 352, as the root of 512 is about 352 / 16 */
}

/* Row i holds the byte i. */
static const jitney_tensor* numbered_rows(void) {
  uint8_t rows[16][7];
  for (int row = 0; row < 16; ++row) memset(rows[row], row, 7);
  return on_gpu(rows, kUInt8, SHAPE(16, 7));
}

static void load_by_block_tables(void) {
  const jitney_hisparse_load_paged_args args = {
      .struct_size = 200,
      .top_k_tokens = on_gpu((int32_t[]){5, 1, 2, -1}, kInt32, SHAPE(1, 4)),
      .top_k_device_locs = on_gpu(NULL, kInt32, SHAPE(1, 4)),
      .request_ids = on_gpu(NULL, kInt32, SHAPE(1)),
      .req_pool_indices = one_index(0),
      .device_buffer_tags = on_gpu((int32_t[]){-1, -1, 9, -1}, kInt32, SHAPE(1, 4)),
      .lru_slots = on_gpu((int16_t[]){0, 1, 2, 3}, kInt16, SHAPE(1, 4)),
      .host_block_table = on_gpu((int32_t[]){4, 7, 0}, kInt32, SHAPE(1, 3)),
      .slot_block_table = on_gpu((int32_t[]){3, 1}, kInt32, SHAPE(1, 2)),
      .host_cache = numbered_rows(),
      .device_buffer = on_gpu(NULL, kUInt8, SHAPE(16, 7)),
      .resident_block_table = on_gpu((int32_t[]){0, 0, 6}, kInt32, SHAPE(1, 3)),
      .item_size_bytes = 7,
      .queries = 2,
      .page_size = 2};
  const int32_t expected[] = {13, 2, 6, -1};
  int32_t rows[4];
  OK(jitney_hisparse_load_paged(runtime, &args, NULL));
  exchange(args.top_k_device_locs, NULL, rows);
  EXPECT(memcmp(rows, expected, sizeof rows) == 0 && byte_at(args.device_buffer, 6 * 7) == 14);
}

/* Of two slots, which hold host rows 3 and 9, the second lies in a stale block. */
static void invalidate_a_block(void) {
  int32_t held[] = {3, 9};
  const jitney_tensor* tags = on_gpu(held, kInt32, SHAPE(1, 2));
  const jitney_hisparse_invalidate_args args = {
      .struct_size = 56,
      .tag_ptrs = one_index((int64_t)(uintptr_t)tags->data),
      .req_pool_indices = one_index(0),
      .stale_blocks = on_gpu((uint8_t[]){0, 0, 1}, kUInt8, SHAPE(3)),
      .state_rows = 1,
      .hot_buffer_size = 2,
      .page_size = 4};
  OK(jitney_hisparse_invalidate(runtime, &args, NULL));
  exchange(tags, NULL, held);
  EXPECT(held[0] == 3 && held[1] == -1);
}

static void load_for_drafts(void) {
  int64_t host_rows[32] = {0, 0, 0, 5};
  const jitney_hisparse_load_drafts_args args = {
      .struct_size = 152,
      .top_k_tokens = on_gpu((int32_t[]){3, -1, 3, -1, 3, -1}, kInt32, SHAPE(1, 3, 2)),
      .top_k_device_locs = on_gpu(NULL, kInt32, SHAPE(1, 3, 2)),
      .req_pool_indices = one_index(0),
      .seq_lens = on_gpu((int32_t[]){20, 21, 22}, kInt32, SHAPE(3)),
      .device_buffer_tokens = on_gpu((int32_t[]){-1, -1, -1, -1, 19, 20, 21}, kInt32, SHAPE(1, 7)),
      .device_buffer_locs = on_gpu((int32_t[]){1, 2, 3, 4, 5, 6, 7}, kInt32, SHAPE(1, 7)),
      .slot_ages = on_gpu(NULL, kInt32, SHAPE(1, 4)),
      .scratch_locs = on_gpu((int32_t[]){8, 9}, kInt32, SHAPE(1, 2)),
      .host_cache_locs = on_gpu(host_rows, kInt64, SHAPE(1, 32)),
      .host_cache = numbered_rows(),
      .device_buffer = on_gpu(NULL, kUInt8, SHAPE(16, 7)),
      .miss_src = on_gpu(NULL, kInt64, SHAPE(1, 6)),
      .miss_dst = on_gpu(NULL, kInt32, SHAPE(1, 6)),
      .miss_count = on_gpu(NULL, kInt32, SHAPE(1)),
      .item_size_bytes = 7};
  int32_t rows[6];
  OK(jitney_hisparse_load_drafts(runtime, &args, NULL));
  exchange(args.top_k_device_locs, NULL, rows);
  EXPECT(byte_at(args.miss_count, 0) == 1 && rows[0] == rows[4] && rows[0] > 0);
  EXPECT(byte_at(args.device_buffer, (size_t)rows[0] * 7) == 5);
}

/* The newest of 20 tokens is in the slot after the 4 others, which is device row 1. */
static void back_up_a_token(void) {
  uint8_t rows[2][656] = {{0}, {42}};
  int64_t host_rows[20] = {[19] = 2};
  const jitney_tensor* device = on_gpu(rows, kUInt8, SHAPE(2, 656));
  const jitney_tensor* host = on_gpu(NULL, kUInt8, SHAPE(3, 656));
  const jitney_hisparse_backup_args args = {
      .struct_size = 152,
      .req_pool_indices = one_index(0),
      .seq_lens = one_index(20),
      .device_buffer_locs = on_gpu((int32_t[]){0, 0, 0, 0, 1}, kInt32, SHAPE(1, 5)),
      .host_cache_locs = on_gpu(host_rows, kInt64, SHAPE(1, 20)),
      .device_ptrs = one_index((int64_t)(uintptr_t)device->data),
      .host_ptrs = one_index((int64_t)(uintptr_t)host->data),
      .item_size_bytes = 656,
      .hot_buffer_size = 4};
  OK(jitney_hisparse_backup(runtime, &args, NULL));
  EXPECT(byte_at(host, 2 * 656) == 42);
}

static void launch_a_kernel(void) {
  int32_t value = 5;
  const jitney_tensor* x = on_gpu(&value, kInt32, SHAPE(1));
  const jitney_kernel_options options = {.struct_size = 128, .code = kCode, .entry = "add<int, 2>"};
  const jitney_launch_options launch = {.struct_size = 56, .grid = {1, 0, 0}, .block = {1, 0, 0}};
  const void* const arguments[] = {&x->data, &value};
  const size_t sizes[] = {sizeof x->data, sizeof value};
  jitney_kernel* kernel = NULL;
  OK(jitney_kernel_create(runtime, &options, &kernel));
  OK(jitney_kernel_launch(kernel, &launch, arguments, sizes, 2, NULL));
  jitney_kernel_destroy(kernel);
  exchange(x, NULL, &value);
  EXPECT(value == 15);
}

static void launch_with_types(void) {
  float value = 1;
  const jitney_tensor* x = on_gpu(&value, kFloat32, SHAPE(1));
  jitney_family* family = make_family(NULL);
  const jitney_value values[] = {{0, "float"}, {3, NULL}};
  const jitney_launch_options launch = {.struct_size = 56, .grid = {1}, .block = {1}};
  const int32_t four = 4;
  const void* const arguments[] = {&x->data, &four};
  const jitney_type types[] = {{8, JITNEY_TYPE_POINTER, kFloat32}, {4, JITNEY_TYPE_NUMBER, kInt32}};
  const jitney_type* parameters = NULL;
  jitney_kernel* kernel = NULL;
  struct CUkern_st* handle = NULL;
  jitney_device device = kHost;
  void* address = NULL;
  size_t size = 0;
  int32_t step = 100;
  int32_t per_sm = 0;
  int32_t blocks = 0;

  OK(jitney_family_find(family, values, 2, &kernel));
  OK(jitney_kernel_parameters(kernel, &parameters, &size));
  EXPECT(size == 2 && parameters[1].dtype.code == JITNEY_DTYPE_FLOAT);
  OK(jitney_kernel_write(kernel, "step", &step, sizeof step, NULL));
  OK(jitney_kernel_launch_typed(kernel, &launch, arguments, types, 2, NULL));
  exchange(x, NULL, &value);
  EXPECT(value == 113);

  step = 0;
  OK(jitney_kernel_read(kernel, "step", &step, sizeof step, NULL));
  OK(jitney_kernel_variable(kernel, "step", &address, &size));
  EXPECT(step == 100 && address != NULL && size == sizeof step);
  OK(jitney_kernel_occupancy(kernel, &launch, &per_sm, &blocks));
  OK(jitney_kernel_handle(kernel, &handle, &device));
  EXPECT(per_sm > 0 && blocks >= per_sm && handle != NULL && device.type == JITNEY_DEVICE_CUDA);
  jitney_family_destroy(family);
}

static int32_t select_the_same(void* tokens, jitney_kv_part part, const jitney_tensor** selected) {
  *selected = tokens;
  return part.count != 1;
}

static int32_t attend_to_nothing(void* tokens, jitney_kv_part part) {
  return tokens == NULL || part.first != 0;
}

static void take_a_step(jitney_kv_cache* cache, int64_t request, const jitney_kv_tokens* token) {
  const jitney_kv_step_args step = {40, one_index(request), one_index(3), NULL, 0};
  const jitney_tensor* tokens = on_gpu((int32_t[8]){2, 1}, kInt32, SHAPE(1, 8));
  const jitney_kv_load_args load = {32, 0, tokens, on_gpu(NULL, kInt32, SHAPE(1, 8))};
  const jitney_kv_attend_args attend = {
      56, 0, load.rows, select_the_same, attend_to_nothing, (void*)tokens, 0};
  const jitney_tensor* location = one_index(-1);
  OK(jitney_kv_step_begin(cache, &step, NULL));
  OK(jitney_kv_step_abandon(cache, NULL));
  OK(jitney_kv_step_begin(cache, &step, NULL));
  OK(jitney_kv_step_locations(cache, location, NULL, NULL));
  OK(jitney_kv_step_store(cache, NULL, token, NULL));
  OK(jitney_kv_step_load(cache, NULL, &load, NULL));
  OK(jitney_kv_step_start_load(cache, &(jitney_kv_part){0, 1}, &load, NULL));
  OK(jitney_kv_step_wait(cache, NULL, 0, NULL));
  OK(jitney_kv_step_attend(cache, &attend, NULL));
  OK(jitney_kv_step_end(cache, NULL));
  EXPECT(byte_at(location, 0) == 2 && byte_at(load.rows, 0) == 2 && byte_at(load.rows, 4) == 1);
}

static void live_a_life(void) {
  const jitney_kv_cache_options options = {
      .struct_size = 160,
      .config_json =
          "{\"index_topk\": 8, \"kv_lora_rank\": 512, \"qk_rope_head_dim\": 64, "
          "\"num_hidden_layers\": 1}",
      .max_requests = 2,
      .max_length = 64};
  const jitney_kv_tokens token = {.struct_size = 48,
                                  .k_nope = on_gpu(NULL, kBFloat16, SHAPE(1, 512)),
                                  .k_rope = on_gpu((uint16_t[64]){7}, kBFloat16, SHAPE(1, 64))};
  jitney_kv_read_args read = {56, 0, on_gpu(NULL, kUInt8, SHAPE(1, 656)), 0, 2, NULL, NULL};
  jitney_kv_cache* cache = NULL;
  int64_t request = -1;
  int64_t host_bytes = 0;
  int64_t gpu_bytes = 0;
  OK(jitney_kv_cache_sizes(&options, &host_bytes, &gpu_bytes));
  OK(jitney_kv_cache_create(runtime, &options, NULL, &cache));
  EXPECT(host_bytes > 0 && gpu_bytes > 0 && jitney_kv_cache_describe(cache)->row_bytes == 656);

  OK(jitney_kv_cache_admit(cache, 1, 1, NULL, &request));
  OK(jitney_kv_cache_store_prompt(cache, request, 0, &token, NULL));
  OK(jitney_kv_cache_extend(cache, request, 1, 2, NULL));
  OK(jitney_kv_cache_store_prompt(cache, request, 1, &token, NULL));
  OK(jitney_kv_cache_reserve(cache, request, 10, NULL));
  take_a_step(cache, request, &token);
  OK(jitney_kv_cache_fork(cache, request, 3, 0, NULL, &read.request));
  OK(jitney_kv_cache_truncate(cache, request, 0, NULL));
  OK(jitney_kv_cache_release(cache, request, NULL));
  OK(jitney_kv_cache_park(cache, read.request, 3, NULL));
  OK(jitney_kv_cache_resume(cache, read.request, NULL));
  OK(jitney_kv_cache_read(cache, &read, NULL));
  EXPECT(byte_at(read.out, 528) == 7 && jitney_kv_cache_status(cache)->free_requests == 1);
  jitney_kv_cache_destroy(cache);
}

static void refuse_a_box(void) {
  const jitney_tensor_map_args args = {.struct_size = 40,
                                       .tensor = on_gpu(NULL, kFloat32, SHAPE(8, 64)),
                                       .box = (int64_t[]){8, 3},
                                       .box_count = 2};
  jitney_tensor_map map;
  EXPECT(jitney_tensor_map_encode(&args, &map) == JITNEY_ERROR_INVALID_ARGUMENT);
  EXPECT(strstr(jitney_last_error(), "box") != NULL);
}

int main(int argc, char** argv) {
  const jitney_runtime_options options = {
      .struct_size = 88, .log = count_message, .log_user_data = &messages};
  const char* part = argc > 1 ? argv[1] : "";
  OK(jitney_runtime_create(&options, &runtime));
  if (strcmp(part, "ops") == 0) {
    store_keys_in_a_graph();
    gather_the_keys();
    swap_a_row();
    store_rows();
    load_by_block_tables();
    invalidate_a_block();
    load_for_drafts();
    back_up_a_token();
    live_a_life();
  } else if (strcmp(part, "kernel") == 0) {
    launch_a_kernel();
    launch_with_types();
    tune_a_family(NULL, on_gpu(&(float){0}, kFloat32, SHAPE(1)));
    refuse_a_box();
  } else {
    EXPECT(strcmp(part, "host") == 0 && argc == 3);
    use_the_runtime(argv[2]);
    compile_a_kernel();
    find_a_kernel();
    tune_a_family("sm_90", NULL);
    take_a_cubin(argv[2]);
    choose_a_bucket();
    leave_a_step_to_the_caller();
    share_a_buffer();
  }
  while (lease_count > 0) jitney_buffer_release(leases[--lease_count]);
  jitney_runtime_destroy(runtime);
  printf("%s: passed\n", part);
  return EXIT_SUCCESS;
}
