/* Plain C: a request's whole life in a KV cache, if there is a GPU. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#include <jitney/jitney.h>

enum { kTopK = 128, kPrompt = 1000, kTurn = 50 };

static const jitney_kv_cache_options kOptions = {
    .struct_size = sizeof kOptions,
    .config_json =
        "{\"index_topk\": 128, \"kv_lora_rank\": 512, \"qk_rope_head_dim\": 64,"
        " \"indexer_types\": [\"full\", \"shared\"]}",
    .max_requests = 2,
    .max_length = 2000};
static const jitney_dtype kInt32 = {JITNEY_DTYPE_INT, 32, 1};
static const jitney_dtype kBFloat16 = {JITNEY_DTYPE_BFLOAT, 16, 1};

static void check(jitney_status status) {
  if (status == JITNEY_OK) return;
  fprintf(stderr, "%s\n", jitney_last_error());
  exit(EXIT_FAILURE);
}

static void check_cuda(cudaError_t error) {
  if (error == cudaSuccess) return;
  fprintf(stderr, "%s\n", cudaGetErrorString(error));
  exit(EXIT_FAILURE);
}

/* Stands in for what a model computes: a matrix on the GPU, each of whose bytes is `byte`. With no
 * columns it is a vector. It lasts until the program ends. */
static const jitney_tensor* filled(jitney_dtype dtype, int64_t rows, int64_t columns, int byte) {
  static jitney_tensor tensors[64];
  static int64_t shapes[64][2];
  static int count;
  const size_t size = (size_t)(rows * (columns ? columns : 1) * dtype.bits / 8);
  shapes[count][0] = rows;
  shapes[count][1] = columns;
  tensors[count] = (jitney_tensor){.device = {JITNEY_DEVICE_CUDA, 0},
                                   .ndim = columns ? 2 : 1,
                                   .dtype = dtype,
                                   .shape = shapes[count]};
  check_cuda(cudaMalloc(&tensors[count].data, size));
  check_cuda(cudaMemset(tensors[count].data, byte, size));
  return &tensors[count++];
}

static const jitney_tensor* batch_of_one(int64_t number) {
  const jitney_tensor* tensor = filled(kInt32, 1, 0, 0);
  check_cuda(cudaMemcpy(tensor->data, &(int32_t){(int32_t)number}, 4, cudaMemcpyHostToDevice));
  return tensor;
}

static jitney_kv_tokens project(const jitney_kv_layer* layer, int64_t count, int byte) {
  return (jitney_kv_tokens){.struct_size = sizeof(jitney_kv_tokens),
                            .layer = layer->number,
                            .k_nope = filled(kBFloat16, count, 512, byte),
                            .k_rope = filled(kBFloat16, count, 64, byte)};
}

static void prefill(jitney_kv_cache* cache, int64_t request, int64_t start, int64_t count) {
  const jitney_kv_cache_info* info = jitney_kv_cache_describe(cache);
  for (int64_t i = 0; i < info->layer_count; ++i) {
    const jitney_kv_tokens tokens = project(info->layers[i], count, 0x3F);
    check(jitney_kv_cache_store_prompt(cache, request, start, &tokens, NULL));
  }
}

static void decode(jitney_kv_cache* cache, int64_t request, int64_t length) {
  const jitney_kv_cache_info* info = jitney_kv_cache_describe(cache);
  const jitney_kv_step_args step = {.struct_size = sizeof step,
                                    .requests = batch_of_one(request),
                                    .lengths = batch_of_one(length)};
  const jitney_tensor* selection = filled(kInt32, 1, kTopK, 0);
  const jitney_tensor* rows = filled(kInt32, 1, kTopK, 0);
  check(jitney_kv_step_begin(cache, &step, NULL));
  for (int64_t i = 0; i < info->layer_count; ++i) {
    const jitney_kv_layer* layer = info->layers[i];
    const jitney_kv_tokens token = project(layer, 1, 0x40);
    const jitney_kv_load_args load = {.struct_size = sizeof load,
                                      .layer = layer->number,
                                      .tokens = layer->selects ? selection : NULL,
                                      .rows = layer->selects ? rows : NULL};
    check(jitney_kv_step_store(cache, NULL, &token, NULL));
    check(jitney_kv_step_load(cache, NULL, &load, NULL));
    /* Your attention reads the latest `rows` of layer->pool. */
  }
  check(jitney_kv_step_end(cache, NULL));
}

static void live(jitney_kv_cache* cache) {
  int64_t request = 0;
  int64_t length = kPrompt;
  check(jitney_kv_cache_admit(cache, length, 0, NULL, &request));
  prefill(cache, request, 0, length);
  decode(cache, request, ++length);

  check(jitney_kv_cache_park(cache, request, length, NULL)); /* as under preemption */
  check(jitney_kv_cache_resume(cache, request, NULL));

  check(jitney_kv_cache_extend(cache, request, length, length + kTurn, NULL)); /* a second turn */
  prefill(cache, request, length, kTurn);
  length += kTurn;
  decode(cache, request, ++length);

  jitney_kv_read_args read = {
      .struct_size = sizeof read, .out = filled(kBFloat16, 1, 576, 0), .start = length - 1};
  check(jitney_kv_cache_fork(cache, request, length, 0, NULL, &read.request));
  check(jitney_kv_cache_truncate(cache, request, kPrompt, NULL)); /* to answer anew */
  check(jitney_kv_cache_release(cache, request, NULL));

  uint16_t first_value = 0;
  check(jitney_kv_cache_read(cache, &read, NULL));
  check_cuda(cudaMemcpy(&first_value, read.out->data, sizeof first_value, cudaMemcpyDeviceToHost));
  check(jitney_check_faults(NULL));
  printf("the fork's last token starts with 0x%04X\n", first_value);
}

int main(void) {
  int64_t host_bytes = 0;
  int64_t gpu_bytes = 0;
  check(jitney_kv_cache_sizes(&kOptions, &host_bytes, &gpu_bytes));
  printf("the cache pins %d KiB, and takes %d KiB on the GPU\n", (int)(host_bytes >> 10),
         (int)(gpu_bytes >> 10));
  if (cudaSetDevice(0) != cudaSuccess) return puts("no GPU, so nothing was launched") < 0;

  jitney_runtime* runtime = NULL;
  jitney_kv_cache* cache = NULL;
  check(jitney_runtime_create(NULL, &runtime));
  check(jitney_kv_cache_create(runtime, &kOptions, NULL, &cache));
  live(cache);
  jitney_kv_cache_destroy(cache);
  jitney_runtime_destroy(runtime);
  return EXIT_SUCCESS;
}
