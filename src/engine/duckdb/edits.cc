#include "engine/duckdb/edits.h"

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace flowstone::duckdb {
namespace {

class StagedEdits final : public Staged {
 public:
  StagedEdits(NodeBuild& build, Edits edits) : build_(build), edits_(std::move(edits)) {}

  std::optional<Relation> preview(const Fit& /*fit*/) override { return std::nullopt; }

  std::int64_t publish(const Fit& fit) override {
    const Relation& table = edits_.target;
    if (!fit.changes.retype.empty()) build_.dialect.alter_columns(build_.db, table, {.retype = fit.changes.retype});
    if (!fit.changes.add.empty())
      build_.call_macro("create_columns", {build_.value_of(table), build_.value_of(fit.changes.add)});
    for (const std::string& statement : edit_statements(edits_, fit.written, build_.dialect)) build_.db.run(statement);
    if (edits_.script) edits_.script(table);
    return rows;
  }

  void discard() override {}

 private:
  NodeBuild& build_;
  Edits edits_;
};

}  // namespace

std::unique_ptr<Staged> stage_in_place(NodeBuild& build, Edits edits) {
  return std::make_unique<StagedEdits>(build, std::move(edits));
}

}  // namespace flowstone::duckdb
