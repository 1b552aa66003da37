#include "library.hpp"

#include <memory>
#include <sluice/text.hpp>
#include <type_traits>

namespace archives {
namespace {

locale_t utf8_locale() {
  using Owned = std::unique_ptr<std::remove_pointer_t<locale_t>, decltype(&::freelocale)>;
  static const Owned locale = [] {
    Owned made(::newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr), ::freelocale);
    if (!made) {
      throw sluice::unavailable("the locale C.UTF-8, which the names in archives need, cannot be loaded");
    }
    return made;
  }();
  return locale.get();
}

}  // namespace

const Library& library() {
  static const Library loaded;
  return loaded;
}

std::string complaint_of(archive* handle) {
  const char* text = library().error_string(handle);
  return std::string(sluice::trim(text != nullptr ? text : "libarchive gives no reason"));
}

NamesInUtf8::NamesInUtf8() : before_(::uselocale(utf8_locale())) {}

}  // namespace archives
