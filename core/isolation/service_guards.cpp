#include "isolation/service_guards.hpp"

#include <sluice/services/http.h>
#include <sluice/services/local_files.h>

#include <sluice/error.hpp>
#include <sluice/text.hpp>

#include "isolation/entitlement.hpp"

namespace sluice::core {
namespace {

struct GuardedFiles {
  std::shared_ptr<const void> provided;
  wire::Confinement confinement;
  sluice_local_files table{sizeof table, this, write};

  static sluice_status write(void* self, sluice_run* run, sluice_str path, const sluice_body* content,
                             sluice_creation_mode mode, sluice_error* error) {
    return abi::guard(error, [&] {
      const auto& guarded = *static_cast<GuardedFiles*>(self);
      if (!may_write(guarded.confinement, abi::view(path))) {
        throw failed("the plugin has no right to write " + in_quotes(abi::view(path)) +
                     "; it must declare the folder, or be given it as a parameter");
      }
      const auto& files = *static_cast<const sluice_local_files*>(guarded.provided.get());
      abi::call(files.write, files.self, run, path, content, mode);
    });
  }
};

}  // namespace

std::shared_ptr<const void> guard_service(std::string_view name, std::shared_ptr<const void> table,
                                          const wire::Confinement& confinement) {
  // A redirect or a proxy can lead to any port.
  if (same_name(name, SLUICE_HTTP) && std::ranges::count(confinement.connects, wire::Confinement::any_port) == 0) {
    throw unavailable("an isolated plugin can use " SLUICE_HTTP " only with the right to connect to any port");
  }
  if (same_name(name, SLUICE_LOCAL_FILES)) {
    const std::shared_ptr<GuardedFiles> guarded(new GuardedFiles{std::move(table), confinement});
    return {guarded, &guarded->table};
  }
  return table;
}

}  // namespace sluice::core
