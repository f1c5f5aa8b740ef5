// Makes the lines that are added below frames, and keeps the list of what could not be resolved.
#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "opal/logs/placement/placement.h"

namespace rankstack::logs {

// What a frame already has below it.
enum class Annotated : uint8_t { nothing, symbol, lines };

struct Annotation {
  std::string prefix;
  std::vector<std::string> lines;  // innermost first
};

class Annotator {
 public:
  explicit Annotator(BinaryFinder& finder) : placer_(finder) {}

  // One for each frame. The frames are those of one stretch of log, and each is evidence for the others.
  std::vector<Annotation> annotate(std::vector<LogFrame> frames, std::span<const Annotated> existing);

  // One message for each module and cause.
  std::vector<std::string> problems() const;

 private:
  void annotate_in(dwarf::Symbolizer& binary, std::span<const Placement> placements, std::span<const size_t> wanted,
                   std::span<const Annotated> existing, std::span<Annotation> annotations);
  void note(const LogFrame& frame, const std::string& problem);

  Placer placer_;
  std::map<std::pair<std::string, std::string>, size_t> problems_;  // frames, by module and cause
  bool has_more_problems_ = false;
};

}  // namespace rankstack::logs
