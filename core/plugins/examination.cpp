#include "plugins/examination.hpp"

#include <cxxabi.h>
#include <fmt/format.h>
#include <link.h>

#include <fstream>

#include "plugins/loaded_plugin.hpp"

namespace sluice::core {
namespace {

namespace fs = std::filesystem;

/// What the dynamic loader sees of a library.
class ElfFile {
 public:
  explicit ElfFile(const fs::path& path) : file_(path, std::ios::binary) {
    const auto header = read<ElfW(Ehdr)>(0, sizeof(ElfW(Ehdr))).front();
    const auto sections = read<ElfW(Shdr)>(header.e_shoff, header.e_shnum * sizeof(ElfW(Shdr)));
    for (const auto& section : sections) {
      if (section.sh_type == SHT_DYNSYM) {
        read_symbols(section, sections.at(section.sh_link));
      } else if (section.sh_type == SHT_DYNAMIC) {
        for (const auto& entry : read<ElfW(Dyn)>(section.sh_offset, section.sh_size)) {
          no_delete |= entry.d_tag == DT_FLAGS_1 && (entry.d_un.d_val & DF_1_NODELETE) != 0;
        }
      }
    }
  }

  bool no_delete = false;
  bool thread_destructors = false;
  std::vector<std::string> unique_symbols;

 private:
  template <class Item>
  std::vector<Item> read(std::uint64_t offset, std::uint64_t bytes) {
    std::vector<Item> items(bytes / sizeof(Item));
    file_.seekg(static_cast<std::streamoff>(offset));
    file_.read(reinterpret_cast<char*>(items.data()), static_cast<std::streamsize>(items.size() * sizeof(Item)));
    return items;
  }

  void read_symbols(const ElfW(Shdr) & table, const ElfW(Shdr) & strings) {
    auto names = read<char>(strings.sh_offset, strings.sh_size);
    names.push_back('\0');
    for (const auto& symbol : read<ElfW(Sym)>(table.sh_offset, table.sh_size)) {
      const char* name = &names.at(symbol.st_name);
      thread_destructors |= std::string_view(name).starts_with("__cxa_thread_atexit");
      if (ELF64_ST_BIND(symbol.st_info) == STB_GNU_UNIQUE) {
        const std::unique_ptr<char, void (*)(void*)> plain(__cxxabiv1::__cxa_demangle(name, nullptr, nullptr, nullptr),
                                                           std::free);
        unique_symbols.emplace_back(plain ? plain.get() : name);
      }
    }
  }

  std::ifstream file_;
};

void report_mapping(const fs::path& library, const Findings& report) {
  const ElfFile elf(library);
  if (elf.thread_destructors) {
    report({false,
            "it has a thread_local with a destructor, which keeps it mapped for as long as any thread that used it "
            "lives; keep such state in Host::shared"});
  }
  if (!is_mapped(library)) {
    return;
  }
  const auto& unique = elf.unique_symbols;
  report({true, "it stays mapped: " +
                    (elf.no_delete            ? "it is linked with -z nodelete"
                     : !unique.empty()        ? fmt::format("it exports {} unique symbols, such as {}; build it with "
                                                                   "sluice_add_plugin, which hides them",
                                                            unique.size(), unique.front())
                     : elf.thread_destructors ? "it has used a thread_local with a destructor"
                                              : "something has opened it with dlopen, and not closed it")});
}

void check_parameter(const Declaration& declaration, std::size_t place, const Config& config, const Findings& report) {
  const Parameter& param = declaration.params[place];
  const std::string subject = fmt::format("{}: parameter {}", declaration.name, param.name);
  if (param.help.empty() && !declaration.summary.empty()) {
    report({false, subject + " has no help"});
  }
  if (sounds_secret(param.name) && !param.has(SLUICE_PARAM_SECRET)) {
    report({false, subject + " sounds like a secret, and is not declared as one"});
  }
  for (const std::string& name : split(fmt::format("{}|{}", param.name, fmt::join(param.aliases, "|")), "|")) {
    if (const auto found = match_parameter(declaration, name); found && found->param != place && !param.repeats()) {
      report({true, fmt::format("{} cannot be given as {}, which is {}", subject, name,
                                declaration.params[found->param].name)});
    }
  }
  try {
    if (Value value{.text = param.fallback}; !value.text.empty() && param.type != SLUICE_PARAM_QUEUE) {
      parse_value(param, value, config);
    }
  } catch (const Error& error) {
    report({true, fmt::format("{}: its default {}", subject, error.what())});
  }
}

void check_declarations(const Offer& offer, const Config& config, const Findings& report) {
  const auto check = [&](const auto& items, bool needs_summary) {
    for (const auto& item : items) {
      const Declaration& declaration = item.declaration;
      if (needs_summary && declaration.summary.empty()) {
        report({false, declaration.name + " has no summary"});
      }
      for (std::size_t place = 0; place < declaration.params.size(); ++place) {
        check_parameter(declaration, place, config, report);
      }
    }
  };
  check(offer.activities, true);
  check(offer.adapters, true);
  check(offer.commands, false);
  for (std::size_t place = 0; offer.settings && place < offer.settings->params.size(); ++place) {
    check_parameter(*offer.settings, place, config, report);
  }
  for (const Activity& activity : offer.activities) {
    for (const std::string& name : activity.declaration.parameter_names()) {
      if (is_one_of(name, {"Name", "ActivityName", "When"})) {
        report({true, fmt::format("{}: a step cannot give a parameter called {}", activity.declaration.name, name)});
      }
    }
  }
}

void check_names(const LoadedPlugin& loaded, const std::vector<std::string>& taken_commands, const Findings& report) {
  std::vector<Pin> plugins = loaded.engine().plan.get()->catalog.plugins;
  std::erase_if(plugins, [&](const Pin& one) { return one->plugin == loaded.offer().plugin; });
  plugins.push_back(loaded.pin.lock());
  try {
    const Catalog names_are_free(plugins);
  } catch (const Error& error) {
    report({true, error.what()});
  }
  for (const PluginCommand& command : loaded.offer().commands) {
    if (std::ranges::count(taken_commands, command.declaration.name) > 0) {
      report({true, fmt::format("the command \"{}\" belongs to the host", command.declaration.name)});
    }
  }
}

std::ptrdiff_t count_entries(const char* folder) {
  return std::distance(fs::directory_iterator(folder), fs::directory_iterator());
}

/// A thread that has been joined is listed for a moment longer.
bool has_more_threads_than(std::ptrdiff_t before) {
  const auto deadline = Clock::now() + std::chrono::seconds(1);
  while (count_entries("/proc/self/task") > before && Clock::now() < deadline) {
    std::this_thread::sleep_for(Milliseconds(1));
  }
  return count_entries("/proc/self/task") > before;
}

}  // namespace

std::pair<std::string, std::string> examine(Engine& engine, const Triable& plugin, int cycles,
                                            const std::vector<std::string>& taken_commands, const Findings& report) {
  std::pair<std::string, std::string> identity;
  const fs::path& library = plugin.library;
  const Placement placement{plugin.is_isolated ? IsolatedBy::an_operator : IsolatedBy::nobody};
  bool starts = true;
  {
    LoadedPlugin loaded(engine, library, placement);
    identity = {loaded.offer().plugin, loaded.offer().version};
    check_declarations(loaded.offer(), *engine.plan.config(), report);
    check_names(loaded, taken_commands, report);
    for (const std::string& need : loaded.offer().needs) {
      if (!engine.plan.get()->catalog.services.find(need)) {
        report({false, fmt::format("it was not started, because no shipped plugin provides the service {}", need)});
        starts = false;
      }
    }
  }
  const auto cycle = [&] {
    if (LoadedPlugin loaded(engine, library, placement); starts) {
      loaded.start();
    }
  };
  // The first start may set up what its libraries keep for good.
  cycle();
  // Whatever an isolated plugin leaves behind ends with its process.
  if (plugin.is_isolated || is_python_plugin(library)) {
    return identity;
  }
  const auto threads = count_entries("/proc/self/task");
  const auto descriptors = count_entries("/proc/self/fd");
  for (int done = 1; done < cycles; ++done) {
    cycle();
  }
  if (has_more_threads_than(threads)) {
    report({true, "it leaves threads running when it stops, and their code is then gone"});
  }
  if (const auto more = count_entries("/proc/self/fd") - descriptors; more > 0) {
    report({true, fmt::format("it left {} descriptors open in {} starts", more, cycles - 1)});
  }
  report_mapping(library, report);
  return identity;
}

}  // namespace sluice::core
