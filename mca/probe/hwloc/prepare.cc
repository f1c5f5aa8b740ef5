// Names the variables of hwloc that the reporter needs.
#include "mca/probe/hwloc/manifest.h"
#include "mca/probe/preparation.h"

namespace rankstack::mca::probe_hwloc {
namespace {

constexpr std::array<std::string_view, 1> variables{"HWLOC_"};
constexpr Preparation preparation{.passed_on = variables};

}  // namespace

extern const rankstack_component agent_half{RANKSTACK_COMPONENT_VERSION, &manifest, nullptr, &preparation};

}  // namespace rankstack::mca::probe_hwloc
