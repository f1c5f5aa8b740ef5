#include "mca/base/registry.h"

#include <algorithm>

#include "util/safe/strings.h"

namespace rankstack::mca {

bool Registry::add(const Component& component) {
  if (size_ == capacity) return false;
  const auto order = [](const Component& of) { return std::pair(of.framework(), -long{of.manifest->priority}); };
  const std::span known(components_.data(), size_++);
  const auto place = std::ranges::upper_bound(known, order(component), {}, order) - known.begin();
  std::shift_right(components_.begin() + place, components_.begin() + size_, 1);
  components_[place] = component;
  return true;
}

const Component* Registry::find(std::string_view framework, std::string_view name) const {
  for (const Component& component : of(framework)) {
    if (safe::equals_in_any_case(component.name(), name)) return &component;
  }
  return nullptr;
}

std::span<const Component> Registry::of(std::string_view framework) const {
  return std::ranges::equal_range(all(), framework, {}, &Component::framework);
}

}  // namespace rankstack::mca
