// Prints reports on the failed rank's stderr.
#include "mca/sink/sink.h"

#include "mca/sink/stderr/manifest.h"
#include "util/safe/io.h"

namespace rankstack::mca::sink_stderr {
namespace {

int write_report(const rankstack_host* /*host*/, rankstack_delivery* report) {
  return safe::write_lines(report->stderr_fd, text_of(*report));
}

constexpr rankstack_sink operations{.flags = RANKSTACK_SINK_SHARED, .write_report = write_report};

}  // namespace

extern const rankstack_component agent_half{RANKSTACK_COMPONENT_VERSION, &manifest, nullptr, &operations};

}  // namespace rankstack::mca::sink_stderr
