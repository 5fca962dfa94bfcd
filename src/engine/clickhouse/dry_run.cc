#include "engine/clickhouse/dry_run.h"

#include <string>
#include <utility>

#include "engine/clickhouse/strategy.h"

namespace flowstone::clickhouse {
namespace {

class DryBatch final : public DryRun {
 public:
  DryBatch(NodeBuild& build, const Comparer& comparer, const Store& store, Write write, Columns columns)
      : build_(build), store_(store), write_(std::move(write)), columns_(std::move(columns)) {
    batch =
        comparer.hold(build.db, "_flowstone_batch", select_cast(in_brackets(write_.query), columns_, build.dialect));
  }

  std::string preview() override {
    const Dialect& dialect = build_.dialect;
    const std::string rows = "select * from " + batch;
    const std::string replaced = replaced_rows(build_.db, dialect, write_.target,
                                               {write_.strategy, columns_, rows, write_.window, build_.config()});
    const std::string table = store_.unmerged.empty()
                                  ? write_.target.render()
                                  : fmt::format("{} as {}", store_.unmerged, dialect.quote(write_.target.identifier));
    const Strings parts = {
        select_cast(fmt::format("(select * from {} where not ifNull({}, 0))", table, replaced), columns_, dialect),
        rows};
    return store_.imitated ? store_.imitate(build_.db, "_flowstone_next", parts, {})
                           : in_brackets(join(parts, "\nunion all\n"));
  }

 private:
  NodeBuild& build_;
  const Store& store_;
  Write write_;
  Columns columns_;
};

}  // namespace

std::unique_ptr<DryRun> stage_dry_run(NodeBuild& build, const Comparer& comparer, const Store& store,
                                      const Write& write, const Columns& columns) {
  return std::make_unique<DryBatch>(build, comparer, store, write, columns);
}

}  // namespace flowstone::clickhouse
