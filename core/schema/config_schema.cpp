// Follows config/config_parser.cpp.
#include "base/xml.hpp"
#include "registry/settings.hpp"
#include "schema/site_schema.hpp"

namespace sluice::core {
namespace {

constexpr std::pair<const char*, const char*> entries[] = {
    {"queue", "A queue in the store."},
    {"topic", "A topic: each queue that subscribes gets a copy of each message."},
    {"adapter", "A source of input."},
    {"resource-mapping", "Headers and parameters for the input of one ResourceType."},
    {"component", "The settings of the host or of a plugin, or defaults for an activity."}};

bool is_entry(std::string_view name) {
  return std::ranges::any_of(entries, [&](const auto& entry) { return same_name(entry.first, name); });
}

/// The host takes any element without attributes for a wrapper. A schema can only list some.
void add_wrappers(const Element& parent, std::set<std::string>& names) {
  for (const Element& child : parent.children) {
    if (!is_entry(child.name) && child.attributes.empty() && is_xml_name(child.name) && !child.is("param")) {
      names.insert(child.name);
      add_wrappers(child, names);
    }
  }
}

class ConfigSchema {
 public:
  ConfigSchema(XsdWriter& xsd, const Catalog& catalog, const Config& config)
      : xsd_(xsd), catalog_(catalog), config_(config) {}

  void write() {
    xsd_.open("element").with("name", "sluice").document("The configuration of one home.").open("complexType");
    xsd_.open("group").with("ref", "entry").repeated(0).close();
    xsd_.attribute({"location-id", "The name of this site in messages."}).close(2);
    write_entries();
    write_queues();
    write_adapter();
    write_sections();
    write_param();
  }

 private:
  void field(std::string_view name, std::string_view help, const ValueSet& values = ValueSet::any()) {
    xsd_.element(name, xsd_.type_for(values), help, true);
  }

  void params() { xsd_.open("sequence").repeated(0).element("param", "param", "One parameter.").close(); }

  void write_entries() {
    std::set<std::string> wrappers{"adapters", "components",        "inbound", "outbound",
                                   "queues",   "resource-mappings", "topics"};
    Faults faults;
    FaultList ignored("", faults);
    if (const auto root = parse_xml(config_.text, "sluice", ignored)) {
      add_wrappers(*root, wrappers);
    }
    xsd_.open("group").with("name", "entry").open("choice");
    for (const auto& [name, help] : entries) {
      xsd_.element(name, name, help);
    }
    for (const std::string& name : wrappers) {
      xsd_.element(name, "wrapper", "Holds entries together.");
    }
    xsd_.close(2).open("complexType").with("name", "wrapper").with("mixed", "true");
    xsd_.open("group").with("ref", "entry").repeated(0).close(2);
  }

  void write_queues() {
    const ValueSet count{{}, {"0*[1-9][0-9]*"}};
    const AttributeRule purpose{"purpose", "A name by which flows can refer to it."};
    xsd_.open("complexType").with("name", "queue").open("all");
    field("queue-name", "The name under which its messages are stored. Default: its purpose.");
    field("jndi-key", "One more name by which flows can refer to it.");
    field("mode", "How strictly it keeps its order. Default: ordered.",
          ValueSet::one_of({"ordered", "sequential", "continuous"}));
    field("consumers", "How many runs take from a continuous queue at once, up to 64. Default: 4.", count);
    field("max-depth", "With this many messages it is full, and those who put must wait.", count);
    field("max-bytes", "The same for the size of their bodies.", count);
    field("duplicate-window", "For how long a message's id is remembered. Default: 24h.", ValueSet::duration());
    xsd_.close().attribute(purpose).close();

    xsd_.open("complexType").with("name", "topic").open("choice").repeated(0);
    field("topic-name", "Its name. Default: its purpose.");
    field("jndi-key", "One more name by which flows can refer to it.");
    field("subscription", "A queue that gets a copy of each message.");
    xsd_.close().attribute(purpose).close();
  }

  void write_adapter() {
    xsd_.open("complexType").with("name", "schedule").open("all");
    field("topic", "The topic of its triggers.", {{}, {"[A-Za-z0-9_\\-]+(/[A-Za-z0-9_\\-]+)*"}});
    field("interval", "The time between two polls. Default: 10s.", ValueSet::duration());
    field("startup-delay", "The time before the first poll.", ValueSet::duration());
    field("due", "By when input must have come, or the host needs attention.");
    field("meta-data", "A text for the adapter, whose type says what it means.");
    xsd_.close(2).open("complexType").with("name", "configuration");
    params();
    xsd_.close().open("complexType").with("name", "adapter").open("choice").repeated(0);
    xsd_.element("polling", "schedule", "When it looks for input, and which trigger it raises.");
    xsd_.element("listener", "schedule", "The same as <polling>.");
    xsd_.element("configuration", "configuration", "Its parameters. Any others become headers of its input.");
    std::vector<std::string> types;
    for (const auto& adapter : catalog_.adapters.all()) {
      std::ranges::copy(adapter->declaration.names(), std::back_inserter(types));
    }
    xsd_.close().attribute(
        {"type", "What it reads. `sluice adapter show` has each type's parameters.", ValueSet::one_of(types), true});
    xsd_.attribute({"name", "Its name, which no other adapter has.", ValueSet::any(), true}).close();
  }

  void write_sections() {
    xsd_.open("complexType").with("name", "resource-mapping");
    params();
    xsd_.attribute({"type", "The header ResourceType of the input that it is for.", ValueSet::any(), true});
    xsd_.attribute({"direction", "An inbound one is only for messages.", ValueSet::one_of({"inbound", "outbound"})});
    std::vector<std::string> names{host_settings().name};
    for (const Pin& plugin : catalog_.plugins) {
      names.push_back(plugin->plugin);
    }
    for (const auto& activity : catalog_.activities.all()) {
      std::ranges::copy(activity->declaration.names(), std::back_inserter(names));
    }
    xsd_.close().open("complexType").with("name", "component");
    params();
    xsd_.attribute({"name", "host, a plugin or an activity.", ValueSet::one_of(names), true}).close();
  }

  void write_param() {
    std::set<std::string> names;
    const auto add = [&](const Declaration& declaration) {
      for (const Parameter& param : declaration.params) {
        names.insert(param.example_name());
      }
    };
    add(host_settings());
    for (const auto& adapter : catalog_.adapters.all()) {
      add(adapter->declaration);
    }
    for (const Pin& plugin : catalog_.plugins) {
      if (plugin->settings) {
        add(*plugin->settings);
      }
    }
    xsd_.open("complexType").with("name", "param").open("simpleContent");
    xsd_.open("extension").with("base", xsd_.type_for({{}, {""}}));
    xsd_.attribute({"name", "The parameter's name.", ValueSet::any({names.begin(), names.end()}), true});
    xsd_.attribute({"value", "Its value. ${env:NAME} and ${file:PATH} bring in a secret.", ValueSet::any(), true});
    xsd_.close(3);
  }

  XsdWriter& xsd_;
  const Catalog& catalog_;
  const Config& config_;
};

}  // namespace

void write_config_schema(XsdWriter& xsd, const Catalog& catalog, const Config& config) {
  ConfigSchema(xsd, catalog, config).write();
}

}  // namespace sluice::core
