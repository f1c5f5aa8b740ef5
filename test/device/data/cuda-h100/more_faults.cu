// GPU faults that faults.cu lacks: shared memory, a real device call, and many warps at once.
#include <cstdio>
#include <string>

__device__ __noinline__ int fetch(const int *cells, long index) { return cells[index]; }
__device__ __forceinline__ int fetch_twice(const int *cells, long index) { return 2 * fetch(cells, index); }

__global__ void shared_range(int *cells, int index) {
  __shared__ int tile[64];
  tile[threadIdx.x] = cells[threadIdx.x];
  __syncthreads();
  if (blockIdx.x == 1 && threadIdx.x == 7) cells[0] = tile[index];
}
__global__ void nested(int *cells, long index) {
  if (blockIdx.x == 2 && threadIdx.x == 33) cells[0] = fetch_twice(cells, index);
}
__global__ void many_warps(int *cells, long index) { cells[threadIdx.x] = cells[index + threadIdx.x]; }

int main(int, char **argv) {
  const std::string name = argv[1];
  int *cells = nullptr;
  if (cudaMalloc(&cells, 1 << 20) != cudaSuccess) return std::puts("no GPU"), 2;
  if (name == "shared_range") shared_range<<<4, 64>>>(cells, 1 << 20);
  if (name == "nested") nested<<<4, 64>>>(cells, 1L << 36);
  if (name == "many_warps") many_warps<<<16, 128>>>(cells, 1L << 36);
  if (name == "host_read") {
    std::printf("device pointer %p\n", static_cast<void *>(cells));
    std::fflush(stdout);
    if (std::system("grep -e '---p' -e nvidia /proc/$PPID/maps") != 0) return 2;
    return *static_cast<volatile int *>(cells);
  }
  std::printf("sync: %s\n", cudaGetErrorName(cudaDeviceSynchronize()));
  return 1;
}
