// Decides, for one step of one run, whose value each guarded parameter takes: the site's, or the sender's.
#pragma once

#include <sluice/extensions/guards.h>

#include "flow/flow.hpp"
#include "work/run.hpp"

namespace sluice::core {

class StepGuards {
 public:
  struct Ruling {
    std::size_t place = 0;  ///< Of the parameter in the declaration.
    std::string name{};
    sluice_standing standing = SLUICE_STANDING_NONE;
    std::string_view value{};  ///< It lasts until the run's headers change.
  };

  /// Leaves the rulings in a note for the activity, and traces each header that is ignored.
  /// `computed` has the results of the step's own {{...}}, and must outlive this.
  StepGuards(const Step& step, Run& run, const Values& computed);

  /// Null if nobody gives the parameter a value.
  const Ruling* find(std::size_t place) const;

  /// What the adapter or a resource mapping gives this step for a parameter. A sender can pick a mapping that is meant
  /// for another database than the step's own. The step then takes nothing from it, so that logins are never mixed.
  const Setting* site_setting(const Parameter& param) const;

 private:
  using Names = std::vector<std::string_view>;

  void rule_on_each_header(std::size_t place);
  void rule(std::size_t place, const Names& names);
  Ruling rank(const Parameter& param, const Names& names);
  const Setting* of_component(const Parameter& param, const Names& names) const;
  bool is_own(const Header& header) const;
  bool is_of_a_mapping(const Setting* setting) const;
  bool sender_picked_mapping() const;
  void refuse_evasion() const;

  const Step& step_;
  Run& run_;
  const std::vector<Parameter>& params_;
  const Values& computed_;
  std::vector<Ruling> rulings_;
  bool mapping_overruled_ = false;
};

}  // namespace sluice::core
