// The components that this process knows of. Like all of mca/base, it needs libc only and no heap, so that the
// agent, the reporter and the command share it.
#pragma once

#include <rankstack/component.h>

#include <array>
#include <span>
#include <string_view>

namespace rankstack::mca {

inline constexpr std::array<std::string_view, 4> frameworks{"backtrace", "language", "probe", "sink"};

struct Component {
  const rankstack_manifest* manifest = nullptr;
  // Runs in the rank, under the rules of a signal handler.
  const rankstack_component* agent_half = nullptr;
  // Always null in the agent, which does not link that code.
  const rankstack_component* reporter_half = nullptr;
  const char* not_built = nullptr;  // why configure left it out
  const char* path = nullptr;       // of one that was loaded

  std::string_view framework() const { return manifest->framework; }
  std::string_view name() const { return manifest->name; }
  // The half that the reporter and the command use.
  const rankstack_component* either_half() const { return reporter_half != nullptr ? reporter_half : agent_half; }
};

class Registry {
 public:
  static constexpr size_t capacity = 64;

  // Returns false if there is no room.
  bool add(const Component& component);
  // The name may be in any letter case.
  const Component* find(std::string_view framework, std::string_view name) const;
  // By framework, then by falling priority.
  std::span<const Component> all() const { return {components_.data(), size_}; }
  std::span<const Component> of(std::string_view framework) const;

  // Set where the component path is not loaded: a name that is not known here may still be right.
  bool is_incomplete = false;

 private:
  std::array<Component, capacity> components_{};
  size_t size_ = 0;
};

}  // namespace rankstack::mca
