// The extent of the calling thread's stack, for those who copy it. It needs libc only.
#pragma once

#include <cstdint>

namespace rankstack::process {

// How much of the stack can be read from there upwards. Of a fiber's, only the rest of the page is certain.
uint64_t room_on_own_stack(uint64_t address);

}  // namespace rankstack::process
