// Fetches debug files from the servers in DEBUGINFOD_URLS. Only the commands that read logs do this, never a dying job.
#pragma once

#include <string>

namespace rankstack::tools {

// The path of a local copy; empty if no server is set or none has the file.
std::string fetch_from_debuginfod(const std::string& build_id);

}  // namespace rankstack::tools
