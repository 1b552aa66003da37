#include "wire/services.hpp"

#include <sluice/text.hpp>

#include "wire/calls.hpp"

namespace sluice::wire {
namespace {

/// The `self` of a table that stands for one at the other end.
struct FarSelf {
  ServiceShape shape;
  std::uint32_t number;
  LineFinder with_line;
};

template <auto member, class... Parameters>
void point_across(sluice_status (*&function)(void*, Parameters...)) {
  function = [](void* self, Parameters... arguments) {
    const auto call_across = [&] {
      const auto& far = *static_cast<FarSelf*>(self);
      sluice_status status = SLUICE_FAILED;
      far.with_line([&](Line& line) { status = Far<member>::call(line, far.number, arguments...); });
      return status;
    };
    return guarded<sluice_status>(call_across, arguments...);
  };
}

struct KnownService {
  std::string_view prefix;
  std::string_view suffix;
  std::uint16_t sort;
  ServiceShape (*shape_of)(const void* table);
  std::shared_ptr<const void> (*make)(FarSelf self);
};

template <class Table, class Required, class Functions, class Texts>
struct Crossing;

/// The functions that are `Required` are given a proxy even if the provider lacks them, since callers do not look.
template <class Table, class Required, auto... functions, auto... texts>
struct Crossing<Table, Required, Members<functions...>, Members<texts...>> {
  using List = Members<functions...>;

  static ServiceShape shape_of(const void* given) {
    const Table table = core::copy_sized(static_cast<const Table*>(given));
    return {presence_in(table, List()), {std::string(abi::view(table.*texts))...}};
  }

  static std::shared_ptr<const void> make(FarSelf self) {
    const auto made = std::make_shared<std::pair<Table, FarSelf>>(Table{}, std::move(self));
    Table& table = made->first;
    ServiceShape& shape = made->second.shape;
    table.size = sizeof table;
    table.self = &made->second;
    shape.texts.resize(sizeof...(texts));
    ((table.*texts = abi::str(shape.texts[place_in<texts>(Members<texts...>())])), ...);
    (point_if<functions>(Required() || is_present<functions>(shape.functions, List()), table), ...);
    return {made, &table};
  }

  template <auto member>
  static void point_if(bool wanted, Table& table) {
    if (wanted) {
      point_across<member>(table.*member);
    }
  }

  static constexpr KnownService named(std::string_view prefix, std::string_view suffix) {
    return {prefix, suffix, table_sort<Table>, shape_of, make};
  }
};

using Confirmation = Crossing<sluice_confirmation, std::true_type, Members<&sluice_confirmation::retire>, Members<>>;
using Format =
    Crossing<sluice_format, std::false_type,
             Members<&sluice_format::check, &sluice_format::decode, &sluice_format::records, &sluice_format::encode>,
             Members<&sluice_format::name, &sluice_format::media_type, &sluice_format::options>>;
using Functions =
    Crossing<sluice_functions, std::true_type, Members<&sluice_functions::call>, Members<&sluice_functions::names>>;
using Http = Crossing<sluice_http, std::true_type, Members<&sluice_http::check, &sluice_http::send>, Members<>>;
using LocalFiles = Crossing<sluice_local_files, std::true_type, Members<&sluice_local_files::write>, Members<>>;

/// One without a suffix has just that name.
constexpr KnownService known_services[] = {
    Format::named(SLUICE_FORMAT_PREFIX, SLUICE_FORMAT_SUFFIX),
    Format::named(SLUICE_MEDIA_TYPE_PREFIX, SLUICE_FORMAT_SUFFIX),
    Functions::named(SLUICE_FUNCTIONS_PREFIX, SLUICE_FUNCTIONS_SUFFIX),
    Http::named(SLUICE_HTTP, ""),
    LocalFiles::named(SLUICE_LOCAL_FILES, ""),
    Confirmation::named("", SLUICE_CONFIRMATION_SUFFIX),
};

const KnownService* find_known(std::string_view given) {
  const std::string name = lower(given);
  const auto* found = std::ranges::find_if(known_services, [&](const KnownService& one) {
    return one.suffix.empty() ? name == one.prefix : name.starts_with(one.prefix) && name.ends_with(one.suffix);
  });
  return found != std::end(known_services) ? found : nullptr;
}

}  // namespace

std::optional<std::uint16_t> sort_of_service(std::string_view name) {
  const KnownService* known = find_known(name);
  return known != nullptr ? std::optional(known->sort) : std::nullopt;
}

ServiceShape shape_of_service(std::string_view name, const void* table) {
  const KnownService* known = find_known(name);
  return known != nullptr ? known->shape_of(table) : ServiceShape();
}

std::shared_ptr<const void> far_service(std::string_view name, ServiceShape shape, std::uint32_t number,
                                        LineFinder with_line) {
  return find_known(name)->make({std::move(shape), number, std::move(with_line)});
}

}  // namespace sluice::wire
