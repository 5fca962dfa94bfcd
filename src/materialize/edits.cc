#include "materialize/edits.h"

#include <memory>
#include <utility>

#include "context/draft_reading.h"
#include "materialize/schema_change.h"

namespace flowstone {

void publish_edits(Build& build, Edits edits, const Fit& fit) {
  const std::unique_ptr<Staged> staged = build.writer().stage_edits(std::move(edits));
  build.run_audit(*staged, fit);
  announce_types(build, fit);
  staged->publish(fit);
}

Edits edits_by_macros(Build& build, std::function<void()> macros) {
  const auto script = [&build, macros = std::move(macros)](const Relation& table) {
    if (table.identifier != build.relation.identifier) build.context.set(kDraftOfThis, relation_value(table));
    macros();
    build.context.set(kDraftOfThis, Value());
  };
  return {.target = build.relation, .script = script};
}

}  // namespace flowstone
