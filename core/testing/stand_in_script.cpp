#include "testing/stand_in_script.hpp"

#include <fmt/format.h>

#include <sluice/posix.hpp>
#include <sluice/record_codec.hpp>

#include "flow/flow.hpp"

namespace sluice::core {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view script_name = "stand-ins";
constexpr std::string_view journal_name = "requests";

std::string read_whole(const fs::path& file) {
  std::string whole;
  read_all(open_file(file, O_RDONLY).get(), file.native(), [&](std::string_view piece) { whole += piece; });
  return whole;
}

}  // namespace

StepNames StepNames::of(const Flow& flow, const Step& step) {
  const Declaration& declaration = step.activity->declaration;
  StepNames names{flow.file->name, step.text->name, declaration.names()};
  if (!declaration.short_name.empty()) {
    names.activity.push_back(declaration.short_name);
  }
  return names;
}

bool StepChoice::matches(const StepNames& names) const {
  return (flow.empty() || same_name(flow, names.flow)) && (step.empty() || same_name(step, names.step)) &&
         (activity.empty() || is_one_of(activity, names.activity));
}

std::string StepChoice::text() const {
  std::string said = step.empty() ? fmt::format("activity \"{}\"", activity) : fmt::format("step \"{}\"", step);
  if (!step.empty() && !activity.empty()) {
    said += fmt::format(" with the activity \"{}\"", activity);
  }
  return flow.empty() ? said : fmt::format("{} in flow \"{}\"", said, flow);
}

Pairs to_pairs(const Headers& headers) {
  Pairs pairs;
  for (const Header& header : headers) {
    pairs.emplace_back(header.name, header.value);
  }
  return pairs;
}

Headers to_headers(const Pairs& pairs) {
  Headers headers;
  for (const auto& [name, value] : pairs) {
    headers.set({name, value});
  }
  return headers;
}

StandInScript StandInScript::read(const fs::path& folder) {
  return decode_record<StandInScript>(read_whole(folder / script_name));
}

void StandInScript::write(const fs::path& folder) const {
  const fs::path file = folder / script_name;
  write_all(open_file(file, O_WRONLY | O_CREAT | O_TRUNC, 0600).get(), encode_record(*this), file.native());
}

std::vector<StepRequest> read_requests(const fs::path& folder) {
  const fs::path file = folder / journal_name;
  std::vector<StepRequest> requests;
  const std::string journal = fs::exists(file) ? read_whole(file) : "";
  std::size_t whole = 0;
  try {
    for (RecordReader entries(journal); !entries.done();) {
      const std::string_view entry = entries.text();
      requests.push_back(decode_record<StepRequest>(entry));
      whole = static_cast<std::size_t>(entry.data() - journal.data()) + entry.size();
    }
  } catch (const Error&) {
    fs::resize_file(file, whole);
  }
  return requests;
}

void add_request(const fs::path& folder, const StepRequest& request) {
  const fs::path file = folder / journal_name;
  write_all(open_file(file, O_WRONLY | O_CREAT | O_APPEND, 0600).get(), make_record(encode_record(request)),
            file.native());
}

}  // namespace sluice::core
