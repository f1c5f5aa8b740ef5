#include "opal/capture/make_record.h"

#include <fmt/format.h>

#include "opal/capture/calls.h"
#include "opal/capture/languages.h"
#include "opal/capture/stacks.h"
#include "util/safe/strings.h"

namespace rankstack::capture {
namespace {

std::optional<int> if_known(int number) { return number >= 0 ? std::optional(number) : std::nullopt; }

std::string name_sender(const node::Request& request) {
  const auto& sender = request.event.signal.sender;
  if (!sender) return {};
  if (sender->pid == 0) return "signal sent from outside this pid namespace";
  const std::string_view name =
      safe::trim({request.sender_name.data(), strnlen(request.sender_name.data(), request.sender_name.size())});
  return fmt::format("signal sent from outside, by pid {} ({})", sender->pid,
                     name.empty() ? "its name could not be read" : name);
}

// Each module has given locals for its own innermost frames, before it was known which are an interpreter's.
void keep_users_values(const record::Stack& stack, std::vector<record::FrameValues>& values) {
  size_t with_locals = 0;
  for (record::FrameValues& held : values) {
    const bool is_runtime = std::ranges::find(stack.frames, held.depth, &record::Frame::depth)->is_runtime;
    if (is_runtime || (!held.locals.empty() && ++with_locals > record::most_frames_with_locals)) held.locals.clear();
  }
}

class RecordMaker {
 public:
  RecordMaker(record::Record& record, const Sources& sources) : record_(record), sources_(sources) {}

  void add(const Target& target) {
    const node::Request& request = target.request;
    record::Process process{.rank = if_known(request.identity.rank),
                            .is_child = request.is_child,
                            .pid = request.pid,
                            .started_us = request.identity.started_us,
                            .program = target.space.program_path(),
                            .event = request.event,
                            .cause = target.cause,
                            .remark = target.remark,
                            .uncaptured_threads = target.uncaptured_threads,
                            .values = target.inspection.frames,
                            .excerpt = target.inspection.excerpt};

    if (process.cause.empty()) process.cause = name_sender(request);
    for (const auto& [state, stack] : target.threads) {
      process.threads.push_back({state.id, state.name.data(), add_stack(target, stack, process)});
    }
    if (!process.values.empty()) keep_users_values(record_.stacks[process.threads.front().stack], process.values);
    if (!target.thrown_from.frames.empty()) process.thrown_from = add_stack(target, target.thrown_from, process);
    process.mpi = read_calls(target);
    // Started without a launcher, it is rank 0 to its own calls. A report of its failure says that it has no rank.
    if (process.mpi && !process.mpi->calls.empty() && record_.size == 1 && !target.is_held()) process.rank = 0;
    record_.processes.push_back(std::move(process));
  }

 private:
  size_t add_stack(const Target& target, const RawStack& raw, record::Process& process) {
    record::Stack stack{{}, raw.unwinder, raw.stopped};
    std::string key = raw.unwinder + raw.stopped;
    for (size_t index = 0; index < raw.frames.size(); ++index) {
      record::Frame& frame = stack.frames.emplace_back(make_frame(target, raw.frames[index], process));
      frame.left_out = mca::left_out_after(raw.frames, index, raw.depth);
      key += fmt::format("|{} {} {} {}", frame.module.value_or(SIZE_MAX), frame.offset, raw.frames[index].flags,
                         frame.left_out);
    }
    key += apply_translation(raw, stack);
    const auto [known, is_new] = stacks_.try_emplace(key, record_.stacks.size());
    if (is_new) record_.stacks.push_back(std::move(stack));
    return known->second;
  }

  record::Frame make_frame(const Target& target, const mca::RawFrame& raw, record::Process& process) {
    record::Frame frame{.depth = raw.depth,
                        .offset = raw.pc,
                        .is_exact = (raw.flags & RANKSTACK_FRAME_EXACT) != 0,
                        .is_signal_return = (raw.flags & RANKSTACK_FRAME_SIGNAL_RETURN) != 0,
                        .is_after_gap = (raw.flags & RANKSTACK_FRAME_AFTER_GAP) != 0,
                        .cycle = raw.cycle};
    const process::Module* module = target.space.module_at(raw.lookup_address());
    if (module == nullptr) return frame;

    const ModuleSources& sources = sources_.of(*module);
    const auto [known, is_new] = modules_.try_emplace(&sources, record_.modules.size());
    if (is_new) record_.modules.push_back({module->path, module->build_id, sources.problem});
    process.load_biases[known->second] = module->image.bias;
    frame.module = known->second;
    frame.offset -= module->image.bias;
    frame.source = sources.by_offset.at(frame.lookup_offset());
    return frame;
  }

  record::Record& record_;
  const Sources& sources_;
  std::map<const ModuleSources*, size_t> modules_;
  std::map<std::string, size_t> stacks_;
};

}  // namespace

record::Record make_record(const Targets& targets, const Sources& sources) {
  const node::Identity& identity = targets.front().request.identity;
  record::Record record{.job = identity.job.data(),
                        .size = if_known(identity.size),
                        .host = identity.host.data(),
                        .time_us = safe::time_of_day_us()};
  RecordMaker maker(record, sources);
  for (const Target& target : targets) maker.add(target);
  limit_traffic(record.processes);
  return record;
}

record::Record unwind_into_record(Targets& targets, const mca::Parameters& parameters, safe::Deadline deadline,
                                  Sources::Cache cache) {
  std::vector<std::string> notes;
  Sources sources(cache);
  find_stacks(pointers_to(targets), parameters, deadline.share(50), notes);
  sources.add(pointers_to(targets), parameters, deadline.share(90));
  translate_stacks(pointers_to(targets), sources, parameters, deadline.share(100, std::chrono::seconds(3)), notes);
  record::Record record = make_record(targets, sources);
  record.notes = notes;
  return record;
}

}  // namespace rankstack::capture
