#include <factor.h>

#include "beside.h"
#include "generated.h"

#if __has_include("absent.h")
#error
#endif

template <class T, int N>
__global__ void scale(T* x) {
  x[threadIdx.x * kStride + OFFSET] *= N * kFactor + kBias;
}
