#include "engine/duckdb/dry_run.h"

#include <string>
#include <utility>

#include "engine/duckdb/writer.h"

namespace flowstone::duckdb {
namespace {

class DryBatch final : public DryRun {
 public:
  DryBatch(NodeBuild& build, const Comparer& comparer, const Store& store, Write write, Columns columns)
      : build_(build), comparer_(comparer), store_(store), write_(std::move(write)), columns_(std::move(columns)) {
    batch =
        comparer.hold(build.db, "_flowstone_batch", select_cast(in_brackets(write_.query), columns_, build.dialect));
  }

  /// The copy has the table's own name, since predicates may use that.
  std::string preview() override {
    Write on_copy = write_;
    on_copy.target = {.identifier = write_.target.identifier, .type = "table"};
    copy_ = comparer_.hold(build_.db, on_copy.target.render(), select_cast(store_.rows(), columns_, build_.dialect));
    run_strategy(build_, on_copy, {.identifier = batch, .type = "table"}, columns_);
    return copy_;
  }

  void discard() override {
    if (!copy_.empty()) build_.db.run("drop table temp." + std::exchange(copy_, ""));
  }

 private:
  NodeBuild& build_;
  const Comparer& comparer_;
  const Store& store_;
  Write write_;
  Columns columns_;
  std::string copy_;  ///< The name of the table's copy, once there is one.
};

}  // namespace

std::unique_ptr<DryRun> stage_dry_run(NodeBuild& build, const Comparer& comparer, const Store& store,
                                      const Write& write, const Columns& columns) {
  return std::make_unique<DryBatch>(build, comparer, store, write, columns);
}

}  // namespace flowstone::duckdb
