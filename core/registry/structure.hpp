// The elements that give a flow its structure. They are the host's own, but are described as activities are.
#pragma once

#include "registry/declaration.hpp"

namespace sluice::core {

/// Choice, Case, Otherwise, Try, Catch and Call, each with the attributes that only it has.
std::vector<Declaration> structure_elements();

}  // namespace sluice::core
