#include "context/functions.h"

#include <algorithm>
#include <array>

#include "base/error.h"
#include "base/hash.h"
#include "context/base_context.h"
#include "context/record.h"
#include "jinja/builtins.h"
#include "jinja/json.h"
#include "jinja/ops.h"
#include "yaml/yaml.h"

namespace flowstone {
namespace {

using jinja::Args;
using jinja::Values;
using jinja::Vm;

/// Several of dbt's functions give a default where their input is bad. Ctrl-C is no bad input.
template <typename Body>
Value or_default(const Value& fallback, Body body) {
  try {
    return body();
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInterrupted) throw;
    return fallback.is_absent() ? Value() : fallback;
  }
}

Value from_json(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto bound = args.bind("fromjson", {"string", "default"}, 1);
  const std::string_view text = jinja::expect_string(bound[0], "the argument of fromjson()");
  return or_default(bound[1], [&] { return jinja::from_json(text); });
}

Value to_json(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [value, fallback, sort_keys] = args.bind("tojson", {"value", "default", "sort_keys"}, 1);
  return jinja::to_json(value, {.sort_keys = sort_keys.truthy()});
}

Value from_yaml(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto bound = args.bind("fromyaml", {"value", "default"}, 1);
  return or_default(bound[1], [&] {
    return Yaml(make_source("fromyaml()", std::string(jinja::expect_string(bound[0], "the argument of fromyaml()"))))
        .value();
  });
}

Value as_yaml(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto bound = args.bind("toyaml", {"value", "default", "sort_keys"}, 1);
  return or_default(bound[1], [&] { return Value(to_yaml(bound[0], bound[2].truthy())); });
}

Value set(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto bound = args.bind("set", {"value", "default"}, 1);
  return or_default(bound[1], [&] { return jinja::make_set(bound[0]); });
}

Value set_strict(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  return jinja::make_set(args.bind("set_strict", {"value"})[0]);
}

class Zip final : public jinja::Iterator {
 public:
  explicit Zip(std::span<const Value> iterables) {
    for (const Value& iterable : iterables) sources_.push_back(jinja::make_iterator(iterable));
  }

  std::string_view type_name() const override { return "zip"; }
  Value next() override {
    Values row;
    for (const Value& source : sources_) {
      row.push_back(source.as<jinja::Iterator>()->next());
      if (row.back().is_absent()) return Value::absent();
    }
    return row.empty() ? Value::absent() : Value::tuple(std::move(row));
  }

 private:
  Values sources_;
};

Value zip_strict(Vm& /*vm*/, const Value& /*self*/, const Args& args) { return Value::make<Zip>(args.positional); }

Value zip(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  return or_default(args.keyword("default"), [&] { return Value::make<Zip>(args.positional); });
}

Value local_md5(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  return md5(jinja::expect_string(args.bind("local_md5", {"value"})[0], "the argument of local_md5()"));
}

/// For each key of `a`, the items that `b` lacks under that key, whatever their letter case.
Value diff_of_two_dicts(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [a, b] = args.bind("diff_of_two_dicts", {"dict_a", "dict_b"});
  const auto folded = [](const Value& value) { return lower(jinja::to_string(value)); };
  const Value left = jinja::to_dict(a);
  const Value right = jinja::to_dict(b);
  Value difference = Value::dict();
  for (const auto& entry : left.as_dict()) {
    Values missing = jinja::to_values(entry.value);
    bool shared = false;
    for (const auto& other : right.as_dict()) {
      if (folded(other.key) != folded(entry.key)) continue;
      shared = true;
      for (const Value& item : jinja::to_values(other.value))
        std::erase_if(missing, [&](const Value& v) { return folded(v) == folded(item); });
    }
    if (!shared || !missing.empty()) difference.as_dict().set_key(entry.key, Value::list(std::move(missing)));
  }
  return difference;
}

constexpr std::array<jinja::NamedMethod, 10> kPureFunctions = {{
    {"fromjson", from_json},
    {"tojson", to_json},
    {"fromyaml", from_yaml},
    {"toyaml", as_yaml},
    {"set", set},
    {"set_strict", set_strict},
    {"zip", zip},
    {"zip_strict", zip_strict},
    {"local_md5", local_md5},
    {"diff_of_two_dicts", diff_of_two_dicts},
}};

template <ErrorKind Kind>
Value raise(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  throw Error(Kind, jinja::to_string(args.bind("raise", {"msg", "node"}, 1)[0]));
}

Value warn(Vm& vm, const Value& /*self*/, const Args& args) {
  const BaseContext& context = BaseContext::of(vm);
  const std::string message = jinja::to_string(args.bind("warn", {"msg", "node"}, 1)[0]);
  context.events().warn({"JinjaLogWarning", Level::kWarn, message, context.node(), Value::dict({{"msg", message}})});
  return "";
}

Value relation_wrong_type(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [relation, expected, model] = args.bind("relation_wrong_type", {"relation", "expected_type", "model"}, 2);
  throw compilation_error("Trying to create {} {}, but it currently exists as a {}.", jinja::to_string(expected),
                          jinja::to_string(relation), jinja::to_string(jinja::get_attribute(relation, "type")))
      .hint("Drop it, or run with --full-refresh.");
}

Value missing_relation(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  throw compilation_error("Relation {} not found.",
                          jinja::to_string(args.bind("missing_relation", {"relation", "model"}, 1)[0]));
}

Value missing_config(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  throw compilation_error("The required config '{}' is not set.",
                          jinja::to_string(args.bind("missing_config", {"model", "name"})[1]));
}

Value missing_materialization(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [model, engine] = args.bind("missing_materialization", {"model", "adapter_type"});
  throw compilation_error("No materialization '{}' was found for adapter {}.",
                          jinja::to_string(jinja::get_attribute(jinja::get_attribute(model, "config"), "materialized")),
                          jinja::to_string(engine));
}

/// Each column is a dict with its `name` and `data_type`.
Value contract_error(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  const auto [declared, given] = args.bind("raise_contract_error", {"yaml_columns", "sql_columns"});
  const auto listed = [](const Value& columns) {
    Strings parts;
    for (const Value& column : jinja::to_values(columns))
      parts.push_back(jinja::to_string(column["name"]) + " " + jinja::to_string(column["data_type"]));
    return join(parts, ", ");
  };
  throw compilation_error(
      "This model has an enforced contract that failed. The contract says ({}), and the query gives ({}).",
      listed(declared), listed(given))
      .hint("Give the query and the contract the same columns, by name and data_type.");
}

Value column_type_missing(Vm& /*vm*/, const Value& /*self*/, const Args& args) {
  throw compilation_error("Contracted models require data_type to be defined for each column, but {} have none.",
                          jinja::to_string(args.bind("column_type_missing", {"column_names"})[0]));
}

Value warn_of_snapshot_types(Vm& vm, const Value& /*self*/, const Args& args) {
  const auto [time, updated] =
      args.bind("warn_snapshot_timestamp_data_types", {"snapshot_time_data_type", "updated_at_data_type"});
  const BaseContext& context = BaseContext::of(vm);
  context.events().warn({"SnapshotTimestampWarning", Level::kWarn,
                         fmt::format("The snapshot's time is of type {}, but `updated_at` is of type {}.",
                                     jinja::to_string(time), jinja::to_string(updated)),
                         context.node()});
  return "";
}

constexpr auto kExceptions = std::to_array<jinja::NamedMethod>({
    {"raise_cache_inconsistent", raise<ErrorKind::kRuntime>},
    {"raise_contract_error", contract_error},
    {"column_type_missing", column_type_missing},
    {"missing_materialization", missing_materialization},
    {"warn_snapshot_timestamp_data_types", warn_of_snapshot_types},
    {"raise_compiler_error", raise<ErrorKind::kCompilation>},
    {"raise_database_error", raise<ErrorKind::kDatabase>},
    {"raise_dependency_error", raise<ErrorKind::kRuntime>},
    {"raise_fail_fast_error", raise<ErrorKind::kRuntime>},
    {"raise_not_implemented", raise<ErrorKind::kRuntime>},
    {"warn", warn},
    {"relation_wrong_type", relation_wrong_type},
    {"missing_relation", missing_relation},
    {"missing_config", missing_config},
});

}  // namespace

jinja::Method find_pure_function(std::string_view name) { return jinja::find_method(kPureFunctions, name); }

Value exceptions_value() { return make_record("exceptions", {}, kExceptions); }

}  // namespace flowstone
