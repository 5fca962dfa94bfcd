#pragma once

#include "jinja/value.h"
#include "manifest/relation.h"

namespace flowstone {

class Context;

/// A relation as templates see it.
jinja::Value relation_value(Relation relation);
/// A relation that was found in the database, as templates see it. For an attribute `x` that needs a query, it calls
/// the engine's macro `_relation_x`.
jinja::Value found_relation_value(Relation relation, Context& context);
/// The relation that a template value holds; null if the value is not a relation.
const Relation* as_relation(const jinja::Value& value);
/// The relation that a template value holds. Throws an error that names `function` if the value is not a relation.
const Relation& expect_relation(const jinja::Value& value, std::string_view function);

/// The value of `api.Relation`.
jinja::Value relation_class();

/// The name of the CTE that stands for an ephemeral model.
std::string ephemeral_name(std::string_view alias);

}  // namespace flowstone
