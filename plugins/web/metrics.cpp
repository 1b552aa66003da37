// What the commands report, in Prometheus's text format.
#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "call.hpp"

namespace web {
namespace {

std::string label(std::string_view name, const std::string& value) {
  std::string text = std::string(name) + "=\"";
  for (const char letter : value) {
    text += letter == '\n' ? "\\n" : letter == '"' || letter == '\\' ? std::string{'\\', letter} : std::string{letter};
  }
  return text + '"';
}

/// The samples of a family must stand together, in whatever order they are added.
class Exposition {
 public:
  void gauge(const std::string& name, std::string_view help, const std::string& labels, const Json& value) {
    add(family(name, "gauge", help), name, labels, value);
  }

  void counter(const std::string& name, std::string_view help, const std::string& labels, const Json& value) {
    add(family(name, "counter", help), name, labels, value);
  }

  std::string& family(const std::string& name, std::string_view type, std::string_view help) {
    std::string& text = families_[name];
    if (text.empty()) {
      text.append("# HELP sluice_" + name + ' ').append(help).append("\n# TYPE sluice_" + name + ' ').append(type);
      text += '\n';
    }
    return text;
  }

  static void add(std::string& family, const std::string& name, const std::string& labels, const Json& value) {
    const std::string number = value.is_boolean() ? (value.get<bool>() ? "1" : "0") : value.dump();
    family += "sluice_" + name + (labels.empty() ? "" : '{' + labels + '}') + ' ' + number + '\n';
  }

  std::string text() const {
    std::string whole;
    for (const auto& [name, family] : families_) {
      whole += family;
    }
    return whole;
  }

 private:
  std::map<std::string, std::string> families_;
};

double in_seconds(const Json& microseconds) { return microseconds.get<double>() / 1e6; }

/// Of a time such as 2026-03-01T12:00:00.000Z.
double seconds_since_1970(const std::string& time) {
  return static_cast<double>(sluice::parse_time(time).value_or(0)) / 1000;
}

void expose_host(Exposition& out, const Json& status, const Json& disk) {
  out.gauge("info", "The host's version and location id.",
            label("version", status.at("version")) + ',' + label("location_id", status.at("location_id")), 1);
  out.gauge("healthy", "1 if nothing keeps input from moving, and none is overdue.", "", status.at("healthy"));
  out.gauge("needs_attention", "1 if input is parked, or a queue holds dead letters.", "",
            !status.at("attention").empty());
  out.gauge("dead_letters", "Messages that were moved to a dead-letter queue, and lie there.", "",
            status.at("dead_letters"));
  out.gauge("start_time_seconds", "When the host started.", "", seconds_since_1970(status.at("started")));
  out.gauge("error_store_entries", "Entries of the error store.", "", status.at("parked"));
  out.gauge("open_intents", "Committed effects that have yet to be carried out.", "", status.at("open_intents"));
  out.gauge("disk_free_bytes", "Room on the store's disk.", "", disk.at("free"));
  out.gauge("disk_size_bytes", "The size of the store's disk.", "", disk.at("size"));
}

void expose_isolated(Exposition& out, const Json& process) {
  const std::string plugin = label("plugin", process.at("plugin"));
  out.gauge("isolated_up", "1 if the isolated plugin has a process.", plugin, process.at("id") != 0);
  out.gauge("isolated_memory_bytes", "The memory of its process.", plugin, process.at("memory_bytes"));
  out.gauge("isolated_memory_limit_bytes", "The memory at which that is ended.", plugin,
            process.at("memory_limit_bytes"));
  out.counter("isolated_cpu_seconds_total", "The CPU time of this version's processes.", plugin,
              process.at("cpu_seconds"));
  out.counter("isolated_restarts_total", "How many of those have ended unplanned.", plugin, process.at("restarts"));
}

void expose_process(Exposition& out, const Json& process) {
  out.gauge("resident_memory_bytes", "The host's resident memory.", "", process.at("resident_bytes"));
  out.gauge("threads", "The host's threads.", "", process.at("threads"));
  out.gauge("open_descriptors", "The host's open files and sockets.", "", process.at("descriptors"));
  out.gauge("max_descriptors", "How many files and sockets the host may have open.", "",
            process.at("descriptor_limit"));
}

void expose_flow(Exposition& out, const Json& flow, const Json& bounds) {
  const std::string labels = label("flow", flow.at("name"));
  out.counter("flow_runs_total", "Runs of the flow, failed ones too.", labels, flow.at("runs"));
  out.counter("flow_failures_total", "Runs that failed in the flow.", labels, flow.at("failures"));
  const std::string name = "flow_duration_seconds";
  std::string& histogram = out.family(name, "histogram", "The time that a run spends in the flow's steps.");
  std::uint64_t runs = 0;
  for (std::size_t place = 0; place <= bounds.size(); ++place) {
    runs += flow.at("histogram").at(place).get<std::uint64_t>();
    const std::string bound = place < bounds.size() ? Json(in_seconds(bounds[place])).dump() : "+Inf";
    Exposition::add(histogram, name + "_bucket", labels + ',' + label("le", bound), runs);
  }
  Exposition::add(histogram, name + "_sum", labels, in_seconds(flow.at("microseconds")));
  Exposition::add(histogram, name + "_count", labels, runs);
  for (const Json& step : flow.at("steps")) {
    const std::string both = labels + ',' + label("step", step.at("name"));
    out.counter("step_runs_total", "Runs that reached the step.", both, step.at("runs"));
    out.counter("step_failures_total", "Runs that failed in the step.", both, step.at("failures"));
    out.counter("step_seconds_total", "The time spent in the step.", both, in_seconds(step.at("microseconds")));
  }
}

void expose_adapters(Exposition& out, const Json& status, const Json& stats) {
  for (const Json& source : status.at("sources")) {
    const std::string labels = label("adapter", source.at("name"));
    const Json& last = source.at("last_success");
    out.gauge("adapter_last_success_timestamp_seconds", "When it last looked at its source without a fault, or 0.",
              labels, last.is_null() ? 0 : seconds_since_1970(last));
    if (const Json& facts = source.at("facts"); facts.contains("link")) {
      out.gauge("link_up", "1 if the bridge is connected to its broker.", labels, facts.at("link") == "up");
    }
  }
  for (const Json& source : stats.at("sources")) {
    const std::string labels = label("adapter", source.at("name"));
    out.gauge("adapter_faults", "Reasons why its input waits, or it cannot work.", labels, source.at("faults").size());
    out.gauge("adapter_overdue", "1 if input was due, and has not come.", labels, source.at("overdue"));
    for (const auto& outcome : source.at("outcomes").items()) {
      out.counter("adapter_runs_total", "Runs of its input.", labels + ',' + label("outcome", outcome.key()),
                  outcome.value());
    }
  }
}

void expose_queue(Exposition& out, const Json& queue) {
  const std::string labels = label("queue", queue.at("name"));
  const Json& oldest = queue.at("oldest");
  out.gauge("queue_messages", "The queue's depth.", labels, queue.at("depth"));
  out.gauge("queue_bytes", "The size of the bodies in the queue.", labels, queue.at("bytes"));
  out.gauge("queue_oldest_age_seconds", "How long its oldest message has waited, or 0.", labels,
            oldest.is_null() ? 0 : std::max(0.0, static_cast<double>(wall_time()) / 1000 - seconds_since_1970(oldest)));
}

void expose_own_metric(Exposition& out, const Json& metric) {
  const std::string plugin = metric.at("plugin");
  std::string name = "plugin_" + plugin + '_' + metric.at("name").get<std::string>();
  std::ranges::replace(name, '-', '_');
  std::string labels = label("plugin", plugin);
  for (const auto& one : metric.at("labels").items()) {
    labels += ',' + label(one.key(), one.value());
  }
  // In a help text, a line feed would end the line, and a backslash begins an escape.
  std::string help = metric.at("help");
  std::ranges::replace(help, '\n', ' ');
  std::ranges::replace(help, '\\', '/');
  Exposition::add(out.family(name, metric.at("type").get<std::string>(), help), name, labels, metric.at("value"));
}

}  // namespace

void serve_health(const Call& call) {
  const bool healthy = ask(call.host, sluice::Invocation("status")).at("healthy");
  call.reply(healthy ? 200 : 503, {{"healthy", healthy}});
}

void serve_metrics(const Call& call) {
  const Json status = ask(call.host, sluice::Invocation("status"));
  const Json stats = ask(call.host, sluice::Invocation("stats"));
  Exposition out;
  expose_host(out, status, stats.at("disk"));
  expose_process(out, stats.at("process"));
  expose_adapters(out, status, stats);
  for (const Json& flow : stats.at("flows")) {
    expose_flow(out, flow, stats.at("histogram_bounds"));
  }
  for (const Json& queue : ask(call.host, sluice::Invocation("queue list"))) {
    expose_queue(out, queue);
  }
  for (const Json& plugin : ask(call.host, sluice::Invocation("plugin list"))) {
    out.gauge("plugin_active", "1 if the plugin is ACTIVE.",
              label("plugin", plugin.at("name")) + ',' + label("version", plugin.at("version")),
              plugin.at("state") == "ACTIVE");
  }
  for (const Json& process : stats.at("isolated")) {
    expose_isolated(out, process);
  }
  for (const Json& metric : stats.at("metrics")) {
    expose_own_metric(out, metric);
  }
  call.exchange.respond(200, "text/plain; version=0.0.4; charset=utf-8", out.text());
}

Json take_sample(const sluice::Host& host) {
  std::uint64_t done = 0;
  std::uint64_t failed = 0;
  std::uint64_t backlog = 0;
  for (const Json stats = ask(host, sluice::Invocation("stats")); const Json& source : stats.at("sources")) {
    for (const auto& outcome : source.at("outcomes").items()) {
      (outcome.key() == "done" ? done : failed) += outcome.value().get<std::uint64_t>();
    }
  }
  for (const Json& queue : ask(host, sluice::Invocation("queue list"))) {
    backlog += queue.at("depth").get<std::uint64_t>();
  }
  return {{"time", wall_time()}, {"done", done}, {"failed", failed}, {"backlog", backlog}};
}

}  // namespace web
