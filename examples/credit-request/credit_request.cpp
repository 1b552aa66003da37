// A body binding for the format FCREDRQ, and a selector for the queue on which such messages end up as dead letters.
// A layout cannot say this record, whose sort code changes its shape and whose amount is two integers:
//
//   Surname 32, AccountId 8, SortCode 6, two NULs, Amount and SubAmount as integers of 4 bytes, Currency 4
#include <sluice/payload/fields.hpp>
#include <sluice/payload/xml.hpp>
#include <sluice/payload/xml_text.hpp>

namespace {

namespace payload = sluice::payload;
using sluice::invalid;

/// In the pattern, 9 stands for any digit.
bool fits(std::string_view text, std::string_view pattern) {
  return std::ranges::equal(text, pattern, [](char letter, char wanted) {
    return wanted == '9' ? letter >= '0' && letter <= '9' : letter == wanted;
  });
}

std::string read_text(payload::FieldReader& reader, std::size_t length) {
  std::string text = reader.text(length);
  if (!payload::is_xml_text(text)) {
    throw reader.fault("the text has a control character");
  }
  return text;
}

std::string read_digits(payload::FieldReader& reader, std::size_t count) {
  std::string digits = reader.text(count);
  if (!fits(digits, std::string(count, '9'))) {
    throw reader.fault(std::to_string(count) + " digits belong here");
  }
  return digits;
}

std::string read_amount(payload::FieldReader& reader) {
  const std::int64_t major = reader.integer();
  const std::int64_t minor = reader.integer();
  if (std::abs(minor) > 99 || major * minor < 0) {
    throw reader.fault("SubAmount is " + std::to_string(minor) + ", and not hundredths with the sign of Amount");
  }
  return payload::Decimal::parse(std::to_string(major * 100 + minor), 0).text(2);
}

std::string field(const payload::XmlDocument& request, std::string_view name, std::string_view pattern = {}) {
  for (const xmlNode* child : payload::children_of(request.root())) {
    if (payload::as_text(child->name) == name) {
      std::string text = payload::text_of(child);
      if (!pattern.empty() && !fits(text, pattern)) {
        throw invalid(std::string(name) + " must look like " + std::string(pattern));
      }
      return text;
    }
  }
  throw invalid("the credit request has no " + std::string(name));
}

struct CreditRequest {
  static constexpr std::string_view name = "credit-request";
  static constexpr std::string_view format = "FCREDRQ";

  static void read(sluice::Host& /*host*/, sluice::BindingMessage& message, const sluice::Bytes& body,
                   const payload::Sink& sink) {
    payload::FieldReader reader(body, message.format);
    if (!message.format.name.empty() && message.format.name != format) {
      throw reader.fault("the body has the format " + message.format.name + ", and not FCREDRQ");
    }
    std::string xml = "<c:CreditRequest xmlns:c=\"urn://sample\">";
    payload::append_element(xml, "Surname", read_text(reader, 32));
    payload::append_element(xml, "AccountId", read_digits(reader, 8));
    payload::append_element(xml, "SortCode", read_digits(reader, 6).insert(4, "-").insert(2, "-"));
    reader.bytes(2);
    payload::append_element(xml, "Amount", read_amount(reader));
    payload::append_element(xml, "Currency", read_text(reader, 4));
    if (reader.left() > 0) {
      throw reader.fault("Currency is the last field, and more bytes follow");
    }
    sink(xml + "</c:CreditRequest>");
  }

  static void write(sluice::Host& /*host*/, sluice::BindingMessage& message, const sluice::Bytes& xml,
                    const payload::Sink& sink) {
    if (xml.size() > payload::largest_tree) {
      throw invalid("this is too long for a credit request");
    }
    const payload::XmlDocument request(xml.feed());
    const auto hundredths = sluice::to_number(payload::Decimal::parse(field(request, "Amount"), 2).text(0));
    if (!hundredths) {
      throw invalid("Amount is too large");
    }
    payload::FieldWriter writer(message.format);
    writer.text(field(request, "Surname"), 32);
    writer.text(field(request, "AccountId", "99999999"), 8);
    writer.text(field(request, "SortCode", "99-99-99").erase(5, 1).erase(2, 1), 6);
    writer.integer(0, 2);
    writer.integer(*hundredths / 100);
    writer.integer(*hundredths % 100);
    writer.text(field(request, "Currency"), 4);
    sink(writer.take());
    message.format.name = format;
    // A request is never a business exception: only a reply can be.
    message.business_exception = false;
  }
};

struct DeadLetterSelector {
  static constexpr std::string_view name = "dead-letter";
  static constexpr std::string_view not_authorized = "2035";

  static std::string select(const sluice::BindingMessage& message, const sluice::Bytes& /*body*/) {
    std::string function = message.format.name;
    for (const sluice::BoundHeader& header : message.headers) {
      if (header.title == "MQDLH") {
        function = header.fields.get("Reason") == not_authorized ? "ReportNoAuthority" : "cancel" + message.format.name;
      }
    }
    return function;
  }
};

}  // namespace

SLUICE_PLUGIN(plugin) {
  sluice::provide_body_binding<CreditRequest>(plugin);
  sluice::provide_function_selector<DeadLetterSelector>(plugin);
}
