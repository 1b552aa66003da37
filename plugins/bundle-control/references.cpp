#include "references.hpp"

#include <map>
#include <nlohmann/json.hpp>
#include <set>
#include <sluice/invocation.hpp>
#include <sluice/site_file.hpp>

namespace sluice::bundles {
namespace {

namespace fs = std::filesystem;

/// A step's attributes by their names in lower case. Its flow, its element and its text are among them, under names
/// that no attribute can have.
using Attributes = std::map<std::string, std::string>;
using Steps = std::vector<std::pair<const SiteXml::Element*, Attributes>>;

std::string text_in(const SiteXml::Element& step) {
  std::string text;
  for (const auto* child = step.FirstChild(); child != nullptr; child = child->NextSibling()) {
    text += child->ToText() != nullptr ? child->Value() : "";
  }
  return std::string(trim(text));
}

void add_steps_with_references(SiteXml::Element& holder, const std::string& flow, Steps& steps) {
  for (SiteXml::Element* step : SiteXml::children(holder)) {
    Attributes attributes{{" flow", flow}, {" element", lower(step->Name())}, {" text", text_in(*step)}};
    bool refers = false;
    for (const auto* given = step->FirstAttribute(); given != nullptr; given = given->Next()) {
      const std::string_view value = given->Value();
      attributes[lower(given->Name())] = value;
      refers =
          refers || value.find("${env:") != std::string_view::npos || value.find("${file:") != std::string_view::npos;
    }
    if (refers) {
      steps.emplace_back(step, std::move(attributes));
    }
    add_steps_with_references(*step, flow, steps);
  }
}

/// At any depth. The host resolves no reference in an element's text.
Steps steps_with_references(SiteXml& flow) {
  Steps steps;
  add_steps_with_references(flow.root(), SiteXml::get(flow.root(), "Name"), steps);
  return steps;
}

std::set<Attributes> installed_steps(const Host& host, const std::string& feature) {
  std::set<Attributes> steps;
  for (const nlohmann::json& flow : nlohmann::json::parse(Invocation("flow list").json(host))) {
    const std::string file = flow.at("file");
    if (file.find("/features/" + feature + '/') != std::string::npos && flow.at("state") != "broken") {
      SiteXml xml(host, file, read_site_file(host.home() / file), "Process");
      for (auto& step : steps_with_references(xml)) {
        steps.insert(std::move(step.second));
      }
    }
  }
  return steps;
}

void check_flow(const Host& host, const std::string& feature, SiteXml& flow) {
  const auto steps = steps_with_references(flow);
  const auto installed = steps.empty() ? std::set<Attributes>{} : installed_steps(host, feature);
  for (const auto& [element, attributes] : steps) {
    if (!installed.contains(attributes)) {
      throw flow.fault(*element,
                       "a feature that comes by message cannot add or change a step with a ${...}; give the secret in "
                       "the site's configuration, or run `sluice feature install` at the site");
    }
  }
}

}  // namespace

void refuse_new_references(const Host& host, const std::function<std::string(const std::string&)>& read) {
  SiteXml site(host, "site.xml", read("site.xml"), "site");
  for (SiteXml::Element* feature : SiteXml::children(site.root())) {
    for (const SiteXml::Element* part : SiteXml::children(*feature)) {
      if (SiteXml::is(*feature, "feature") && SiteXml::is(*part, "flow")) {
        const std::string file = fs::path(SiteXml::get(*part, "url")).lexically_normal();
        SiteXml flow(host, file, read(file), "Process");
        check_flow(host, SiteXml::get(*feature, "id"), flow);
      }
    }
  }
}

}  // namespace sluice::bundles
