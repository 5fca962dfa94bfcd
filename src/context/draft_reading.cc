#include "context/draft_reading.h"

#include "context/relation_object.h"
#include "engine/table_names.h"

namespace flowstone {

std::string reading_draft(const Runtime& runtime, const Node& model, const Relation& draft, std::string_view sql) {
  return with_stand_in(sql, runtime.engine.dialect(), runtime.relation_of(model), draft,
                       model.schema == runtime.engine.schema());
}

std::string reading_draft(Context& context, std::string_view sql) {
  const Value draft = context.lookup(Value::interned(kDraftOfThis));
  if (as_relation(draft) == nullptr) return std::string(sql);
  return reading_draft(context.runtime(), *context.node(), *as_relation(draft), sql);
}

Relation draft_or_itself(Context& context, const Relation& relation) {
  const Value draft = context.lookup(Value::interned(kDraftOfThis));
  const bool is_this = as_relation(draft) != nullptr && relation.schema == context.node()->schema &&
                       relation.identifier == context.node()->alias;
  return is_this ? *as_relation(draft) : relation;
}

}  // namespace flowstone
