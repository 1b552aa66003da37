// From the text of parameters to an instance of an activity, adapter or command.
#pragma once

#include "config/config.hpp"
#include "registry/catalog.hpp"

namespace sluice::core {

struct Value {
  std::size_t param = 0;  ///< Its place in the declaration.
  std::string suffix{};
  std::string text{};
  std::int64_t number = 0;
  bool from_header = false;
  int line = 0;
  bool is_computed = false;  ///< The text is as it is written, and each run has its own result.

  /// The line does not count: a value that has moved in its file is the same.
  friend bool operator==(const Value& one, const Value& other) {
    return one.param == other.param && one.suffix == other.suffix && one.text == other.text &&
           one.from_header == other.from_header;
  }
};

using Values = std::vector<Value>;

/// The parameter and suffix that a name such as "Header2" stands for.
std::optional<Value> match_parameter(const Declaration& declaration, std::string_view name);

/// Checks `value.text` against the parameter's type, and brings it into the form that the plugin is given.
void parse_value(const Parameter& param, Value& value, const Config& config);

/// True if the text gives no value: it is empty, and the parameter is not one that may be empty text.
bool is_blank(const Parameter& param, std::string_view text);

bool has_value(const Values& values, std::size_t param);

/// Numbered values reach a plugin in the order of their numbers.
void sort_by_number(Values& values);

/// Gathers the values of one step or adapter, from the most to the least important source.
class Binder {
 public:
  /// `subject` begins each fault, such as `step "Write"`.
  Binder(const Declaration& declaration, const Config& config, std::string subject);

  /// Takes each setting that is a parameter which no earlier call gave. Returns those that are no parameter.
  Settings bind(const Settings& settings, FaultList& faults);
  /// Adds the defaults. Returns the required parameters that have no value and no fault yet.
  std::vector<const Parameter*> finish(int line, FaultList& faults);

  const Values& values() const { return values_; }

 private:
  void add(Value value, int line, FaultList& faults);

  const Declaration& declaration_;
  const Config& config_;
  std::string subject_;
  Values values_;
};

/// Calls `use` with the values as a plugin is given them.
void with_abi_values(const Values& values, const std::function<void(sluice_values)>& use);

/// Has the plugin make an object from the values. Whoever gets it must have the plugin destroy it.
void* create_object(const Declaration& declaration, const Values& values);

/// An object that a plugin made from values. It pins the plugin.
class Instance {
 public:
  Instance(Pin pin, const Declaration& declaration, const Values& values);

  void* get() const { return object_.get(); }
  sluice_guarantee guarantee() const;

 private:
  struct Destroy {
    const Offer* offer;
    const Declaration* declaration;
    void operator()(void* object) const;
  };

  Pin pin_;
  std::unique_ptr<void, Destroy> object_;
};

}  // namespace sluice::core
