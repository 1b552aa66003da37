// What the active plugins declare about their parameters and settings, as far as it bears on what a message may change.
#pragma once

#include <map>
#include <set>
#include <sluice/host.hpp>

#include "document.hpp"

namespace sluice::configuration {

struct DeclaredParameter {
  std::vector<std::string> names;  ///< With its aliases, in lower case.
  std::string type;
  std::set<std::string, std::less<>> meanings;  ///< As `sluice activity list --json` names them.
  bool numbered = false;
  bool prefixed = false;
  bool grouped = false;
  bool secret = false;
  bool locked = false;
  bool guarded = false;

  bool is_called(std::string_view name) const;
};

/// An activity, a type of adapter, or the settings of a plugin or of the host.
struct Declared {
  std::vector<std::string> names;  ///< With its aliases, in lower case.
  std::string plugin;
  bool is_activity = false;
  bool says_meanings = false;  ///< Its plugin has declared its settings, and so vouches for the meanings.
  std::vector<DeclaredParameter> params;

  const DeclaredParameter* find(std::string_view name) const;
};

/// A parameter that a value of the configuration can become.
struct Use {
  const Declared* owner;
  const DeclaredParameter* param;

  bool any_header_sets_it() const { return owner->is_activity && !param->locked && !param->guarded; }
};

using Uses = std::vector<Use>;

/// True if any of them has this meaning.
bool means(const Uses& uses, std::string_view meaning);

struct Declarations {
  explicit Declarations(const Host& host);

  /// An activity or a type of adapter.
  const Declared* find(std::string_view name) const;
  const Declared* find_settings(std::string_view component) const;
  /// The name of the activity that the element of a short step stands for.
  std::string activity_of(std::string_view element) const;
  bool has_parameter(std::string_view name) const;

  /// An adapter's own parameter has one use. A value of a mapping, or an extra, has one in each activity that takes it.
  Uses uses_of(const Parameter& param) const;
  /// The same for an attribute of a step.
  Uses uses_in(std::string_view activity, std::string_view name) const;

  std::vector<Declared> all;                         ///< The activities and the types of adapter.
  std::vector<Declared> settings;                    ///< One for the host, and one for each active plugin.
  std::map<std::string, std::string> by_short_name;  ///< The names of the activities. The keys are in lower case.
  bool complete = true;  ///< False while a plugin is not active, so that what it declares is unknown.
};

}  // namespace sluice::configuration
