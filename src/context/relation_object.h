#pragma once

#include "jinja/value.h"
#include "manifest/relation.h"

namespace flowstone {

/// A relation as templates see it.
jinja::Value relation_value(Relation relation);
/// Null if the value is no relation.
const Relation* as_relation(const jinja::Value& value);
/// Throws if the value is no relation. `function` is for the error.
const Relation& expect_relation(const jinja::Value& value, std::string_view function);

/// The value of `api.Relation`.
jinja::Value relation_class();

/// The name of the CTE that stands for an ephemeral model.
std::string ephemeral_name(std::string_view alias);

}  // namespace flowstone
