#include "util/dwarf/demangle.h"

#include <dlfcn.h>

#include "config.h"

// Or libiberty would declare a basename that differs from glibc's.
#define HAVE_DECL_BASENAME 1
#include DEMANGLE_HEADER

namespace rankstack::dwarf {
namespace {

// The demangler's stack grows with the symbol.
constexpr size_t longest_symbol = 8192;

bool is_swift(std::string_view symbol) { return symbol.starts_with("$s") || symbol.starts_with("$S"); }

// Rust's older form is that of C++, with a hash as its last name.
bool may_be_rust(std::string_view symbol) {
  return symbol.starts_with("_R") || symbol.find("17h") != std::string_view::npos;
}

std::string demangle_swift(const std::string& symbol) {
  using Demangler = size_t (*)(const char* symbol, char* name, size_t capacity);
  static const auto demangler = [] {
    void* library = dlopen("libswiftDemangle.so", RTLD_NOW | RTLD_LOCAL);
    return reinterpret_cast<Demangler>(library != nullptr ? dlsym(library, "swift_demangle_getDemangledName")
                                                          : nullptr);
  }();
  std::string name(longest_symbol, '\0');
  return demangler != nullptr && demangler(symbol.c_str(), name.data(), name.size()) != 0
             ? name.substr(0, name.find('\0'))
             : symbol;
}

void append(const char* piece, size_t size, void* name) { static_cast<std::string*>(name)->append(piece, size); }

}  // namespace

bool is_mangled(std::string_view symbol) {
  return symbol.starts_with("_Z") || symbol.starts_with("_R") || is_swift(symbol);
}

std::string abridge(std::string_view name) {
  constexpr size_t longest_whole = 60;
  if (name.size() <= longest_whole) return std::string(name);
  std::string brief;
  int depth = 0;
  for (const char letter : name) {
    const bool is_operator =
        depth == 0 && (brief.ends_with("operator") || brief.ends_with("operator<") || brief.ends_with("operator-"));
    if ((letter == '>' || letter == ')') && depth != 0) --depth;
    if (depth == 0) brief += letter;
    if ((letter == '<' || letter == '(') && !is_operator && depth++ == 0) brief += "...";
  }
  return brief;
}

std::string demangle(std::string_view symbol) {
  std::string original(symbol);
  if (!is_mangled(symbol) || symbol.size() > longest_symbol) return original;
  if (is_swift(symbol)) return demangle_swift(original);

  std::string name;
  if (may_be_rust(symbol) && rust_demangle_callback(original.c_str(), 0, append, &name) != 0) return name;
  name.clear();
  const int options = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;
  return cplus_demangle_v3_callback(original.c_str(), options, append, &name) != 0 ? name : original;
}

}  // namespace rankstack::dwarf
