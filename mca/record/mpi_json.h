// The "mpi" member of a process in a record.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "mca/record/mpi.h"

namespace rankstack::record {

nlohmann::json encode_mpi(const Mpi& mpi);

// Throws if it is damaged.
Mpi read_mpi(const nlohmann::json& object);

}  // namespace rankstack::record
