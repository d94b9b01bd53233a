/* Plain C: fills the cache for a built-in op, and runs the op if there is a GPU. */
#include <cuda_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>

#include <jitney/jitney.h>

enum { kHeadSize = 128, kPageSize = 64, kPageBytes = 132 * kPageSize };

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

/* A dense tensor on GPU 0, with a copy of the given bytes. */
static jitney_tensor upload(const void* bytes, size_t size, jitney_dtype dtype, int32_t ndim,
                            const int64_t* shape) {
  jitney_tensor tensor = {
      .device = {JITNEY_DEVICE_CUDA, 0}, .ndim = ndim, .dtype = dtype, .shape = shape};
  check_cuda(cudaMalloc(&tensor.data, size));
  check_cuda(cudaMemcpy(tensor.data, bytes, size, cudaMemcpyHostToDevice));
  return tensor;
}

static void store_one_key(jitney_runtime* runtime) {
  static const float values[kHeadSize] = {448.0F, -1.0F};
  static const int64_t location = 2;
  static unsigned char page[kPageBytes];
  const int64_t key_shape[] = {1, kHeadSize};
  const int64_t cache_shape[] = {1, kPageBytes};
  const jitney_tensor key =
      upload(values, sizeof values, (jitney_dtype){JITNEY_DTYPE_FLOAT, 32, 1}, 2, key_shape);
  const jitney_tensor cache =
      upload(page, sizeof page, (jitney_dtype){JITNEY_DTYPE_UINT, 8, 1}, 2, cache_shape);
  const jitney_tensor locations =
      upload(&location, sizeof location, (jitney_dtype){JITNEY_DTYPE_INT, 64, 1}, 1, key_shape);

  const jitney_store_index_k_args args = {.struct_size = sizeof args,
                                          .key = &key,
                                          .index_k_with_scale = &cache,
                                          .out_cache_loc = &locations};
  check(jitney_store_index_k(runtime, &args, NULL));

  check_cuda(cudaMemcpy(page, cache.data, sizeof page, cudaMemcpyDeviceToHost));
  const unsigned char* stored = &page[location * kHeadSize];
  printf("448 and -1 are stored as 0x%02X and 0x%02X\n", stored[0], stored[1]);
  check_cuda(cudaFree(key.data));
  check_cuda(cudaFree(cache.data));
  check_cuda(cudaFree(locations.data));
}

int main(void) {
  jitney_runtime* runtime = NULL;
  check(jitney_runtime_create(NULL, &runtime));

  const char* request =
      "{\"arch\": \"sm_90\", \"kernels\": [{\"op\": \"store_index_k\", \"params\": "
      "{\"dtype\": \"fp32\", \"index_dtype\": \"int64\", \"page_size\": 64}}]}";
  char* report = NULL;
  check(jitney_prewarm(runtime, request, NULL, NULL, &report));
  printf("%s\n", report);
  jitney_string_free(report);

  int gpus = 0;
  if (cudaGetDeviceCount(&gpus) == cudaSuccess && gpus > 0) {
    store_one_key(runtime);
  } else {
    printf("no GPU, so nothing was launched\n");
  }
  jitney_runtime_destroy(runtime);
  return EXIT_SUCCESS;
}
