// The part of Open MPI's binary interface that the plug-in uses. It is the same in 4.1 and 5, and is declared
// here because not every Open MPI ships its internal headers.
#pragma once

#include <array>
#include <cstdint>

#include "config.h"

namespace rankstack::ompi {

struct Version {
  int major;
  int minor;
  int release;
};

// mca_base_component_2_1_0_t
struct Component {
  Version mca_version{2, 1, 0};
  std::array<char, 16> project;
  Version project_version{4, 1, 0};
  std::array<char, 32> framework;
  Version framework_version;
  std::array<char, 64> name{"rankstack"};
  Version version{PACKAGE_VERSION_NUMBERS};
  int (*open)() = nullptr;
  int (*close)() = nullptr;
  void* query = nullptr;
  int (*register_parameters)() = nullptr;
  int32_t flags = 0;
  std::array<char, 28> reserved{};
};
static_assert(sizeof(Component) == 224);

struct ComponentData {
  uint32_t flags = 2;  // MCA_BASE_METADATA_PARAM_CHECKPOINT
  std::array<char, 32> reserved{};
};

struct BacktraceComponent {
  Component base;
  ComponentData data;
};

struct HookComponent {
  using InitHook = void (*)(int argc, char** argv, int requested, int* provided);

  Component base;
  ComponentData data;
  std::array<void*, 7> hooks_before{};  // of MPI_Initialized, MPI_Init_thread and MPI_Finalized, and init_top
  InitHook init_top_post_opal = nullptr;
  InitHook init_bottom = nullptr;
  void* init_error = nullptr;
  void (*finalize_top)() = nullptr;
  void* finalize_bottom = nullptr;
};

inline constexpr int success = 0;
inline constexpr int not_available = -16;  // makes Open MPI drop the component without a word

// Values of mca_base_var_type_t, mca_base_var_info_lvl_t and mca_base_var_scope_t.
inline constexpr int string_type = 5;
inline constexpr int level_3 = 2;
inline constexpr int read_only_scope = 1;

using FindVariable = int (*)(const char* full_name, int* index);
using GetVariable = int (*)(int index, const void* address_of_storage, int* source, const char** file);
using RegisterVariable = int (*)(const char* project, const char* framework, const char* component, const char* name,
                                 const char* help, int type, void* enumerator, int bind, int flags, int level,
                                 int scope, void* storage);
using CommunicatorSize = int (*)(void* communicator, int* size);

}  // namespace rankstack::ompi
