// For an agent that the plug-in loaded, too late to interpose: points the import slots of the objects that are
// loaded now at the agent's pthread_create, sigaction and signal. Objects that are loaded later are not reached.
#pragma once

namespace rankstack::agent {

void rebind_imports();

}  // namespace rankstack::agent
