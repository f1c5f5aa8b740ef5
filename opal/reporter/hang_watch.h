// The keeper's half of the watchdog: it turns the alarms of a node's ranks into one report for each hang, along with
// the other nodes, and ends the job if it is to.
#pragma once

#include <functional>

#include "opal/node/hang_meeting.h"
#include "opal/node/roster.h"
#include "opal/reporter/deliver.h"

namespace rankstack::reporter {

class HangWatch {
 public:
  struct Services {
    // Of all the node's ranks, as they are now.
    std::function<Capture()> capture;
    // With the records of the other nodes, if this one is to give the verdict.
    std::function<void(const Capture&, std::optional<std::vector<record::Record>>)> deliver;
  };

  HangWatch(node::Roster& roster, const mca::Settings& settings, Services services);

  // Returns when it wants to be called again, if there is no news before. A report takes a while, and is given up if
  // something worse happens.
  safe::Deadline act();
  // Whether a call that has been reported has still not returned.
  bool is_hanging() const;

 private:
  bool has_failed_rank() const;
  bool has_new_alarm() const;
  bool spans_nodes() const;
  // Returns false if the job has meanwhile failed or ended.
  bool wait_for(safe::Duration time);
  bool confirm_alarms(const Capture& capture, std::chrono::steady_clock::time_point time);
  void raise_alarm();
  void attend(node::HangMeeting& meeting);
  void report(Capture capture, std::optional<std::vector<record::Record>> others);

  node::Roster& roster_;
  Services services_;
  std::chrono::seconds timeout_;
  bool ends_job_;
  std::chrono::steady_clock::time_point last_report_;
  safe::Deadline next_look_ = safe::Deadline::after({});
};

}  // namespace rankstack::reporter
