// Offers functions to expressions and to Map. functions.h has the rules. Link Sluice::json.
//
//   sluice::payload::Json shout(const sluice::FunctionArguments& arguments) {
//     return sluice::payload::Json::of(arguments.at(0).text + '!');
//   }
//
//   SLUICE_PLUGIN(plugin) { sluice::provide_functions(plugin, "acme", {{"shout", shout}}); }
#pragma once

#include <sluice/services/functions.h>

#include <functional>
#include <list>
#include <map>
#include <sluice/payload/json.hpp>
#include <sluice/plugin.hpp>
#include <string>
#include <vector>

namespace sluice {

using FunctionArguments = std::vector<payload::Json>;
using OfferedFunctions = std::map<std::string, std::function<payload::Json(const FunctionArguments&)>, std::less<>>;

/// `library` is the name before the dot.
inline void provide_functions(Plugin& plugin, std::string_view library, OfferedFunctions functions) {
  struct Library {
    OfferedFunctions functions;
    std::string names{};
  };
  Library& kept = plugin.host().shared<std::list<Library>>().emplace_back(Library{std::move(functions)});
  for (const auto& [name, function] : kept.functions) {
    kept.names += '|' + name;
  }
  const auto call = [](void* self, sluice_str name, sluice_str arguments, sluice_sink result, sluice_error* error) {
    return abi::guard(error, [&] {
      const OfferedFunctions& all = static_cast<const Library*>(self)->functions;
      const auto found = all.find(abi::view(name));
      if (found == all.end()) {
        throw invalid("there is no such function");
      }
      abi::write(result, found->second(payload::Json::parse(abi::view(arguments)).items).dump());
    });
  };
  plugin.provide(SLUICE_FUNCTIONS_PREFIX + std::string(library) + SLUICE_FUNCTIONS_SUFFIX,
                 sluice_functions{sizeof(sluice_functions), &kept, abi::str(kept.names), call});
}

}  // namespace sluice
