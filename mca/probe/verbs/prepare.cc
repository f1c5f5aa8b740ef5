// Names the variables of libibverbs that the reporter needs.
#include "mca/probe/preparation.h"
#include "mca/probe/verbs/manifest.h"

namespace rankstack::mca::probe_verbs {
namespace {

constexpr std::array<std::string_view, 2> variables{"RDMAV_DRIVERS=", "IBV_DRIVERS="};
constexpr Preparation preparation{.passed_on = variables};

}  // namespace

extern const rankstack_component agent_half{RANKSTACK_COMPONENT_VERSION, &manifest, nullptr, &preparation};

}  // namespace rankstack::mca::probe_verbs
