#include "opal/tools/show_view.h"

#include <algorithm>

#include "opal/render/view_formats.h"
#include "opal/tools/streams.h"

namespace rankstack::tools {
namespace {

bool wants_colour() {
  const char* terminal = getenv("TERM");
  return isatty(STDOUT_FILENO) == 1 && getenv("NO_COLOR") == nullptr &&
         (terminal == nullptr || std::string_view(terminal) != "dumb");
}

}  // namespace

void show_view(std::span<const record::Record> records, const ViewChoice& choice) {
  auto render = std::ranges::find(render::view_formats, choice.format, &render::ViewFormat::name)->render;
  const bool is_to_stdout = choice.file.empty() || choice.file == "-";
  if (render == render::view_as_text && is_to_stdout && wants_colour()) render = render::view_in_colour;
  const std::string text = render(analysis::make_view(records));
  if (is_to_stdout) return write_output(text);

  safe::ScopedFd file = safe::open_file(choice.file.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  int error = file ? safe::write_all(file.get(), text) : file.error();
  if (error == 0) error = file.close();
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot write " + choice.file);
}

}  // namespace rankstack::tools
