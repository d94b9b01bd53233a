template <int N>
__global__ void fill(float* x) { *x = N; }
extern "C" __global__ void set(float* x, float value) { *x = value; }
