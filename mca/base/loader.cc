#include "mca/base/loader.h"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>

#include "util/safe/io.h"
#include "util/safe/strings.h"
#include "util/safe/text.h"

namespace rankstack::mca {
namespace {

bool is_name(const char* text) {
  const std::string_view name = text != nullptr ? text : "";
  return !name.empty() && name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

bool is_complete(const rankstack_parameter& parameter) {
  return is_name(parameter.name) && parameter.default_value != nullptr && parameter.help != nullptr &&
         (parameter.type != RANKSTACK_CHOICE || parameter.choices != nullptr);
}

bool is_complete(const rankstack_component& component) {
  const rankstack_manifest* manifest = component.manifest;
  return component.operations != nullptr && manifest != nullptr && is_name(manifest->framework) &&
         is_name(manifest->name) && manifest->help != nullptr &&
         std::ranges::all_of(std::span(manifest->parameters, manifest->parameter_count),
                             [](const rankstack_parameter& parameter) { return is_complete(parameter); });
}

// Leaves `reason` empty if the component was added.
void add_from_library(void* library, Registry& registry, safe::Text& reason) {
  const auto* entry = static_cast<const rankstack_component*>(dlsym(library, "rankstack_component_entry"));
  link_map* loaded = nullptr;
  dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&loaded));

  if (entry == nullptr) {
    reason << "it does not define rankstack_component_entry";
  } else if (entry->version != RANKSTACK_COMPONENT_VERSION) {
    reason << "it was built for version " << entry->version << " of the component interface, and this is version "
           << RANKSTACK_COMPONENT_VERSION << "; rebuild it";
  } else if (!is_complete(*entry)) {
    reason << "its manifest or its operations are incomplete";
  } else if (std::ranges::count(frameworks, entry->manifest->framework) == 0) {
    reason << "there is no framework " << entry->manifest->framework;
  } else if (const Component* known = registry.find(entry->manifest->framework, entry->manifest->name)) {
    // A folder may be listed twice.
    if (known->reporter_half != entry) reason << "there is already a " << known->framework() << ' ' << known->name();
  } else if (!registry.add({.manifest = entry->manifest, .reporter_half = entry, .path = loaded->l_name})) {
    reason << "there are more than " << Registry::capacity << " components";
  }
}

}  // namespace

void for_each_component_file(std::string_view folders, safe::FunctionRef<void(const char*)> visit, Complain complain) {
  while (!folders.empty()) {
    const safe::Path folder(safe::trim(safe::take_field(folders, ":")));
    if (folder.view().empty()) continue;
    const int error = safe::for_each_entry(folder.c_str(), [&](std::string_view name) {
      if (name.starts_with("rankstack_") && name.ends_with(".so")) visit(safe::Path(folder.view(), '/', name).c_str());
    });
    if (error != 0) {
      complain(safe::Message("opal_stacktrace_component_path: cannot read ", folder.view(), ": ", safe::Error{error})
                   .view());
    }
  }
}

void load_component(const char* path, Registry& registry, Complain complain) {
  safe::Message reason;
  if (void* library = dlopen(path, RTLD_NOW | RTLD_LOCAL)) {
    add_from_library(library, registry, reason);
  } else {
    reason << dlerror();
  }
  if (!reason.view().empty()) complain(safe::Message("skipping ", path, ": ", reason.view()).view());
}

}  // namespace rankstack::mca
