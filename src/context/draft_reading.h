#pragma once

#include <string>
#include <string_view>

#include "context/context.h"

// While a microbatch model is fully refreshed, its earlier batches are in a draft. Its template and its query read that
// wherever they read the model's table. `this` keeps the model's name, so that `'{{ this.name }}'` stores no draft's.
namespace flowstone {

/// The name under which a context holds that draft.
inline constexpr std::string_view kDraftOfThis = "_draft_of_this";

std::string reading_draft(const Runtime& runtime, const Node& model, const Relation& draft, std::string_view sql);

// Each gives back what it got unless the context holds a draft.
std::string reading_draft(Context& context, std::string_view sql);
Relation draft_or_itself(Context& context, const Relation& relation);

}  // namespace flowstone
