#include "collator.hpp"

#include <unicode/ucol.h>

#include <sluice/late_library.hpp>
#include <sluice/text.hpp>

// ICU's headers turn the name of each function into one with the version in it, and that is the one to look up.
#define ICU_NAME(name) #name
#define ICU_FUNCTION(name) library.function<decltype(name)>(ICU_NAME(name))

namespace sluice::xml {
namespace {

struct Icu {
  LateLibrary library{"libicui18n.so." U_ICU_VERSION_SHORT};
  decltype(&ucol_open) open = ICU_FUNCTION(ucol_open);
  decltype(&ucol_close) close = ICU_FUNCTION(ucol_close);
  decltype(&ucol_getLocaleByType) locale = ICU_FUNCTION(ucol_getLocaleByType);
  decltype(&ucol_setAttribute) set = ICU_FUNCTION(ucol_setAttribute);
  decltype(&ucol_strcollUTF8) compare = ICU_FUNCTION(ucol_strcollUTF8);
};

const Icu& icu() {
  static const Icu loaded;
  return loaded;
}

}  // namespace

Collator::Collator(const std::string& language, Case order) {
  UErrorCode status = U_ZERO_ERROR;
  collator_.reset(icu().open(language.c_str(), &status), icu().close);
  if (order != Case::of_language) {
    icu().set(collator_.get(), UCOL_CASE_FIRST, order == Case::upper_first ? UCOL_UPPER_FIRST : UCOL_LOWER_FIRST,
              &status);
  }
  // For a language that it does not know, ICU falls back to the general order, which it calls "root".
  const char* used = icu().locale(collator_.get(), ULOC_VALID_LOCALE, &status);
  const bool fell_back = used == nullptr || *used == '\0' || std::string_view(used).starts_with("root");
  if (status > U_ZERO_ERROR || (fell_back && !language.empty())) {
    throw invalid("the order of the language " + in_quotes(language) + " is not known");
  }
}

int Collator::compare(std::string_view one, std::string_view other) const {
  UErrorCode status = U_ZERO_ERROR;
  return icu().compare(collator_.get(), one.data(), static_cast<std::int32_t>(one.size()), other.data(),
                       static_cast<std::int32_t>(other.size()), &status);
}

}  // namespace sluice::xml
