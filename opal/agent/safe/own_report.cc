#include "opal/agent/safe/own_report.h"

#include "mca/sink/sink.h"
#include "opal/agent/safe/config.h"
#include "opal/agent/safe/raw_frames.h"
#include "opal/node/safe/delivery.h"
#include "util/safe/io.h"

namespace rankstack::agent {
namespace {

std::array<char, 64 << 10> report_buffer;

void compose(const node::Request& request, const RawFrames& frames, std::string_view reason, safe::Text& text) {
  const node::Identity& identity = request.identity;
  const auto prefix = render::process_prefix(identity.host.data(), request.pid);
  render::Lines lines(text, prefix.view());
  lines.header(
      {request.event, identity.rank, identity.size, request.is_child, request.thread.id, request.thread.name.data()});
  frames.write_with_build_ids(lines, request.held_frames, request.held_broke_off);
  if (identity.rank >= 0) lines.job(identity.job.data());
  lines.note(safe::Message("there are no lines, since the reporter ", reason).view());
  lines.footer();
}

}  // namespace

void write_own_report(const node::Request& request, std::string_view reason, safe::Deadline deadline, StepRunner run) {
  RawFrames frames;
  run([&] { frames.resolve(request.held_frames); }, deadline.share(30));
  safe::Text text(report_buffer);
  compose(request, frames, reason, text);

  const auto& sink = *static_cast<const rankstack_sink*>(config.sink->operations);
  rankstack_delivery delivery = node::delivery_for(request, config.sink_argument.data(), text.view());
  int error = ETIMEDOUT;
  run([&] { error = sink.write_report != nullptr ? sink.write_report(nullptr, &delivery) : 0; }, deadline.share(60));
  if (error == 0) return;

  safe::Message message;
  mca::describe_failure(delivery, config.sink->manifest->name, error, message);
  run(
      [&] {
        safe::print_message(2, (message << mca::report_follows).view());
        safe::write_lines(2, text.view());
      },
      deadline);
}

}  // namespace rankstack::agent
