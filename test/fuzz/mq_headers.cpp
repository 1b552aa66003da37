// A header that can be read can be written, and is then read as the same.
#include "binding_input.hpp"
#include "bindings/components.hpp"

namespace {

using namespace sluice;

/// Stands in for the host, to which the plugin gives its bindings.
struct Registrar : sluice_registrar {
  Registrar() : sluice_registrar{&functions}, plugin(nullptr, this) {
    functions.add_service = [](sluice_registrar* self, sluice_str name, const void* table, sluice_error*) {
      if (abi::view(name).starts_with(SLUICE_HEADER_BINDING_PREFIX)) {
        static_cast<Registrar*>(self)->tables.push_back(static_cast<const sluice_header_binding*>(table));
      }
      return sluice_status{SLUICE_OK};
    };
    bindings::add_mq_headers(plugin);
  }

  sluice_registrar_api functions{};
  Plugin plugin;
  std::vector<const sluice_header_binding*> tables;
};

HeaderReading read_header(const sluice_header_binding& binding, std::string_view input, const sluice_data_format& own) {
  HeaderReading reading;
  const auto add = [](void* fields, const sluice_header* field, sluice_error* error) {
    return abi::guard(error, [&] { static_cast<Headers*>(fields)->set(Headers::from_abi(*field)); });
  };
  sluice_header_reading raw{sizeof raw, 0, {}, &reading.fields, add};
  abi::call(binding.read, binding.self, fuzz::bytes_of(input).to_abi(), &own, &raw);
  REQUIRE(raw.length <= input.size());
  reading.next = DataFormat::from_abi(raw.next);
  return reading;
}

}  // namespace

FUZZ_TARGET(input) {
  static const Registrar registrar;
  const sluice_header_binding& binding = *registrar.tables[fuzz::take_choice(input, registrar.tables.size())];
  const sluice_data_format own = fuzz::take_format(input).to_abi();
  sluice_data_format detected{};
  fuzz::accepts([&] { abi::call(binding.detect, binding.self, fuzz::bytes_of(input).to_abi(), &detected); });
  HeaderReading first;
  if (!fuzz::accepts([&] { first = read_header(binding, input, own); })) {
    return;
  }
  const auto fields = first.fields.to_abi();
  const sluice_data_format next = first.next.to_abi();
  std::string written;
  abi::call(binding.write, binding.self, sluice_headers{fields.data(), fields.size()}, &own, &next, abi::into(written));
  const HeaderReading second = read_header(binding, written, own);
  REQUIRE(second.next.name == first.next.name && second.fields.size() == first.fields.size());
  for (const Header& field : first.fields) {
    // A folder is padded to a multiple of four bytes.
    REQUIRE(field.name.ends_with("Length") || second.fields.get(field.name) == field.value);
  }
}
