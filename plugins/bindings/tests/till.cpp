// A third party's header bindings, and a body binding whose replies can be business exceptions.
#include <sluice/payload/fields.hpp>

namespace {

using namespace sluice;

/// A till's number in two bytes, and the format of what follows.
struct TillHeader {
  static constexpr std::string_view name = "till", title = "TILL", format = "TILLHDR";

  static HeaderReading read(const Bytes& rest, const DataFormat& own) {
    payload::FieldReader reader(rest, own);
    return {{{"Number", std::to_string(reader.integer(2))}}, 10, {reader.text(8)}};
  }

  static std::string write(const Headers& fields, const DataFormat& own, const DataFormat& next) {
    payload::FieldWriter writer(own);
    writer.integer(to_number(fields.get("Number")).value_or(0), 2);
    writer.text(next.name, 8);
    return writer.take();
  }
};

/// A count in two bytes, which gives that many empty fields.
struct LanesHeader {
  static constexpr std::string_view name = "lanes", title = "LANES", format = "LANES";

  static HeaderReading read(const Bytes& rest, const DataFormat& own) {
    Headers fields;
    for (auto lane = payload::FieldReader(rest, own).integer(2); lane > 0; --lane) {
      fields.set({"Lane" + std::to_string(lane), ""});
    }
    return {std::move(fields), 2, {}};
  }

  static std::string write(const Headers& fields, const DataFormat& own, const DataFormat& /*next*/) {
    payload::FieldWriter writer(own);
    writer.integer(std::ssize(fields), 2);
    return writer.take();
  }
};

struct Answer {
  static constexpr std::string_view name = "answer";

  static void read(Host& /*host*/, BindingMessage& message, const Bytes& body, const payload::Sink& xml) {
    message.business_exception = body.part(body.start(), 1) == "N";
    xml("<answer/>");
  }

  static void write(Host& /*host*/, BindingMessage& message, const Bytes& /*xml*/, const payload::Sink& body) {
    message.format.name = message.business_exception ? "REFUSAL" : "CONSENT";
    message.headers.front().fields.set({"Feedback", message.business_exception ? "65536" : "0"});
    body(message.business_exception ? "N" : "Y");
  }
};

}  // namespace

SLUICE_PLUGIN(plugin) {
  sluice::provide_header_binding<TillHeader>(plugin);
  sluice::provide_header_binding<LanesHeader>(plugin);
  sluice::provide_body_binding<Answer>(plugin);
}
