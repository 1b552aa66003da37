// What head office is told about a site.
#include <nlohmann/json.hpp>
#include <sluice/invocation.hpp>
#include <sluice/payload/xml_writer.hpp>
#include <sluice/site_file.hpp>

#include "update.hpp"

namespace sluice::configuration {
namespace {

nlohmann::json ask_host(const Host& host, const std::string& command) {
  return nlohmann::json::parse(Invocation(command).even_if_negative().json(host));
}

std::string as_text(const nlohmann::json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); }

void write_list(payload::XmlWriter& xml, const std::string& element, const nlohmann::json& items,
                std::initializer_list<const char*> fields) {
  xml.open_block(element + 's');
  for (const nlohmann::json& item : items) {
    xml.open(element);
    for (const char* field : fields) {
      xml.attribute(field, as_text(item.at(field)));
    }
    xml.close();
  }
  xml.close();
}

std::string read_version_file(const std::filesystem::path& path) {
  const std::string bytes = read_site_file(path);
  std::string text(trim(std::string_view(bytes).substr(bytes.starts_with("\xef\xbb\xbf") ? 3 : 0)));
  if (!payload::is_xml_text(text)) {
    throw invalid("the VersionFile " + path.native() + " is not text in UTF-8");
  }
  return text;
}

struct Retrieval {
  std::filesystem::path version_file;

  static void describe(Spec<Retrieval>& spec) {
    spec.name("XPDINTEG_CONFIG_RETRIEVAL_ACTIVITY").short_name("GetConfig");
    spec.summary("Lists the site's configuration, flows, plugins and versions as XML, with secrets masked.");
    spec.gives(Kind::text);
    spec.param("VersionFile", &Retrieval::version_file).locked().help("A text file of the site's own to include.");
  }

  void run(Run& run) const {
    const Host& host = run.host();
    payload::XmlWriter xml(payload::XmlWriter::Layout::indented);
    xml.declaration().open_block("site").attribute("location-id", host.location_id());
    xml.attribute("version", as_text(ask_host(host, "status").at("version")));
    xml.attribute("maintenance", as_text(ask_host(host, "maintenance").at("maintenance")));
    if (!version_file.empty()) {
      xml.element("version-file", read_version_file(version_file));
    }
    const std::string text = Invocation("config show").text(host);
    xml.open("configuration");
    if (const auto versions = ask_host(host, "config versions"); !versions.empty()) {
      xml.attribute("version", as_text(versions.front().at("version")));
    }
    xml.verbatim(text).close();
    write_list(xml, "flow", ask_host(host, "flow list"), {"name", "state", "file"});
    write_list(xml, "plugin", ask_host(host, "plugin list"), {"name", "version", "state"});
    run.body().assign(xml.close().take());
  }
};

}  // namespace

void add_retrieval(Plugin& plugin) { plugin.add<Retrieval>(); }

}  // namespace sluice::configuration
