// Several kernels with inlined calls, for generated dumps. No line has both a definition and a call.
__device__ __forceinline__ int load(const int* cells, long index) {
  return cells[index];
}

__device__ __forceinline__ int chase(const int* cells, long index) {
  const int next = load(cells, index);
  return next * load(cells, next + 1);
}

__device__ __noinline__ int far(const int* cells, long index) {
  return chase(cells, index) + 1;
}

__global__ void gather(int* cells, long index) {
  cells[0] = chase(cells, index);
  cells[1] = chase(cells, index + 77);
}

__global__ void calls_far(int* cells, long index) {
  cells[2] = far(cells, index);
  cells[3] = load(cells, cells[9]);
}

__global__ void scatter(float* values, const int* cells) {
  values[chase(cells, threadIdx.x)] = 1;
}
