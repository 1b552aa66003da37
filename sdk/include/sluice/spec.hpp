#pragma once

#include <algorithm>
#include <list>
#include <sluice/host.hpp>
#include <sluice/kind.hpp>
#include <sluice/param.hpp>

namespace sluice {

/// The declaration of an activity, adapter or command T, which fills it in from `static void describe(Spec<T>&)`.
///
/// The host makes a T for each set of values. T may also have:
///   void configure();              checks and digests the values; an Error is a fault at that line of the flow
///   void configure(Host&);         the same, but it must have no effect outside: `sluice check` calls it too
///   Guarantee guarantee() const;   where that depends on the values
///   Kind gives(Kind given, Kind input) const;   which of the declared kinds follow from the one that it is given
template <class T>
class Spec {
 public:
  /// What the host holds as an instance.
  struct Instance {
    explicit Instance(Host& owner) : host(owner) {}

    static Instance& of(void* instance) { return *static_cast<Instance*>(instance); }

    Host& host;
    T object{};
  };

  explicit Spec(Host& host) : host_(host) {}

  Spec& name(std::string_view text) { return set(name_, text); }
  Spec& alias(std::string_view text) { return set(aliases_, aliases_ + '|' + std::string(text)); }
  /// The name of its element in a flow, as in <Put Queue="Out"/>.
  Spec& short_name(std::string_view text) { return set(short_name_, text); }
  /// One sentence.
  Spec& summary(std::string_view text) { return set(summary_, text); }
  /// Further paragraphs for the reference.
  Spec& details(std::string_view text) { return set(details_, text); }
  /// Any kind, if not said.
  Spec& takes(Kind kinds) { return set(declaration_.takes, static_cast<sluice_kind>(kinds)); }
  /// What it was given, if not said. For an adapter, the kind of its input.
  Spec& gives(Kind kinds) { return set(declaration_.gives, static_cast<sluice_kind>(kinds)); }
  /// Its effect is not part of the unit of work, and can repeat after a crash.
  Spec& at_least_once() { return set(declaration_.guarantee, SLUICE_AT_LEAST_ONCE); }
  /// Its element holds steps, which it runs on the run's own headers and body. See sluice/steps.hpp.
  Spec& holds_steps() { return set(declaration_.holds, SLUICE_HOLDS_IN_PLACE); }
  /// The same, but it runs them on items of these kinds.
  Spec& holds_steps_for_items(Kind kinds) { return holds(SLUICE_HOLDS_ITEMS, kinds); }
  /// The same, but each item gets a later run of its own.
  Spec& holds_steps_for_later(Kind kinds) { return holds(SLUICE_HOLDS_LATER, kinds); }
  /// For an adapter: it names its topics itself, or raises none.
  Spec& own_topics() { return set(adapter_flags_, SLUICE_ADAPTER_OWN_TOPICS); }

  /// A header that it reads, and that is none of its parameters.
  Spec& reads(std::string_view header) { return set(headers_, headers_ + '|' + std::string(header)); }
  /// It passes the run's headers on, in a message or an event, or it may read any of them.
  Spec& reads_all_headers() { return reads("*"); }

  /// Calls `declare`, and adds these meanings to each parameter that it declares.
  template <class Declare>
  void all_mean(Meaning meanings, Declare declare) {
    const auto earlier = std::ssize(params_);
    declare();
    std::for_each(std::next(params_.begin(), earlier), params_.end(), [&](Param& param) { param.means(meanings); });
  }

  /// Declares a member of T, or of one of its bases, as a parameter.
  template <class Member, class Owner>
  Param& param(std::string_view name, Member Owner::*member) {
    Param& param = params_.emplace_back(name);
    const auto initial = std::make_unique<T>();
    const Owner& owner = *initial;
    param.infer(owner.*member);
    setters_.emplace_back([member](Owner& object, const sluice_value& value) { Param::assign(object.*member, value); });
    return param;
  }

  std::uint32_t adapter_flags() const { return adapter_flags_; }

  /// Views that last as long as this does.
  const sluice_declaration* to_abi() {
    for (const Param& param : params_) {
      pointers_.push_back(&raw_params_.emplace_back(param.to_abi()));
    }
    declaration_.size = sizeof declaration_;
    declaration_.name = abi::str(name_);
    declaration_.aliases = abi::str(aliases_);
    declaration_.summary = abi::str(summary_);
    declaration_.details = abi::str(details_);
    declaration_.headers = abi::str(headers_);
    declaration_.short_name = abi::str(short_name_);
    declaration_.params = pointers_.data();
    declaration_.param_count = pointers_.size();
    declaration_.self = this;
    declaration_.create = [](void* self, sluice_values values, void** instance, sluice_error* error) {
      return abi::guard(error, [&] { *instance = static_cast<Spec*>(self)->create(values).release(); });
    };
    declaration_.destroy = [](void* instance) { delete &Instance::of(instance); };
    if constexpr (requires { &T::guarantee; }) {
      declaration_.guarantee_of = [](void* instance) {
        return static_cast<sluice_guarantee>(Instance::of(instance).object.guarantee());
      };
    }
    if constexpr (requires(const T& object) { Kind{object.gives(Kind::any, Kind::any)}; }) {
      declaration_.gives_of = [](void* instance, sluice_kind given, sluice_kind input) {
        return static_cast<sluice_kind>(Instance::of(instance).object.gives(Kind{given}, Kind{input}));
      };
    }
    return &declaration_;
  }

 private:
  template <class Field, class Value>
  Spec& set(Field& field, const Value& value) {
    field = value;
    return *this;
  }

  Spec& holds(sluice_holding how, Kind kinds) {
    declaration_.holds = how;
    return set(declaration_.item_kinds, static_cast<sluice_kind>(kinds));
  }

  std::unique_ptr<Instance> create(sluice_values values) const {
    auto instance = std::make_unique<Instance>(host_);
    for (const sluice_value* value : std::span(values.items, values.count)) {
      setters_[value->param](instance->object, *value);
    }
    if constexpr (requires { instance->object.configure(host_); }) {
      instance->object.configure(host_);
    } else if constexpr (requires { &T::configure; }) {
      instance->object.configure();
    }
    return instance;
  }

  Host& host_;
  std::string name_;
  std::string aliases_;
  std::string short_name_;
  std::string summary_;
  std::string details_;
  std::string headers_;
  std::uint32_t adapter_flags_ = 0;
  std::list<Param> params_;
  std::vector<std::function<void(T&, const sluice_value&)>> setters_;
  std::list<sluice_param> raw_params_;
  std::vector<const sluice_param*> pointers_;
  sluice_declaration declaration_{};
};

}  // namespace sluice
