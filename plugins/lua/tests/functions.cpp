// A third party's plugin that offers functions.
#include <sluice/services/functions.hpp>

namespace {

using sluice::payload::Json;

Json echo(const sluice::FunctionArguments& arguments) { return {.type = Json::Type::list, .items = arguments}; }

Json refuse(const sluice::FunctionArguments& /*arguments*/) { throw sluice::invalid("not this one"); }

}  // namespace

SLUICE_PLUGIN(plugin) { sluice::provide_functions(plugin, "acme", {{"echo", echo}, {"refuse", refuse}}); }
