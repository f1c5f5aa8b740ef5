/* FAKES of NVIDIA's libraries, which behave as an H100's were seen to (see test/device/data). -DCUPTI, -DDRIVER or
 * -DNVML chooses which. They have no GPU, and know only what the tests ask of them. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#ifdef CUPTI
static void (*subscriber)(void*, int, uint32_t, const void*);
static char is_enabled[1024];

int cuptiSubscribe(void** handle, void (*callback)(void*, int, uint32_t, const void*), void* own) {
  if (subscriber != NULL) return 39;
  subscriber = callback;
  return 0;
}

int cuptiEnableCallback(uint32_t enable, void* handle, int domain, uint32_t id) {
  is_enabled[id] = (char)enable;
  return 0;
}

int cuptiGetCallbackName(int domain, uint32_t id, const char** name) {
  *name = id == 277 ? "cuMemcpyHtoDAsync_v2" : "cuOther";
  return 0;
}

void fake_call_back(uint32_t id, const void* data) {
  if (is_enabled[id]) subscriber(NULL, 1, id, data);
}
#endif

#ifdef DRIVER
static void (*call_back)(uint32_t, const void*);
static int is_failing;
static int error;

void fake_start(void) {
  const char* path = getenv("CUDA_INJECTION64_PATH");
  void* injected = path != NULL ? dlopen(path, RTLD_NOW) : NULL;
  if (injected != NULL) ((int (*)(void))dlsym(injected, "InitializeInjection"))();
  void* cupti = dlopen("libcupti.so", RTLD_NOW | RTLD_NOLOAD);
  if (cupti != NULL) call_back = (void (*)(uint32_t, const void*))dlsym(cupti, "fake_call_back");
}

/* FAKE_DUMP is the real dump to pass off as this process's. */
static void dump_if_asked(void) {
  if (getenv("CUDA_ENABLE_COREDUMP_ON_EXCEPTION") == NULL) return;
  const char* pattern = getenv("CUDA_COREDUMP_FILE");
  char command[4096];
  snprintf(command, sizeof command,
           "cp \"$FAKE_DUMP\" \"$(echo '%s' | sed \"s/%%p/%d/; s/%%h/$(hostname)/; s/%%t/$(date +%%s)/\")\"",
           pattern != NULL ? pattern : "core_%t_%h_%p.nvcudmp", getpid());
  if (system(command) == 0) abort();
}

/* `id` is CUPTI's number for the function. A kernel with "illegal" in its name fails, and the next call that `waits`
 * says so. A reset clears that, though none was tried on the H100. */
int fake_call(uint32_t id, const void* arguments, const char* kernel, int waits) {
  uint64_t kept = 0;
  struct {
    int is_exit;
    const char* function;
    const void* arguments;
    int* result;
    const char* kernel;
    uint64_t context;
    uint32_t context_id;
    uint64_t* kept;
  } data = {0, id == 277 ? "cuMemcpyHtoDAsync_v2" : "cuOther", arguments, &error, kernel, 1, 1, &kept};
  if (call_back != NULL) call_back(id, &data);
  if (id == 545 && getenv("FAKE_RESET_IS_USELESS") == NULL) is_failing = error = 0;
  is_failing |= kernel != NULL && strstr(kernel, "illegal") != NULL;
  waits |= getenv("CUDA_LAUNCH_BLOCKING") != NULL;
  if (waits && is_failing && error == 0) dump_if_asked();
  if (waits && is_failing) error = 700;
  data.is_exit = 1;
  int reset_result = 0;
  if (id == 545) data.result = &reset_result;
  if (call_back != NULL) call_back(id, &data);
  return *data.result;
}
#endif

#ifdef NVML
/* Files in the working folder say what is wrong. */
static int has_file(const char* name) { return access(name, F_OK) == 0; }

int nvmlInit_v2(void) {
  while (has_file("hangs")) pause();
  return has_file("no_driver") ? 9 : 0;
}
const char* nvmlErrorString(int result) { return result == 15 ? "GPU is lost" : "Unknown Error"; }
int nvmlSystemGetDriverVersion(char* text, unsigned size) { return snprintf(text, size, "580.1") < 0; }
int nvmlDeviceGetCount_v2(unsigned* count) { return (*count = 2) == 0; }
int nvmlDeviceGetHandleByIndex_v2(unsigned index, void** gpu) { return index == 0 ? 0 : has_file("lost") ? 15 : 4; }
int nvmlDeviceGetName(void* gpu, char* text, unsigned size) { return snprintf(text, size, "Fake GPU") < 0; }
int nvmlDeviceGetPciInfo_v3(void* gpu, uint32_t* words) { return (words[5] = 0x3b) == 0; }
int nvmlDeviceGetMemoryInfo(void* gpu, uint64_t* sizes) {
  sizes[0] = 80UL << 30;
  sizes[2] = (has_file("full") ? 79UL : 3UL) << 30;
  return 0;
}
int nvmlDeviceGetTotalEccErrors(void* gpu, int is_uncorrected, int counter, uint64_t* count) {
  *count = is_uncorrected ? has_file("ecc") : 5;
  return 0;
}
int nvmlDeviceGetComputeRunningProcesses_v3(void* gpu, unsigned* count, uint64_t* words) {
  *count = 1;
  words[0] = 4242;
  words[1] = 2UL << 30;
  return 0;
}
#endif
