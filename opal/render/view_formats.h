// The job view in each of its formats. Whatever a name holds, it stays text in all of them.
#pragma once

#include <array>
#include <string>
#include <string_view>

#include "opal/analysis/job_view.h"

namespace rankstack::render {

std::string view_as_text(const analysis::JobView& view);
std::string view_in_colour(const analysis::JobView& view);
std::string view_as_json(const analysis::JobView& view);
std::string view_as_html(const analysis::JobView& view);
std::string view_as_dot(const analysis::JobView& view);
std::string view_as_folded(const analysis::JobView& view);

struct ViewFormat {
  std::string_view name;
  std::string (*render)(const analysis::JobView&);
};

inline constexpr std::array view_formats{ViewFormat{"text", view_as_text}, ViewFormat{"json", view_as_json},
                                         ViewFormat{"html", view_as_html}, ViewFormat{"dot", view_as_dot},
                                         ViewFormat{"folded", view_as_folded}};

// Such as "Job 4711: 512 ranks, captured on 4 nodes".
std::string describe_job(const analysis::JobView& view);

// One line for each reason why ranks were not captured.
std::vector<std::string> describe_missing(const analysis::JobView& view);

// With control characters as \xNN.
std::string escaped(std::string_view text);

}  // namespace rankstack::render
