#include "materialize/verify/table.h"

#include "engine/cluster.h"
#include "materialize/repeated_keys.h"
#include "materialize/schema_change.h"
#include "materialize/sql_change.h"
#include "materialize/verify/forecast.h"
#include "materialize/verify/volatility.h"

namespace flowstone::verify {
namespace {

constexpr std::string_view kPendingWritten =
    "Pending rows were written too, since the next run could have passed them over.";

/// One comparison of an incremental model's table with its query, and the repair of what it found.
class Comparison {
 public:
  explicit Comparison(Subject& subject)
      : subject_(subject),
        db_(subject.session),
        dialect_(subject.dialect),
        relation_(subject.build.relation),
        query_(subject.query),
        store_(subject.comparer->open(db_, relation_)),
        layout_(db_, dialect_, *subject.comparer, store_->adds_up || adds_floats(query_, dialect_.traits().syntax)),
        diff_(layout_),
        forecast_(subject, *store_, layout_) {}

  Verdict run() {
    Verdict verdict = compare();
    verdict.left_out = layout_.left_out;
    return verdict;
  }

  /// Pending rows are the next run's, unless the rows written here would make it pass them over.
  void repair(Verdict& verdict) {
    refuse_repeated_keys();
    Diff::Scope scope{.extra = subject_.repair.delete_extra};
    // Without a transaction that must be known beforehand, as a kill could come before a second write.
    if (verdict.pending > 0 && !dialect_.traits().transactions && !forecast_.still_loads(diff_, repaired(scope))) {
      scope.pending = true;
      verdict.notes.emplace_back(kPendingWritten);
    }
    Relation added = relation_;
    added.external = in_brackets(diff_.added(scope));
    const Columns wider =
        fit_table(subject_.build, added, dialect_.describe(db_, added.render()), OnSchemaChange::kFail).changes.retype;
    for (const Column& column : wider)
      verdict.notes.push_back(fmt::format("The column {} is now {}; no value changed.", column.name, column.type));
    if (!wider.empty()) dialect_.alter_columns(db_, relation_, {.retype = wider});
    store_->rewrite(db_, layout_.identity(), diff_.touched(scope), {diff_.kept(scope), diff_.added(scope)});
    verdict.note_unfired(store_->readers);
  }

 private:
  Verdict compare() {
    if (std::string why = lay_out(); !why.empty()) return unverifiable(std::move(why));
    const Variant variant = [&](std::int64_t seconds) { return subject_.later(seconds); };
    const std::string actual = store_->rows();
    std::string expected = this->expected({});
    // Looking for volatile columns costs two evaluations, which a table that matches can do without.
    const bool likely = looks_volatile(query_, variant, dialect_.traits().syntax);
    if (!likely && !diff_.suspect(expected, actual)) return {};
    const std::optional<Strings> names = find_volatile(layout_, query_, variant);
    if (!names) return unverifiable("the query gives a different number of rows each time");
    for (const std::string& name : *names) layout_.leave_out(name, kVolatile);
    if (std::string why = layout_.obstacle(); !why.empty()) return unverifiable(std::move(why));
    if ((likely || !names->empty()) && !diff_.suspect(expected, actual)) return {};

    if (store_->merges && !store_->adds_up) expected = this->expected({actual, layout_.field_names()});
    diff_.gather(expected, actual);
    Strings notes;
    diff_.classify(forecast_.table(expected, notes));
    forecast_.clear();
    Verdict verdict = diff_.verdict();
    verdict.notes = std::move(notes);
    return verdict.has_drift() && was_written() ? unverifiable("the table was being written meanwhile") : verdict;
  }

  /// Gives the reason if the two cannot be compared.
  std::string lay_out() {
    if (!store_->obstacle.empty()) return store_->obstacle;
    const Columns given = dialect_.describe(db_, in_brackets(query_));
    if (std::string why = schema_obstacle(dialect_, given, store_->columns); !why.empty()) return why;
    for (const Column& column : store_->columns) {
      const Column& own = *dialect_.find_column(given, column.name);
      if (store_->imitated ? !fits(own, column) || !layout_.add(column, column, store_->rows())
                           : !layout_.add(column, own, store_->rows())) {
        return fmt::format("the column {} is {} in the table and {} in the model", column.name, column.type, own.type);
      }
      // No table can hold a bare NULL or an empty list as it is typed.
      const TypeFamily family = dialect_.family(own.type);
      if (own.type != column.type && (family == TypeFamily::kNull || family == TypeFamily::kOther))
        casts_.push_back(fmt::format("cast({0} as {1}) as {0}", dialect_.quote(own.name), layout_.columns.back().type));
    }
    const Value& config = subject_.model.config;
    const Value key = store_->merges                   ? Value::list_of(store_->key)
                      : subject_.model.is_microbatch() ? config["unique_key"]
                                                       : dialect_.key(dialect_.strategy(config), config);
    layout_.key = parse_key(key, store_->columns, dialect_);
    layout_.leave_out_listed(*store_, config);
    return layout_.obstacle();
  }

  /// An imitation has the table's types, which must not hide a difference by changing a value.
  bool fits(const Column& own, const Column& column) const {
    if (own.type == column.type || subject_.comparer->content(column) != dialect_.quote(column.name)) return true;
    Relation rows = relation_;
    rows.external = in_brackets(query_);
    return !dialect_.changed_value(db_, rows, own, column.type);
  }

  std::string expected(const Store::Favourites& favourites) const {
    if (store_->imitated) return store_->imitate(db_, "_flowstone_rebuild", {query_}, favourites);
    return casts_.empty() ? in_brackets(query_)
                          : fmt::format("(select * replace ({}) from {})", join(casts_, ", "), in_brackets(query_));
  }

  /// A full refresh of a merge would refuse them too.
  void refuse_repeated_keys() const {
    if (dialect_.strategy(subject_.model.config) != "merge" || layout_.key.empty()) return;
    const std::string samples = repeated_keys(db_, dialect_, in_brackets(query_), layout_.key);
    if (samples.empty()) return;
    throw runtime_error("The query gives duplicate values of the unique_key, so nothing was repaired. For example:{}",
                        samples)
        .hint("Keep one row for each key in the query.");
  }

  /// Only a transaction or a claim keeps a run from changing the table between two statements.
  bool was_written() const {
    if (dialect_.traits().transactions || subject_.repair.wanted) return false;
    return !diff_.is_current(store_->rows()) || !subject_.comparer->open(db_, relation_)->obstacle.empty();
  }

  std::string repaired(Diff::Scope scope) const {
    Strings parts = {
        fmt::format("select * from {} where {} not in ({})", store_->rows(), layout_.identity(), diff_.touched(scope)),
        diff_.kept(scope), diff_.added(scope)};
    for (std::string& part : parts) part = layout_.select_cast(in_brackets(part));
    return in_brackets(join(parts, "\nunion all\n"));
  }

  Subject& subject_;
  Session& db_;
  const Dialect& dialect_;
  const Relation& relation_;
  const std::string query_;
  const std::unique_ptr<Store> store_;
  Layout layout_;
  Diff diff_;
  Forecast forecast_;
  Strings casts_;
};

/// A table that is `proved` to follow the model's SQL counts as built by it, so runs stop saying that it has changed.
void keep_entry(Subject& subject, std::optional<LedgerEntry> entry, bool proved) {
  if (!entry) return;
  if (proved) {
    const LedgerEntry fresh = new_entry(subject.build);
    entry->files = fresh.files;
    entry->logic = fresh.logic;
  }
  const Ledger ledger(subject.session, subject.build.relation);
  const std::optional<LedgerEntry> stored = ledger.read();
  if (!stored || stored->files != entry->files) ledger.write(*entry);
}

void repair_table(Subject& subject, Comparison& first, const std::optional<LedgerEntry>& entry, Verdict& verdict) {
  const auto write = [&](Comparison& comparison, Verdict& found) {
    comparison.repair(found);
    // The table may be a new one now.
    keep_entry(subject, entry, false);
  };
  write(first, verdict);
  Comparison second(subject);
  Verdict after = second.run();
  if (verdict.pending > after.pending && after.status == Status::kDrift && after.needs(subject.repair)) {
    write(second, after);
    verdict.notes.emplace_back(kPendingWritten);
    after = Comparison(subject).run();
  }
  verdict.confirm(after, subject.repair);
}

}  // namespace

Verdict verify_table(Session& session, const Node& model, Node& whole, Repair repair) {
  Subject subject(session, model, whole, repair);
  if (const std::string type = session.type_of(subject.build.relation); type != "table") {
    return unverifiable(fmt::format("{} {}", subject.build.relation.display(),
                                    type.empty() ? "does not exist yet" : "is a " + type + ", and not yet a table"));
  }
  if (const Cluster* cluster = session.reach().cluster) cluster->check_whole(session, subject.build.relation);
  subject.prepare();
  Comparison comparison(subject);
  Verdict verdict = comparison.run();
  const bool is_right = verdict.status == Status::kMatch;
  if (!verdict.needs(repair) && !(repair.wanted && is_right)) return verdict;
  const std::optional<LedgerEntry> entry = Ledger(session, subject.build.relation).read();
  if (!is_right) repair_table(subject, comparison, entry, verdict);
  if (is_right || verdict.status == Status::kRepaired) keep_entry(subject, entry, true);
  session.commit();
  return verdict;
}

}  // namespace flowstone::verify
