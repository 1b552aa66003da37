// What head office is told about a site.
#include <nlohmann/json.hpp>
#include <sluice/site_file.hpp>

#include "update.hpp"

namespace sluice::configuration {
namespace {

nlohmann::json ask_host(const Host& host, std::vector<std::string> words) {
  words.emplace_back("--json");
  return nlohmann::json::parse(host.command(words));
}

void print_attribute(tinyxml2::XMLPrinter& xml, const char* name, const nlohmann::json& value) {
  xml.PushAttribute(name, (value.is_string() ? value.get<std::string>() : value.dump()).c_str());
}

void print_list(tinyxml2::XMLPrinter& xml, const std::string& element, const nlohmann::json& items,
                std::initializer_list<const char*> fields) {
  const std::string plural = element + 's';
  xml.OpenElement(plural.c_str());
  for (const nlohmann::json& item : items) {
    xml.OpenElement(element.c_str());
    for (const char* field : fields) {
      print_attribute(xml, field, item.at(field));
    }
    xml.CloseElement();
  }
  xml.CloseElement();
}

std::string read_version_file(const std::filesystem::path& path) {
  const std::string bytes = read_site_file(path);
  std::string text(trim(std::string_view(bytes).substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0)));
  const auto is_control = [](unsigned char c) { return c < ' ' && c != '\t' && c != '\r' && c != '\n'; };
  const auto as_json = [&](auto on_bad_bytes) { return nlohmann::json(text).dump(-1, ' ', false, on_bad_bytes); };
  using enum nlohmann::json::error_handler_t;
  if (std::ranges::any_of(text, is_control) || as_json(ignore) != as_json(replace)) {
    throw invalid("the VersionFile " + path.native() + " is not text in UTF-8");
  }
  return text;
}

struct Retrieval {
  std::filesystem::path version_file;

  static void describe(Spec<Retrieval>& spec) {
    spec.name("XPDINTEG_CONFIG_RETRIEVAL_ACTIVITY")
        .summary("Lists the site's configuration, flows, plugins and versions as XML, with secrets masked.");
    spec.gives(Kind::text);
    spec.param("VersionFile", &Retrieval::version_file).locked().help("A text file of the site's own to include.");
  }

  void run(Run& run) const {
    const Host& host = run.host();
    tinyxml2::XMLPrinter xml;
    xml.PushDeclaration(R"(xml version="1.0" encoding="UTF-8")");
    xml.OpenElement("site");
    xml.PushAttribute("location-id", host.location_id().c_str());
    print_attribute(xml, "version", ask_host(host, {"status", "--even-if-unhealthy"}).at("version"));
    print_attribute(xml, "maintenance", ask_host(host, {"maintenance"}).at("maintenance"));
    if (!version_file.empty()) {
      xml.OpenElement("version-file");
      xml.PushText(read_version_file(version_file).c_str());
      xml.CloseElement();
    }
    const std::string text = host.command({"config", "show"});
    xml.OpenElement("configuration");
    if (const auto versions = ask_host(host, {"config", "versions"}); !versions.empty()) {
      print_attribute(xml, "version", versions.front().at("version"));
    }
    xml.PushText(text.c_str(), text.find("]]>") == std::string::npos);
    xml.CloseElement();
    print_list(xml, "flow", ask_host(host, {"flow", "list"}), {"name", "state", "file"});
    print_list(xml, "plugin", ask_host(host, {"plugin", "list"}), {"name", "version", "state"});
    xml.CloseElement();
    run.body().assign(xml.CStr());
  }
};

}  // namespace

void add_retrieval(Plugin& plugin) { plugin.add<Retrieval>(); }

}  // namespace sluice::configuration
