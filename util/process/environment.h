// The variables of another process as they are now. /proc has only those that it was started with.
#pragma once

#include <map>
#include <string>

#include "util/process/address_space.h"

namespace rankstack::process {

using Environment = std::map<std::string, std::string, std::less<>>;

// Empty if they cannot be found. Values are cut at 4 KiB.
Environment read_environment(const AddressSpace& space, int pid);

}  // namespace rankstack::process
