#include "verify/view_target.h"

#include <algorithm>

#include "compare/diff.h"
#include "compare/nondeterminism.h"
#include "engine/cluster.h"
#include "jinja/ops.h"
#include "materialize/materialized_view/cutover.h"
#include "materialize/materialized_view/hosts.h"
#include "verify/pipeline.h"
#include "verify/repair_rules.h"

namespace flowstone::verify {
namespace {

/// How often the rows that inserts keep changing are given another chance to stand still.
constexpr int kTries = 3;
constexpr std::string_view kBefore = "_flowstone_before";
constexpr std::string_view kAfter = "_flowstone_after";

/// One comparison of a target with the queries of its views, and the repair of what it found.
class Comparison {
 public:
  Comparison(VerifiedModel& verified, const Pipeline& pipeline)
      : verified_(verified),
        db_(verified.session),
        dialect_(verified.dialect),
        pipeline_(pipeline),
        server_(pipeline.server),
        store_(verified.comparer->open(db_, server_.relation(pipeline.target))),
        layout_(db_, dialect_, *verified.comparer),
        nondeterminism_(db_, layout_, *store_, compare::variants_of(db_, pipeline.queries())),
        diff_(layout_) {}

  Verdict run() {
    std::string why = lay_out();
    Verdict verdict = why.empty() ? compare() : unverifiable(std::move(why));
    if (verdict.status == Status::kDrift) apply_repair_rules(verdict);
    verdict.left_out = layout_.left_out;
    add_missing(verdict.notes, nondeterminism_.notes());
    return verdict;
  }

  /// A row cannot be corrected in place while inserts may add to it. So the table is filled again, as by a full
  /// refresh, and starts with the rows that are to stay.
  void repair(Verdict& verdict) const {
    views::Change change{
        .target = pipeline_.target, .rebuilds = true, .settings = verified_.model.config["query_settings"]};
    for (const Pipeline::Writer& writer : pipeline_.writers) {
      const views::Table& deployed = *pipeline_.deployment.find(writer.view.name);
      views::Feed& feed = change.feeds.emplace_back(views::make_feed(server_, *writer.node, writer.view, true));
      feed.succeeds = true;
      feed.comment = deployed.comment;
      // A repair is exact or is refused, whatever risk the model takes when it is deployed.
      feed.window = false;
      change.retired.push_back(views::retire(pipeline_.deployment, deployed));
    }
    Strings first = pipeline_.own_rows.empty() ? Strings{} : Strings{pipeline_.own_rows};
    if (verdict.extra > 0 && !verdict.deletes(verified_.repair)) first.push_back(diff_.extra());
    views::apply(server_, pipeline_.deployment, change, [&](const Relation& draft) {
      db_.run(fmt::format("create table {} as {}", draft.render(), pipeline_.target.sql()));
      for (const std::string& query : first) {
        Strings names;
        for (const Column& column : server_.describe(query)) {
          if (dialect_.find_column(store_->columns, column.name) != nullptr)
            names.push_back(dialect_.quote(column.name));
        }
        db_.run(fmt::format("insert into {0} ({1}) settings max_partitions_per_insert_block = 0\nselect {1} from {2}",
                            draft.render(), join(names, ", "), in_brackets(query)));
      }
    });
    record_fill();
    verdict.note_unfired(store_->readers);
    if (!layout_.left_out.empty())
      verdict.notes.emplace_back("The table was filled again, so the columns that are left out may have new values.");
  }

 private:
  /// Gives the reason if the two cannot be compared.
  std::string lay_out() {
    if (!store_->obstacle.empty()) return store_->obstacle;
    for (const Column& column : store_->columns) layout_.add(column, column, store_->rows());
    if (store_->merges) layout_.key = parse_key(Value::list_of(store_->key), store_->columns, dialect_);
    const Node* owner = server_.node_at(pipeline_.target);
    if (owner != nullptr) layout_.leave_out_listed(*store_, owner->config);
    Strings written;
    for (const Pipeline::Writer& writer : pipeline_.writers) {
      layout_.leave_out_listed(*store_, writer.node->config);
      const Columns given = server_.describe(writer.view.query);
      const bool ignores = jinja::equal(writer.node->config["on_schema_change"], "ignore") ||
                           (owner != nullptr && jinja::equal(owner->config["mv_on_schema_change"], "ignore"));
      for (const Column& column : given) {
        written.push_back(column.name);
        if (!ignores && dialect_.find_column(store_->columns, column.name) == nullptr)
          return "its columns have changed: the table lacks " + column.name;
      }
    }
    for (const Column& column : store_->columns) {
      if (std::ranges::count(written, column.name) + std::ranges::count(layout_.key, column.name, &KeyPart::name) == 0)
        layout_.protect(column.name, "is written by no view");
    }
    return layout_.obstacle();
  }

  /// A repair fills the table again, and so must not do what only a run or a full refresh may.
  void apply_repair_rules(Verdict& verdict) const {
    if (is_hooked(verified_, server_.relation(pipeline_.target), verdict)) return;
    verdict.refusal = pipeline_.refusal();
    if (verdict.refusal.empty()) verdict.refusal = loss_of_own_values();
    if (verdict.refusal.empty() && store_->adds_up) keep_totals(verified_, verdict);
    if (verdict.refusal.empty()) keep_one_version(verified_, layout_, diff_, "_flowstone_rebuild", {}, verdict);
  }

  /// Why the values of a column that is left out forbid it; "" if none do.
  std::string loss_of_own_values() const {
    for (const std::string& name : layout_.protected_columns) {
      const Column& column = *dialect_.find_column(store_->columns, name);
      const std::string cell = verified_.comparer->hash({{dialect_.quote(name), column.type}});
      if (db_.lookup(fmt::format("select 1 from {1} where {0} not in (select {0} from _flowstone_rebuild) limit 1",
                                 cell, kBefore))
              .empty()) {
        continue;
      }
      return fmt::format(
          "It would fill the table again, and the column {} has values that the views would not bring back. If they "
          "can be spared, run with --full-refresh.",
          name);
    }
    return "";
  }

  Verdict compare() {
    const std::string rebuilt = expected("");
    if (std::optional<Verdict> verdict = nondeterminism_.settle(diff_, rebuilt, store_->rows())) return *verdict;
    const auto measure = [&] { return between_inserts(); };
    Verdict verdict =
        pipeline_.is_refreshed() ? until_refresh(rebuilt) : nondeterminism_.beyond_ties(measure(), measure);
    if (verdict.status == Status::kUnverifiable) return verdict;
    if (!verdict.has_drift() && !pipeline_.is_refreshed()) return verdict;
    verdict.reason = pipeline_.excuse(*store_);
    if (!verdict.reason.empty()) verdict.status = Status::kUnverifiable;
    return verdict;
  }

  std::string expected(const std::string& favourites) const {
    return store_->imitate(db_, "_flowstone_rebuild", pipeline_.queries(), {favourites, layout_.field_names()});
  }

  /// The next refresh replaces every row.
  Verdict until_refresh(const std::string& rebuilt) {
    diff_.gather(rebuilt, store_->rows());
    diff_.classify(rebuilt);
    return diff_.verdict();
  }

  /// The sources are read between two copies of the target, and the running inserts are waited for on each side. So
  /// the sources have every insert that the first copy has, and none that the second lacks.
  Verdict between_inserts() {
    const Strings entrances = pipeline_.entrances();
    const std::string copy = "select * from " + store_->rows();
    for (int tries = 1;; ++tries) {
      verified_.comparer->keep(db_, kBefore, copy);
      server_.await_inserts(entrances);
      const std::string rebuilt = expected(std::string(kBefore));
      server_.await_inserts(entrances);
      verified_.comparer->keep(db_, kAfter, copy);
      if (!diff_.suspect(rebuilt, kBefore)) return {};
      diff_.gather(rebuilt, kBefore);
      store_->merges ? diff_.classify("", moving(rebuilt)) : diff_.classify(kAfter);
      Verdict verdict = diff_.verdict();
      if (verdict.has_drift() || verdict.pending == 0 || !store_->merges || !diff_.suspect(rebuilt, kAfter))
        return verdict;
      if (tries < kTries) continue;
      verdict.notes.emplace_back(
          "Inserts kept changing the pending rows, so only their counts and unsigned sums were checked, against "
          "bounds.");
      return verdict;
    }
  }

  /// A query for the keys that inserts changed between the copies, but for those where a value that can only rise is
  /// out of the copies' bounds.
  std::string moving(const std::string& rebuilt) const {
    std::string cells;
    Strings strays = {"false"};
    for (const Field& field : layout_.fields) {
      if (field.is_masked || std::ranges::count(store_->rising, field.name) == 0) continue;
      const std::string name = fmt::format("_flowstone_{}", strays.size());
      cells += fmt::format(", {} as {}", field.value.name, name);
      strays.push_back(
          fmt::format("maxIf({0}, side = 1) not between maxIf({0}, side = 0) and maxIf({0}, side = 2)", name));
    }
    Strings sides;
    for (const std::string_view source : {kBefore, std::string_view(rebuilt), kAfter}) {
      sides.push_back(fmt::format("select {} as _flowstone_side, {} as _flowstone_id{} from {}", sides.size(),
                                  layout_.identity(), cells, source));
    }
    return fmt::format(
        "select id from ({}) where id not in (select _flowstone_id from (select *, _flowstone_side as side from ({})) "
        "group by _flowstone_id having {})",
        diff_.changed_between(kBefore, kAfter), join(sides, " union all "), join(strays, " or "));
  }

  /// A later run goes by the record to tell that the table has the views' history.
  void record_fill() const {
    const std::string uuid = server_.table(pipeline_.target).value_or(views::Table{}).uuid;
    for (const Pipeline::Writer& writer : pipeline_.writers) {
      const views::Record* known = pipeline_.deployment.record(writer.view.name, pipeline_.target);
      if (known == nullptr) continue;
      views::Record record = *known;
      record.filled = uuid;
      views::write_records(db_, dialect_, pipeline_.deployment, {record});
    }
  }

  VerifiedModel& verified_;
  Session& db_;
  const Dialect& dialect_;
  const Pipeline& pipeline_;
  views::Server& server_;
  const std::unique_ptr<Store> store_;
  Layout layout_;
  Nondeterminism nondeterminism_;
  Diff diff_;
};

Verdict compare_and_repair(VerifiedModel& verified, views::Server& server, Repair repair) {
  const Pipeline pipeline(verified, server);
  if (std::string why = pipeline.obstacle(); !why.empty()) return unverifiable(std::move(why));
  Comparison comparison(verified, pipeline);
  Verdict verdict = comparison.run();
  if (!verdict.needs(repair)) return verdict;
  comparison.repair(verdict);
  verdict.confirm(compare_and_repair(verified, server, {}), repair);
  return verdict;
}

Verdict verify_shards(VerifiedModel& verified, views::Server& server, const views::TableName& target) {
  Verdict all;
  views::on_each_shard(server, target, [&](bool /*first*/) {
    if (views::is_on_cluster(server) && server.db.reach().cluster->hosts(server.db).back().shard > 1)
      return all.add(unverifiable("views cannot be verified on several shards that have replicas"));
    if (verified.repair.wanted) views::settle(server, target, {target}, false);
    Verdict verdict = compare_and_repair(verified, server, verified.repair);
    if (views::is_on_shard(server) && verdict.status != Status::kMatch) {
      verdict.notes.push_back(fmt::format("On the host {}: {}, with {} missing, {} extra and {} different rows.",
                                          server.db.reach().host, status_name(verdict.status), verdict.missing,
                                          verdict.extra, verdict.different));
    }
    all.add(verdict);
  });
  return all;
}

views::TableName target_of(views::Server& server) { return views::read_model(server, server.build.node, {}).target; }

}  // namespace

std::string target_name(VerifiedModel& verified) {
  views::Server server(verified.build);
  return target_of(server).sql();
}

Verdict verify_target(VerifiedModel& verified) {
  views::Server server(verified.build);
  const views::TableName target = target_of(server);
  if (!verified.repair.wanted) return verify_shards(verified, server, target);
  Verdict verdict;
  server.with_target(target, [&] { verdict = verify_shards(verified, server, target); });
  return verdict;
}

}  // namespace flowstone::verify
