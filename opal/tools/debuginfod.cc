#include "opal/tools/debuginfod.h"

#include <dlfcn.h>

#include <cstdlib>
#include <memory>

#include "opal/tools/command.h"

namespace rankstack::tools {
namespace {

// libdebuginfod is loaded only when it is wanted: it brings curl and some thirty more libraries.
struct Client {
  Client() {
    void* library = dlopen("libdebuginfod.so.1", RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) {
      print_message("DEBUGINFOD_URLS is set, but libdebuginfod.so.1 cannot be loaded, so no server is asked");
      return;
    }
    find = reinterpret_cast<decltype(find)>(dlsym(library, "debuginfod_find_debuginfo"));
    connection = reinterpret_cast<void* (*)()>(dlsym(library, "debuginfod_begin"))();
  }

  int (*find)(void* connection, const char* build_id, int size, char** path) = nullptr;
  void* connection = nullptr;
};

}  // namespace

std::string fetch_from_debuginfod(const std::string& build_id) {
  const char* servers = getenv("DEBUGINFOD_URLS");
  if (servers == nullptr || *servers == '\0') return {};
  static const Client client;
  char* path = nullptr;
  // A size of 0 says that the build ID is in hex.
  if (client.connection == nullptr || !safe::ScopedFd(client.find(client.connection, build_id.c_str(), 0, &path))) {
    return {};
  }
  return std::unique_ptr<char, decltype(&std::free)>(path, std::free).get();
}

}  // namespace rankstack::tools
