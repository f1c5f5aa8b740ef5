// Asks the driver for dumps or for the tracker, through variables that it reads only if the program starts CUDA. None
// that the user has set is changed.
#include <sys/random.h>

#include <cstdlib>

#include "mca/probe/cuda/manifest.h"
#include "mca/probe/preparation.h"

namespace rankstack::mca::probe_cuda {
namespace {

void ask_for_dump() {
  // The folder may be everybody's, so nobody must be able to guess the name.
  std::array<uint8_t, 8> token{};
  if (getrandom(token.data(), token.size(), GRND_NONBLOCK) != std::ssize(token)) return;
  const char* folder = getenv("TMPDIR");
  const safe::Path file(folder != nullptr && folder[0] == '/' ? folder : "/tmp", '/', own_dump_prefix,
                        safe::HexBytes{token}, "-%p");
  setenv(dump_switch, "1", 0);
  setenv(dump_file_variable, file.c_str(), 0);
  // Not skip_abort, with which the driver hides the error from the program.
  setenv("CUDA_COREDUMP_GENERATION_FLAGS",
         "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,skip_local_memory,skip_constbank_memory",
         0);
}

void prepare(const Parameters& parameters, const char* library_folder) {
  std::string_view wish;
  Parameters::for_each_of(manifest, [&](const Parameter& parameter) { wish = parameters.text(parameter); });
  const auto is_on = [](const char* name) {
    const char* value = getenv(name);
    return value != nullptr && value != std::string_view("0");
  };
  // The driver writes no dump while CUPTI is in use.
  const bool has_users_dump = is_on(dump_switch) || is_on("CUDA_ENABLE_USER_TRIGGERED_COREDUMP");
  if ((wish == "dump" || wish == "all") && getenv(dump_switch) == nullptr) ask_for_dump();
  if ((wish == "launches" || wish == "all") && !has_users_dump) {
    setenv("CUDA_INJECTION64_PATH", safe::Path(library_folder, "/rankstack/", tracker_name, ".so").c_str(), 0);
  }
}

constexpr Preparation preparation{prepare};

}  // namespace

extern const rankstack_component agent_half{RANKSTACK_COMPONENT_VERSION, &manifest, nullptr, &preparation};

}  // namespace rankstack::mca::probe_cuda
