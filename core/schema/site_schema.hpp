// The schema of a site's files, from what the active plugins declare. It has two roots, <Process> and <sluice>.
#pragma once

#include <set>

#include "registry/catalog.hpp"
#include "schema/xsd_writer.hpp"

namespace sluice::core {

/// A schema cannot say "any attribute that begins with Element." without allowing any attribute at all. All long steps
/// are one element, so no slip in any of them would be found. They get just those of such names that are `in_use`.
void write_flow_schema(XsdWriter& xsd, const Catalog& catalog, const Config& config,
                       const std::set<std::string>& in_use);

void write_config_schema(XsdWriter& xsd, const Catalog& catalog, const Config& config);

}  // namespace sluice::core
