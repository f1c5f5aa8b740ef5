// Applies each format's address rule: which frames hold a return address, and which the instruction itself.
#pragma once

#include <span>
#include <vector>

#include "opal/logs/placement/binary_finder.h"
#include "opal/logs/placement/evidence.h"

namespace rankstack::logs {

std::vector<Role> find_roles(std::span<const LogFrame> frames, BinaryFinder& finder);

}  // namespace rankstack::logs
