#include "opal/capture/make_record.h"

#include <fmt/format.h>

#include <ctime>
#include <filesystem>

#include "opal/analysis/stack_overflow.h"
#include "util/process/proc_files.h"

namespace rankstack::capture {
namespace {

std::optional<int> if_known(int number) { return number >= 0 ? std::optional(number) : std::nullopt; }

class RecordMaker {
 public:
  RecordMaker(record::Record& record, const Sources& sources) : record_(record), sources_(sources) {}

  void add(const Victim& victim) {
    const node::Request& request = victim.request;
    std::error_code unknown;
    record::Process process{
        .rank = if_known(request.identity.rank),
        .is_child = request.is_child,
        .pid = request.pid,
        .program = std::filesystem::read_symlink(fmt::format("/proc/self/fd/{}", victim.space.program_fd()), unknown),
        .signal = record::Signal::received_by(request.pid, request.signal),
        .uncaptured_threads = victim.uncaptured_threads,
        .probes = victim.probes};

    const std::string limits = process::read_text("limits", victim.subject().proc_fd);
    process.cause = analysis::describe_stack_overflow(process.signal, victim.threads.front().stack.frames, victim.space,
                                                      process::labelled_number(limits, "Max stack size"));
    for (const auto& [state, stack] : victim.threads) {
      process.threads.push_back({state.id, state.name.data(), add_stack(victim, stack, process)});
    }
    record_.processes.push_back(std::move(process));
  }

 private:
  size_t add_stack(const Victim& victim, const RawStack& raw, record::Process& process) {
    record::Stack stack{{}, raw.unwinder, raw.stopped};
    std::string key = raw.unwinder + raw.stopped;
    for (size_t index = 0; index < raw.frames.size(); ++index) {
      record::Frame& frame = stack.frames.emplace_back(make_frame(victim, raw.frames[index], process));
      frame.left_out = mca::left_out_after(raw.frames, index, raw.depth);
      key += fmt::format("|{} {} {} {}", frame.module.value_or(SIZE_MAX), frame.offset, raw.frames[index].flags,
                         frame.left_out);
    }
    const auto [known, is_new] = stacks_.try_emplace(key, record_.stacks.size());
    if (is_new) record_.stacks.push_back(std::move(stack));
    return known->second;
  }

  record::Frame make_frame(const Victim& victim, const mca::RawFrame& raw, record::Process& process) {
    record::Frame frame{.depth = raw.depth,
                        .offset = raw.pc,
                        .is_exact = (raw.flags & RANKSTACK_FRAME_EXACT) != 0,
                        .is_signal_return = (raw.flags & RANKSTACK_FRAME_SIGNAL_RETURN) != 0,
                        .is_after_gap = (raw.flags & RANKSTACK_FRAME_AFTER_GAP) != 0,
                        .cycle = raw.cycle};
    const process::Module* module = victim.space.module_at(raw.lookup_address());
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

record::Record make_record(const Victims& victims, const Sources& sources) {
  const node::Identity& identity = victims.front().request.identity;
  record::Record record{.job = identity.job.data(),
                        .size = if_known(identity.size),
                        .host = identity.host.data(),
                        .time = std::time(nullptr)};
  RecordMaker maker(record, sources);
  for (const Victim& victim : victims) maker.add(victim);
  return record;
}

}  // namespace rankstack::capture
