#include "opal/reporter/surroundings.h"

#include <sched.h>
#include <unistd.h>

#include <cstring>

#include "mca/base/declarations.h"
#include "util/safe/io.h"
#include "util/safe/signals.h"
#include "util/safe/strings.h"

namespace rankstack::reporter {
namespace {

// The program may have left the folder that a relative path counts from. The reporter goes there only if it must,
// since that file system may be the one that does not answer.
void enter_start_folder(const node::Identity& identity, const mca::Settings& settings) {
  for (const mca::Parameter* path :
       {&mca::declared::component_path, &mca::declared::debug_path, &mca::declared::cache}) {
    const mca::Setting* setting = settings.find(path->declared.name);
    for (std::string_view rest = setting != nullptr ? setting->value : ""; !rest.empty();) {
      if (!safe::take_field(rest, ":").starts_with('/') && chdir(identity.folder.data()) == 0) return;
    }
  }
}

}  // namespace

void ignore_signals() { safe::set_signal_mask(safe::SignalSet::all().without(safe::fault_signals)); }

void prepare_to_report(const node::Identity& identity, const mca::Settings& settings) {
  safe::write_all(safe::open_file("/proc/self/oom_score_adj", O_WRONLY).get(), "1000");
  // The rank may be bound to one core. The kernel keeps this within the job's cpuset.
  cpu_set_t every_cpu;
  std::memset(&every_cpu, 0xff, sizeof every_cpu);
  sched_setaffinity(0, sizeof every_cpu, &every_cpu);
  enter_start_folder(identity, settings);
}

}  // namespace rankstack::reporter
