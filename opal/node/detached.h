// Leaves a process behind that serves the node's ranks, and that neither the program nor its launcher notices.
#pragma once

#include <functional>

namespace rankstack::node {

// `serve` gets `listener`, under the same number, and no other descriptor. This must not be called where
// safe::adopts_orphans, since the process would become the program's child.
void run_detached(int listener, const std::function<void()>& serve);

}  // namespace rankstack::node
