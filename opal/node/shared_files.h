// Spares a shared file system the same look-ups from each rank. The first rank of a node reads the parameter files,
// and hands what they say to the others through a socket. A rank that gets no answer reads them itself. It needs libc
// only.
#pragma once

#include <array>
#include <string_view>

#include "mca/base/settings.h"
#include "opal/node/safe/request.h"
#include "util/safe/function_ref.h"
#include "util/safe/text.h"

namespace rankstack::node {

// One more thing to look up, which is shared among the ranks that ask the same.
struct Question {
  std::string_view text;
  safe::FunctionRef<void(safe::Text& answer)> look_up;
};

class SharedFiles {
 public:
  // As mca::read_files. Returns the answer to `question`, which this object holds.
  std::string_view read(const Identity& identity, mca::Settings& settings, mca::Complain complain,
                        const char* override_file, const Question& question);

  // Not negative if this rank was the first. It must then have `answer_others` called, or close this.
  int listener() const { return listener_; }

  // Returns once all have asked, none has for a while, the listener is shut down, or the first rank has ended.
  void answer_others() const;

 private:
  bool ask_first_rank(int connection);

  int listener_ = -1;
  int first_pid_ = 0;
  int other_count_ = 0;
  size_t size_ = 0;
  std::array<char, mca::Settings::most_text + 1024> message_{};
};

}  // namespace rankstack::node
