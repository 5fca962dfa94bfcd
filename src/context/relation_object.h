#pragma once

#include "jinja/value.h"
#include "manifest/relation.h"

namespace flowstone {

class Context;

/// A relation as templates see it.
jinja::Value relation_value(Relation relation);
/// One that was found in the database. What the engine has to ask about it, `relation.x`, is its macro `_relation_x`.
jinja::Value found_relation_value(Relation relation, Context& context);
/// Null if the value is no relation.
const Relation* as_relation(const jinja::Value& value);
/// Throws if the value is no relation. `function` is for the error.
const Relation& expect_relation(const jinja::Value& value, std::string_view function);

/// The value of `api.Relation`.
jinja::Value relation_class();

/// The name of the CTE that stands for an ephemeral model.
std::string ephemeral_name(std::string_view alias);

}  // namespace flowstone
