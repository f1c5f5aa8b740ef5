// Points out what a deadlock's calls nearly had in common.
#pragma once

#include "opal/analysis/hang/waits.h"

namespace rankstack::analysis {

// A few sentences, for the obstacles of its ranks.
std::vector<std::string> describe_near_misses(const RankTable& ranks, const Matcher& matcher,
                                              std::span<const Waits::Obstacle> obstacles);

}  // namespace rankstack::analysis
