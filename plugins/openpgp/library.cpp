#include "library.hpp"

namespace openpgp {

const Library& rnp() {
  static const Library loaded;
  return loaded;
}

void check(rnp_result_t result, std::string_view what) {
  if (result != RNP_SUCCESS) {
    throw sluice::failed("RNP cannot " + std::string(what) + ": " + rnp().result_to_string(result));
  }
}

}  // namespace openpgp
