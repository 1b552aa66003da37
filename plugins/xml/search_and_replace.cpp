#include <fmt/format.h>

#include <sluice/payload/charset.hpp>

#include "components.hpp"
#include "regular_expression.hpp"

namespace sluice::xml {
namespace {

class SearchAndReplace : public WholeBody, public WithNamespaces {
 public:
  static void describe(Spec<SearchAndReplace>& spec) {
    using S = SearchAndReplace;
    spec.name("XPDINTEG_SEARCH_AND_REPLACE_STRING").short_name("Replace");
    spec.summary("Replaces each match of a regular expression, or the text of each node that an XPath matches.");
    spec.details("It sets the header ReplacementCount.");
    spec.param("SearchString", &S::search_).guarded().required().help("The regular expression or the XPath.");
    spec.param("SearchStringType", &S::type_)
        .guarded()
        .choices({"VALUE", "XPATH"})
        .help("VALUE is a regular expression, for a body in UTF-8 or in its reply's character set.");
    spec.param("ReplacementString", &S::replacement_)
        .guarded()
        .required()
        .help("Text, in which <Name> is that header, <1> that group, and << one <. <NONE> is the empty text.");
    spec.param("MatchRequired", &S::match_required_)
        .guarded()
        .help("Whether input with no match is invalid. Without it, that holds for XPATH and not for VALUE.");
    WithNamespaces::describe(spec);
    WholeBody::describe(spec);
  }

  void configure() {
    payload::concerning("SearchString", [&] {
      if (type_ == Type::xpath) {
        payload::XPath::check(search_, &namespaces);
      } else {
        expression_.emplace(search_);
      }
    });
    const bool is_data = replacement_.from_header && !same_name(replacement_.value, "<NONE>");
    template_ = is_data ? ValueTemplate::literal(replacement_.value) : ValueTemplate(replacement_.value);
    template_.allow_groups(expression_ ? std::optional(expression_->groups()) : std::nullopt);
  }

  void run(Run& run) const {
    payload::load_whole_input(run);
    const std::uint64_t count = expression_ ? replace_text(run) : replace_nodes(run);
    run.set_header("ReplacementCount", std::to_string(count), HeaderType::int64);
  }

 private:
  enum class Type : std::uint8_t { value, xpath };

  /// How much longer than the longest input a result may be.
  static constexpr std::uint64_t most_growth = 4;

  std::uint64_t replace_text(Run& run) const {
    const std::string bytes = run.body().text(max_size);
    const std::string declared = bytes.starts_with(payload::utf8_mark) ? "" : payload::reply_charset(run);
    const std::string text =
        declared.empty() ? payload::Converter(payload::utf8, payload::utf8, "convert it with TransferMode ASCII")(bytes)
                         : payload::Converter(declared, payload::utf8, "the reply names that encoding")(bytes);
    // The mark is no part of the text, where it would keep ^ from matching.
    const auto mark = text.starts_with(payload::utf8_mark) ? payload::utf8_mark : std::string_view();
    const auto replaced = expression_->replace_all(std::string_view(text).substr(mark.size()), template_.pieces(run),
                                                   max_size * most_growth);
    if (replaced.count == 0 && match_required_.value_or(false)) {
      throw invalid(in_quotes(search_) + " matches nothing");
    }
    if (declared.empty()) {
      run.body().assign(mark);
      run.body().append(replaced.text);
    } else {
      // A reply keeps its character set, which an XML declaration in it may name too.
      payload::Converter back(payload::utf8, declared, "the reply is in that encoding, and keeps it");
      run.body().assign(back(std::string(mark) + replaced.text));
      payload::note_reply_charset(run, "charset=" + declared);
    }
    return replaced.count;
  }

  std::uint64_t replace_nodes(Run& run) const {
    const payload::XmlDocument document = document_of(run);
    const payload::XPath paths(document, namespaces);
    const payload::Selection found = paths.select(search_);
    if (found.value) {
      throw invalid(search_ + " gives a value, and no nodes whose text could be replaced");
    }
    if (found.nodes.empty()) {
      return match_required_.value_or(true) ? throw invalid(paths.no_match(search_)) : 0;
    }
    const std::string text = template_.text(run);
    if (text.size() * found.nodes.size() > max_size * most_growth) {
      throw invalid(fmt::format("the result would be longer than {} bytes", max_size * most_growth));
    }
    // Backwards, because a node's new text frees the nodes inside it.
    std::for_each(found.nodes.rbegin(), found.nodes.rend(), [&](xmlNode* node) { payload::set_text(node, text); });
    run.body().assign(document.bytes());
    return found.nodes.size();
  }

  std::string search_;
  Type type_ = Type::value;
  Traced<std::string> replacement_;
  std::optional<bool> match_required_;

  std::optional<RegularExpression> expression_;
  ValueTemplate template_;
};

}  // namespace

void add_search_and_replace(Plugin& plugin) { plugin.add<SearchAndReplace>(); }

}  // namespace sluice::xml
