// A format is a class with static members, of which each function is optional. format.h has the rules.
//
//   struct Edi {   // provide_format<Edi>(plugin)
//     static constexpr std::string_view name = "edi";
//     static constexpr std::string_view media_types = "application/edifact|application/x-edi";  // The first is
//     written. static constexpr std::string_view options = "charset|release"; static void check(const ContentType&);
//     static void decode(Run&, const ContentType&, const Body&, const payload::Sink& json);
//     static void records(Run&, const ContentType&, const Body&, const RecordVisitor&);
//     static void encode(Run&, const ContentType&, const Body& json, std::string_view columns, const payload::Sink&);
//   };
#pragma once

#include <functional>
#include <sluice/plugin.hpp>
#include <sluice/services/format.hpp>

namespace sluice {
namespace abi {

/// Calls `convert(run, type, body)` for a C caller.
template <class Convert>
sluice_status with_format_input(void* host, sluice_run* handle, sluice_str type, const sluice_body* body,
                                sluice_error* error, Convert convert) {
  return guard(error, [&] {
    Run run(handle, *static_cast<Host*>(host));
    convert(run, ContentType::parse(view(type)), Body(const_cast<sluice_body*>(body)));
  });
}

inline RecordVisitor record_visitor(const sluice_record_visitor& raw) {
  const auto record = [&raw](const FormatRecord& one) {
    const auto headers = one.headers.to_abi();
    const sluice_format_record given{sizeof given,
                                     str(one.json),
                                     one.body != nullptr ? one.body->handle() : nullptr,
                                     {headers.data(), headers.size()},
                                     str(one.label),
                                     str(one.fault)};
    call(raw.record, raw.self, &given);
  };
  return {record, [&raw](std::string_view names) { call(raw.columns, raw.self, str(names)); }};
}

template <class T>
sluice_status decode_format(void* host, sluice_run* handle, sluice_str type, const sluice_body* body, sluice_sink json,
                            sluice_error* error) {
  return with_format_input(host, handle, type, body, error,
                           [&](Run& run, const ContentType& parsed, const Body& input) {
                             payload::Buffer buffer([&](std::string_view text) { write(json, text); });
                             T::decode(run, parsed, input, std::ref(buffer));
                             buffer.flush();
                           });
}

template <class T>
sluice_status visit_format(void* host, sluice_run* handle, sluice_str type, const sluice_body* body,
                           const sluice_record_visitor* visitor, sluice_error* error) {
  return with_format_input(host, handle, type, body, error,
                           [&](Run& run, const ContentType& parsed, const Body& input) {
                             T::records(run, parsed, input, record_visitor(*visitor));
                           });
}

template <class T>
sluice_status encode_format(void* host, sluice_run* handle, sluice_str type, const sluice_body* json,
                            sluice_str columns, sluice_sink bytes, sluice_error* error) {
  return with_format_input(host, handle, type, json, error,
                           [&](Run& run, const ContentType& parsed, const Body& input) {
                             payload::Buffer buffer([&](std::string_view text) { write(bytes, text); });
                             T::encode(run, parsed, input, view(columns), std::ref(buffer));
                             buffer.flush();
                           });
}

}  // namespace abi

template <class T>
void provide_format(Plugin& plugin) {
  sluice_format table{};
  table.size = sizeof table;
  table.self = &plugin.host();
  table.name = abi::str(T::name);
  table.media_type = abi::str(T::media_types.substr(0, T::media_types.find('|')));
  if constexpr (requires { T::options; }) {
    table.options = abi::str(T::options);
  }
  if constexpr (requires { &T::check; }) {
    table.check = [](void*, sluice_str type, sluice_error* error) {
      return abi::guard(error, [&] { T::check(ContentType::parse(abi::view(type))); });
    };
  }
  if constexpr (requires { &T::decode; }) {
    table.decode = abi::decode_format<T>;
  }
  if constexpr (requires { &T::records; }) {
    table.records = abi::visit_format<T>;
  }
  if constexpr (requires { &T::encode; }) {
    table.encode = abi::encode_format<T>;
  }
  plugin.provide(SLUICE_FORMAT_PREFIX + std::string(T::name) + SLUICE_FORMAT_SUFFIX, table);
  for (const std::string& media : split(T::media_types, "|")) {
    plugin.provide(SLUICE_MEDIA_TYPE_PREFIX + media + SLUICE_FORMAT_SUFFIX, table);
  }
}

}  // namespace sluice
