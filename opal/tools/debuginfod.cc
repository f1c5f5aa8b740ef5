#include "opal/tools/debuginfod.h"

#include <cstdlib>
#include <memory>

#include "opal/tools/command.h"
#include "util/process/shared_library.h"

namespace rankstack::tools {
namespace {

// libdebuginfod is loaded only when it is wanted: it brings curl and some thirty more libraries.
struct Client : process::SharedLibrary {
  Client() : SharedLibrary("libdebuginfod.so.1") {
    if (connection == nullptr)
      print_message("DEBUGINFOD_URLS is set, but libdebuginfod.so.1 cannot be loaded, so no server is asked");
  }

  void* (*begin)() = find("debuginfod_begin");
  int (*fetch)(void* connection, const char* build_id, int size, char** path) = find("debuginfod_find_debuginfo");
  void* connection = problem() == nullptr ? begin() : nullptr;
};

}  // namespace

std::string fetch_from_debuginfod(const std::string& build_id) {
  const char* servers = getenv("DEBUGINFOD_URLS");
  if (servers == nullptr || *servers == '\0') return {};
  static const Client client;
  char* path = nullptr;
  // A size of 0 says that the build ID is in hex.
  if (client.connection == nullptr || !safe::ScopedFd(client.fetch(client.connection, build_id.c_str(), 0, &path))) {
    return {};
  }
  return std::unique_ptr<char, decltype(&std::free)>(path, std::free).get();
}

}  // namespace rankstack::tools
