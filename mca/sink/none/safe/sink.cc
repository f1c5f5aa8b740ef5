// Drops reports.
#include "mca/sink/sink.h"

#include "mca/sink/none/manifest.h"

namespace rankstack::mca::sink_none {

constexpr rankstack_sink operations{};

extern const rankstack_component agent_half{RANKSTACK_COMPONENT_VERSION, &manifest, nullptr, &operations};

}  // namespace rankstack::mca::sink_none
