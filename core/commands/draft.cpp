// What an editor needs: a site's file without its secrets, its faults while it is typed, and a save that is checked.
#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/small_file.hpp"
#include "base/xml_draft.hpp"
#include "commands/groups.hpp"
#include "host/host.hpp"
#include "registry/secrets.hpp"

namespace sluice::core {
namespace {

namespace fs = std::filesystem;

/// The configuration, or a file that the host would read as a flow. It need not exist.
struct SiteFile {
  explicit SiteFile(const Call& call) : name(fs::path(call.text("file")).lexically_normal()), path(call.home / name) {
    const auto config = call.host->engine().plan.config();
    const HostSettings& host = config->host;
    const fs::path inside = path.lexically_relative((call.home / host.flow_folder).lexically_normal());
    const auto passed_over = [](const fs::path& part) {
      return part.native().starts_with('.') || same_name(part.native(), "samples");
    };
    if (!is_config() && (inside.empty() || std::ranges::any_of(inside, passed_over) ||
                         !lower(name).ends_with(lower(host.flow_extension)) || name != printable(name))) {
      throw invalid(fmt::format("\"{}\" is neither {} nor the name of a flow's file, such as {}", printable(name),
                                config_file, (host.flow_folder / ("Prices" + host.flow_extension)).native()));
    }
    if (fs::exists(path)) {
      bytes = read_small_file(path);
    }
  }

  bool is_config() const { return name == config_file; }
  std::string revision() const { return bytes ? fmt::format("{:016x}", std::hash<std::string>()(*bytes)) : "none"; }

  std::string name;
  fs::path path;
  std::optional<std::string> bytes;
};

std::string read_draft(const Call& call) {
  std::string text;
  call.console.read(call.text("draft"), [&](std::string_view piece) { append_small(text, piece, "the draft"); });
  return text;
}

void check_as_flow(const Plan& plan, FlowFile file, Log& secrets, Faults& faults) {
  file.mask_secrets(SecretNames(plan.catalog), secrets);
  const auto draft = std::make_shared<const FlowFile>(std::move(file));
  const fs::path own = (plan.config->home / draft->path).lexically_normal();
  std::vector<std::shared_ptr<const FlowFile>> files{draft};
  std::vector<const Flow*> in_force;
  for (const FlowEntry& entry : plan.flows) {
    const FlowFile& other = *entry.flow->file;
    if (entry.shadowed || (plan.config->home / other.path).lexically_normal() == own) {
      continue;
    }
    if (!other.name.empty() && same_name(other.name, draft->name)) {
      faults.push_back(
          {draft->path, draft->line, fmt::format("{} already has a flow called \"{}\"", other.path, other.name)});
    } else if (!other.has_trigger || !entry.flow->calls.empty()) {
      files.push_back(entry.flow->file);
      in_force.push_back(entry.flow.get());
    }
  }
  const auto flows = Checker(*plan.config, plan.catalog).check(files);
  std::ranges::copy(flows.front()->faults, std::back_inserter(faults));
  // A draft that is sound by itself can still break a flow that calls it.
  for (std::size_t place = 0; place < in_force.size() && flows.front()->faults.empty(); ++place) {
    if (in_force[place]->faults.empty()) {
      std::ranges::copy(flows[place + 1]->faults, std::back_inserter(faults));
    }
  }
}

/// Gives the file's new content, and adds its faults.
std::string examine_draft(const Call& call, const SiteFile& file, std::string_view draft, Faults& faults) {
  FaultList list(file.name, faults);
  std::string text = from_draft(draft, file.bytes.value_or(""),
                                file.is_config() ? SiteFileKind::configuration : SiteFileKind::flow, list);
  const auto plan = call.host->engine().plan.get();
  // The host's own log must not learn each half-typed password, and mask those letters for ever.
  Log secrets;
  if (file.is_config()) {
    Config config = call.host->configs().parse(text, faults);
    SecretNames(plan->catalog).mark(config, secrets);
    const Checker checker(config, plan->catalog);
    std::ranges::copy(checker.config_faults(), std::back_inserter(faults));
  } else {
    check_as_flow(*plan, parse_flow(file.name, text, call.home), secrets, faults);
  }
  for (Fault& fault : faults) {
    fault.message = call.host->engine().log.mask(secrets.mask(fault.message));
  }
  std::ranges::stable_sort(faults, {}, &Fault::line);
  return text;
}

void open_draft(Call& call) {
  const SiteFile file(call);
  if (!file.bytes) {
    throw not_found("there is no file " + file.name);
  }
  const SecretNames secrets(call.host->engine().plan.get()->catalog);
  const std::string text =
      to_draft(*file.bytes, [&](std::string_view name, std::string_view value) { return secrets.hides(name, value); });
  if (call.json) {
    call.report({{"file", file.name}, {"revision", file.revision()}, {"text", text}});
  } else {
    call.console.print(text);
  }
}

void check_draft(Call& call) {
  Faults faults;
  examine_draft(call, SiteFile(call), read_draft(call), faults);
  call.status = faults.empty() ? 0 : 1;
  if (!call.json) {
    return call.console.print((faults.empty() ? "no faults" : list_faults(faults)) + '\n');
  }
  Json list = Json::array();
  for (const Fault& fault : faults) {
    list.push_back({{"file", fault.file}, {"line", fault.line}, {"message", fault.message}});
  }
  call.report({{"ok", faults.empty()}, {"faults", list}});
}

/// Calls `change(SiteFile)` while nothing else changes the host, which then takes up the result.
void change_site_file(Call& call, std::string_view outcome, bool must_exist,
                      const std::function<void(const SiteFile&)>& change) {
  call.host->with_plugins([&](PluginAdmin&) {
    const SiteFile file(call);
    if (!file.bytes && must_exist) {
      throw not_found("there is no flow file " + file.name);
    }
    if (call.has("revision") && call.text("revision") != file.revision()) {
      throw failed(file.name +
                   (call.text("revision") == "none" ? " exists already" : " has changed since it was opened"));
    }
    change(file);
    call.host->maintain();
    call.conclude({{"file", file.name}, {"revision", SiteFile(call).revision()}},
                  fmt::format("{} {}", outcome, file.name));
  });
}

void save_draft(Call& call) {
  const std::string draft = read_draft(call);
  change_site_file(call, "saved", false, [&](const SiteFile& file) {
    Faults faults;
    const std::string text = examine_draft(call, file, draft, faults);
    // As with `config apply`, an adapter whose plugin is stopped does not block every change.
    std::erase_if(faults, [&](const Fault& fault) { return file.is_config() && fault.wants_plugin(); });
    if (!faults.empty()) {
      throw invalid(list_faults(faults) + "\nnothing was saved");
    }
    if (file.is_config()) {
      call.host->apply_config(text);
    } else {
      replace_small_file(file.path, text);
    }
  });
}

void delete_flow_file(Call& call) {
  change_site_file(call, "deleted", true, [](const SiteFile& file) {
    if (file.is_config() || !fs::remove(file.path)) {
      throw invalid("there is no flow file " + file.name);
    }
    sync_folder(file.path.parent_path());
  });
}

}  // namespace

void add_draft_commands(Commands& commands) {
  using Needs = Command::Needs;
  const Parameter file = argument("file", "etc/sluice.xml, or a flow's file as `sluice flow list --json` names it.");
  const Parameter draft = argument("draft", "The file with the new text, or - for standard input.");
  const Parameter revision =
      option("revision", "Refuse unless the file is still as `draft open --json` found it; none for a new file.");
  commands.push_back({"draft open",
                      "Print a flow's file or the configuration for editing, with its secrets masked.",
                      Needs::plugins,
                      {file},
                      open_draft,
                      "It is in UTF-8, whatever the file's encoding. A mask that is left as it is keeps its secret."});
  commands.push_back({"draft check",
                      "Check a draft as if it were that file.",
                      Needs::plugins,
                      {file, draft},
                      check_draft,
                      "The exit status is 1 if it has a fault."});
  commands.push_back({"draft save",
                      "Check a draft, and put it in force as that file.",
                      Needs::home,
                      {file, draft, revision},
                      save_draft});
  commands.push_back({"draft delete",
                      "Delete a flow's file. Its input waits, unless another flow subscribes to it.",
                      Needs::home,
                      {file, revision},
                      delete_flow_file});
}

}  // namespace sluice::core
