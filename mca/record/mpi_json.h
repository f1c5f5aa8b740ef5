// The "mpi" member of a process in a record, and the communicators that it refers to.
#pragma once

#include <map>
#include <nlohmann/json_fwd.hpp>

#include "mca/record/mpi.h"

namespace rankstack::record {

// Each distinct communicator stands once in a line.
class MpiEncoder {
 public:
  nlohmann::json encode_process(const Mpi& mpi);
  // Once all processes have been encoded.
  void add_communicators(nlohmann::json& line) const;

 private:
  std::map<std::string, size_t> places_;
};

// Both throw if the line is damaged.
class MpiReader {
 public:
  explicit MpiReader(const nlohmann::json& line);
  Mpi read_process(const nlohmann::json& object) const;

 private:
  std::vector<std::shared_ptr<const Communicator>> communicators_;
};

}  // namespace rankstack::record
