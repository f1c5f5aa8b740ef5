// How the keepers of a job meet when one of them finds a hang: in a hidden folder beside the job's files, which is
// there only for those few seconds. It lets all nodes be captured at one moment, and one of them give the whole job's
// verdict. Where the nodes share no such folder, each meets only itself.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "opal/node/safe/request.h"
#include "util/safe/io.h"

namespace rankstack::node {

class HangMeeting {
 public:
  // Of a job on this many seconds' watch: how often a keeper should look for a meeting.
  static safe::Duration interval_for(safe::Duration hang_timeout);

  // Nothing unless another node has called one that is still to come.
  static std::optional<HangMeeting> join(const Identity& identity);
  // Nothing if the folder cannot be made, or another node has just made it.
  static std::optional<HangMeeting> call(const Identity& identity, safe::Duration notice);

  HangMeeting(HangMeeting&&) = default;
  HangMeeting& operator=(HangMeeting&&) = default;
  ~HangMeeting();

  bool is_chair() const { return is_chair_; }
  safe::Duration time_left() const;

  // For a node that has reported this hang before.
  void call_off() const;
  bool is_called_off() const;

  void hand_in(std::string_view record) const;
  // For the chair. Whether all that have joined have handed theirs in.
  bool is_complete() const;
  std::vector<std::string> records_of_others() const;
  // The chair ends it by removing the folder.
  void end();
  bool has_ended() const;

 private:
  explicit HangMeeting(const Identity& identity);

  bool open();
  std::vector<std::string> entries() const;
  void write(const std::string& name, std::string_view text) const;

  std::string path_;
  std::string own_name_;
  safe::ScopedFd folder_;
  int64_t time_us_ = 0;
  bool is_chair_ = false;
};

}  // namespace rankstack::node
