#include "opal/agent/safe/uncaught.h"

#include <link.h>

#include "opal/agent/safe/throw_sites.h"
#include "util/safe/dynamic_section.h"
#include "util/safe/strings.h"

// Weak, or the agent would name the loader among the libraries that it needs.
#pragma weak _r_debug

namespace rankstack::agent {
namespace {

// From the Itanium C++ ABI, which libstdc++ and libc++abi both follow.
struct TypeInfo {
  struct Base {
    const TypeInfo* type;
    long offset_and_flags;
  };

  const TypeInfo* const* virtual_table;
  const char* name;
  union {
    const TypeInfo* only_base;
    std::array<unsigned, 2> flags_and_base_count;
  };
  Base first_base;
};

// In the header before a thrown object, in words.
constexpr int type_place = -14;
constexpr int caught_pointer_place = -5;
constexpr int what_place = 2;  // in the virtual table of std::exception

// Null if the object has no such base.
const std::byte* as_standard_exception(const std::byte* object, const TypeInfo& type) {
  if (type.name == std::string_view("St9exception")) return object;
  const std::string_view shape = type.virtual_table[-1]->name;
  if (shape.ends_with("__si_class_type_infoE")) return as_standard_exception(object, *type.only_base);
  if (!shape.ends_with("__vmi_class_type_infoE")) return nullptr;
  for (const auto& [base, offset_and_flags] : std::span(&type.first_base, type.flags_and_base_count[1])) {
    long offset = offset_and_flags >> 8;
    const bool is_virtual = (offset_and_flags & 1) != 0;
    if (is_virtual)
      offset = *reinterpret_cast<const long*>(*reinterpret_cast<const std::byte* const*>(object) + offset);
    if (const std::byte* found = as_standard_exception(object + offset, *base)) return found;
  }
  return nullptr;
}

bool has_frame_in(const mca::StackTrace& trace, const safe::DynamicSection& runtime,
                  std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(trace.frames(), [&](const mca::RawFrame& frame) {
    const std::string_view function = runtime.function_at(frame.lookup_address()).name;
    return std::ranges::any_of(starts, [&](std::string_view start) { return function.starts_with(start); });
  });
}

const std::byte* current_exception(const safe::DynamicSection& runtime) {
  const std::byte* object = nullptr;
  if (void* of_libcxx = runtime.find_function("__cxa_current_primary_exception")) {
    object = reinterpret_cast<const std::byte* (*)()>(of_libcxx)();
  } else if (void* of_libstdcxx = runtime.find_function("_ZSt17current_exceptionv")) {
    // It returns an exception_ptr, in memory since that has a destructor.
    struct Pointer {
      ~Pointer() {}  // NOLINT(modernize-use-equals-default)
      const std::byte* object;
    };
    object = reinterpret_cast<Pointer (*)()>(of_libstdcxx)().object;
  }
  return object;
}

void describe(const std::byte* object, bool is_being_thrown, node::Exception& found) {
  const auto* header = reinterpret_cast<const void* const*>(object);
  const auto& type = *static_cast<const TypeInfo*>(header[type_place]);
  found.type_name = reinterpret_cast<uint64_t>(type.name);

  // One from make_exception_ptr was never thrown, and may lie where another did.
  const size_t index =
      is_being_thrown || header[caught_pointer_place] != nullptr ? throw_sites.slot_of(object) : SIZE_MAX;
  if (index < ThrowSites::capacity && !throw_sites.slots[index].is_being_written &&
      throw_sites.slots[index].type == &type) {
    found.throw_site = reinterpret_cast<uint64_t>(&throw_sites.slots[index].site);
  }
  if (const std::byte* standard = as_standard_exception(object, type)) {
    using What = const char* (*)(const void*);
    found.what = reinterpret_cast<uint64_t>((*reinterpret_cast<const What* const*>(standard))[what_place](standard));
  }
}

}  // namespace

void find_uncaught_exception(const mca::StackTrace& trace, node::Exception& found) {
  for (const link_map* module = _r_debug.r_map; module != nullptr; module = module->l_next) {
    if (!safe::is_library(module->l_name, "libstdc++") && !safe::is_library(module->l_name, "libc++abi")) continue;
    const safe::DynamicSection runtime(module->l_addr, module->l_ld);
    const bool is_being_thrown = has_frame_in(trace, runtime, {"__cxa_throw"});
    if (!is_being_thrown &&
        !has_frame_in(trace, runtime, {"_ZSt9terminatev", "__gxx_personality_", "__cxa_rethrow", "__cxa_call_"}))
      continue;
    if (const std::byte* object = current_exception(runtime)) return describe(object, is_being_thrown, found);
  }
}

}  // namespace rankstack::agent
