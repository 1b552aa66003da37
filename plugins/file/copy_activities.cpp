#include "copy_activities.hpp"

namespace sluice::file {

void CopyTarget::configure() {
  // The folder ends before the first field, so whatever a header brings is checked as part of a name.
  const std::string& text = location.value;
  const auto slash = text.rfind('/', location.from_header ? std::string::npos : text.find('<'));
  folder_ = slash == std::string::npos ? "." : text.substr(0, slash + 1);
  rest_ = text.substr(slash + 1);
  if (rest_.empty()) {
    throw invalid("CopyLocation must end in the copy's name, such as <SourceName>");
  }
  permissions_ = parse_permissions(mode == transfer::CreationMode::append);
  if (!location.from_header) {
    name = transfer::NameTemplate(rest_);
  }
}

transfer::Destination CopyTarget::destination(Run& run) const {
  auto folder = run.host().shared<LocalFiles>().admit({}, folder_, location.from_header);
  transfer::Destination copy{.folder = std::move(folder), .name = rest_, .permissions = permissions_};
  copy.set_mode(run, "CopyMode", mode);
  if (!name.empty()) {
    copy.name_by(run, name, mode);
  }
  return copy;
}

void CopyFile::run(Run& run) const {
  transfer::deliver(run, run.join<transfer::Resource<LocalFiles>>(), destination(run), {});
}

void CopyByReference::run(Run& run) const {
  const auto target = destination(run);
  const auto real = std::filesystem::weakly_canonical(source);
  if (real == std::filesystem::weakly_canonical(transfer::join(target.folder, target.name))) {
    throw invalid("CopyLocation is SourceLocation: " + real.native());
  }
  Body input = run.new_body();
  input.append(run.body());
  transfer::fetch(run, run.host().shared<LocalFiles>(), {{}, real.parent_path(), real.filename()}, {});
  transfer::deliver(run, run.join<transfer::Resource<LocalFiles>>(), target, {});
  run.body().assign(input);
}

}  // namespace sluice::file
