#include "column_words.hpp"

#include <set>
#include <sluice/csv/column_names.hpp>
#include <sluice/text.hpp>

namespace sluice::csv {
namespace {

constexpr std::string_view stand_ins = "- -- ? n/a #n/a n.a. na nan none null \\n tbd unknown";

constexpr std::string_view for_numbers =
    "free gratis frei kostenlos gratuit nil zero tba tbc poa pending missing absent error soldout outofstock "
    "onrequest unlimited";

constexpr std::string_view sure_names =
    "name firstname lastname fullname surname description sku vorname nachname bezeichnung nom nombre naam";

constexpr std::string_view common_words =
    "account action active address amount area article author branch brand capital category city class client code "
    "color colour comment comments company contact continent count country county currency customer date department "
    "description district division email employee enabled feature file first full gender group home host id item job "
    "key label language last level location manager member message model name no note notes number office order owner "
    "path person phone position price priority product project province qty quantity reason region remark role shop "
    "site size source state status store street subject sum supplier target task team text time title total town type "
    "unit url user username value vendor warehouse "
    "age average balance cost day distance duration height hours length max mean min month percent points population "
    "rank rate rating revenue salary sales score stock volume weight width year "
    // German, French, Spanish, Italian, Dutch, Russian, Japanese and Chinese.
    "abteilung anzahl artikel bemerkung datum farbe filiale firma kategorie kunde land lieferant menge mitarbeiter nr "
    "nummer ort preis produkt stadt strasse straße typ wert "
    "adresse catégorie couleur libellé magasin pays prénom prix produit société statut ville "
    "apellido categoría ciudad cliente departamento dirección empresa estado país precio producto tienda tipo "
    "categoria città cognome indirizzo negozio nome paese prezzo prodotto stato "
    "adres afdeling klant plaats prijs "
    "адрес город имя название страна товар фамилия "
    "名前 氏名 住所 都市 部署 姓名 名称 地址 城市 部门";

/// Common words that are values just as often, unless they are part of a name such as "Home Town".
constexpr std::string_view also_values =
    "active client customer enabled first full home last manager max member no office owner sales supplier user vendor "
    "warehouse";

using Words = std::set<std::string, std::less<>>;

template <const std::string_view& list>
bool is_listed(std::string_view word) {
  static const Words words = [] {
    const auto all = split(list, " ");
    return Words(all.begin(), all.end());
  }();
  return words.contains(word);
}

/// True if the key is a common word, or up to `most` of them joined.
bool has_only_common_words(std::string_view key, int most) {
  if (is_listed<common_words>(key)) {
    return true;
  }
  for (std::size_t length = 2; most > 1 && length < key.size(); ++length) {
    if (is_listed<common_words>(key.substr(0, length)) && has_only_common_words(key.substr(length), most - 1)) {
      return true;
    }
  }
  return false;
}

}  // namespace

bool is_stand_in(std::string_view cell) { return is_listed<stand_ins>(lower(cell)); }

bool can_replace_number(std::string_view cell) { return is_listed<for_numbers>(column_key(cell)); }

bool is_sure_name(std::string_view cell) { return is_listed<sure_names>(column_key(cell)); }

bool is_often_a_value(std::string_view cell) { return is_listed<also_values>(column_key(cell)); }

bool is_common_name(std::string_view cell) {
  constexpr std::size_t longest = 40;
  return cell.size() <= longest && has_only_common_words(column_key(cell), 3);
}

}  // namespace sluice::csv
