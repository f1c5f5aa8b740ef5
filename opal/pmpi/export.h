// Exports a function of the agent, named interposed_NAME, as MPI's.
#pragma once

// The loader binds a program's calls to a hidden first version, but neither the linker nor dlsym sees it. So a program
// that links the agent still needs its MPI, and one that looks for MPI does not find the agent.
#define RANKSTACK_EXPORT(name)                                \
  asm(".symver interposed_" #name ", " #name "@RANKSTACK_0"); \
  extern "C" [[gnu::visibility("default")]] int interposed_##name
