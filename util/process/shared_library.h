// A library that a node may lack, and so is loaded only when it is needed. It is never unloaded.
#pragma once

#include <dlfcn.h>

#include <string>

namespace rankstack::process {

class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_LAZY | RTLD_LOCAL)) {
    if (handle_ == nullptr) problem_ = dlerror();
  }

  bool is_loaded() const { return handle_ != nullptr; }
  // Why it cannot be used, or null.
  const char* problem() const { return problem_.empty() ? nullptr : problem_.c_str(); }

 protected:
  struct Function {
    template <class Result, class... Arguments>
    using Pointer = Result (*)(Arguments...);
    template <class Result, class... Arguments>
    operator Pointer<Result, Arguments...>() const {
      return reinterpret_cast<Pointer<Result, Arguments...>>(address);
    }

    void* address;
  };

  Function find(const char* symbol) {
    void* found = problem_.empty() ? dlsym(handle_, symbol) : nullptr;
    if (found == nullptr && problem_.empty()) problem_ = dlerror();
    return {found};
  }
  // Null in a version that lacks it.
  Function find_optional(const char* symbol) const { return {is_loaded() ? dlsym(handle_, symbol) : nullptr}; }

 private:
  void* handle_;
  std::string problem_;
};

}  // namespace rankstack::process

// Declares the library's function as a member of a class derived from SharedLibrary.
// NOLINTNEXTLINE(bugprone-macro-parentheses): it is a declaration
#define RANKSTACK_LOOK_UP(member, function) decltype(&::function) member = find(#function)
