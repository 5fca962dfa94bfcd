#include "materialize/microbatch/microbatch.h"

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "compile/compile.h"
#include "compile/errors.h"
#include "context/draft_reading.h"
#include "context/node_files.h"
#include "jinja/modules.h"
#include "jinja/ops.h"
#include "materialize/microbatch/batch_log.h"
#include "materialize/microbatch/batches.h"
#include "materialize/microbatch/foreign_rows.h"
#include "materialize/microbatch/schedule.h"
#include "materialize/sql_change.h"

namespace flowstone {
namespace microbatch {
namespace {

/// A commit and the ledger's row cost a quick batch more than its rows. So in a backfill, those that follow a quick one
/// share a transaction for a moment.
constexpr std::size_t kFewestGrouped = 10;
constexpr double kQuickSeconds = 0.1;
constexpr double kGroupSeconds = 0.5;

/// One run of a microbatch model. Its batches go in order, on one connection.
class Microbatch {
 public:
  explicit Microbatch(Build& build)
      : build_(build),
        session_(build.session),
        invocation_(build.context.invocation()),
        schedule_(schedule_of(build)),
        time_(event_time_sql(build.node, build.dialect)),
        sample_(sample_window(invocation_)),
        previous_(invocation_.args["retry_batches"][build.node.unique_id]),
        ledger_(session_, build.relation),
        log_(build, batches_, schedule_.grain),
        pre_hooks_(build.node.config["pre-hook"]) {}

  Response run() {
    const std::string type = session_.type_of(build_.relation);
    const Windows retried = type == "table" ? read_windows(previous_["failed"]) : Windows{};
    const bool continues = type == "table" && (!retried.empty() || !build_.full_refresh());
    ledger_.prepare();
    entry_ = continues ? resume() : first_entry();
    batches_ = retried.empty() ? plan(continues) : schedule_.split(retried);
    is_plain_run_ = retried.empty() && !asked();
    const bool has_opened = open_batches();
    done_.resize(batches_.size());
    if (!continues && (!type.empty() || build_.audit)) {
      run_together(false, [&](Build& build, const Node& first) { rebuild(build, first, type.empty()); });
    } else if (build_.audit && !batches_.empty()) {
      run_together(true, [&](Build& build, const Node& first) { add_after_audit(build, first, has_opened); });
    } else {
      if (has_opened && continues) save(entry_);
      run_each();
    }
    return response(retried.empty() ? Value() : previous_["successful"]);
  }

  Windows foresee(bool continues) {
    entry_ = continues ? ledger_.read().value_or(LedgerEntry{}) : first_entry();
    if (continues) adopt_foreign_rows(build_, schedule_, entry_);
    return plan(continues);
  }

 private:
  /// The entry of a table that is to be added to.
  LedgerEntry resume() {
    if (build_.full_refresh()) build_.writer().finish_earlier_batch();
    LedgerEntry entry = ledger_.read().value_or(LedgerEntry{});
    if (sql_has_changed(build_, entry)) report_sql_change(build_);
    if (entry.filled != false && !invocation_.empty && !asked()) report_if_empty(build_);
    const bool had_record = entry.finished.has_value();
    const Windows adopted = adopt_foreign_rows(build_, schedule_, entry);
    if (renew_hashes(build_, entry) || !had_record || !adopted.empty()) save(entry);
    if (!asked()) report_adopted(build_, schedule_, adopted);
    return entry;
  }

  LedgerEntry first_entry() const {
    LedgerEntry entry = new_entry(build_);
    entry.filled = false;
    entry.finished.emplace();
    entry.open.emplace();
    return entry;
  }

  std::optional<Window> asked() const { return sample_ ? sample_ : requested_window(invocation_); }

  /// A sample holds only a part of its batch, and a recent batch is still to get rows.
  bool stays_open(const Window& batch) const { return sample_ || batch.end > schedule_.settled(); }

  /// Notes in the entry the batches that stay open, and says whether that changed it. It is then saved before their
  /// rows are published: after a kill, those must not pass for another program's, and so for complete.
  bool open_batches() {
    bool changed = false;
    for (const Window& batch : batches_) {
      if (invocation_.empty || !stays_open(batch) || overlaps(sample_ ? entry_.sampled : *entry_.open, batch)) continue;
      add(*entry_.open, batch);
      if (sample_) add(entry_.sampled, batch);
      changed = true;
    }
    return changed;
  }

  Windows plan(bool continues) const {
    const std::optional<Window> asked = this->asked();
    Windows batches = asked ? schedule_.split({*asked}) : schedule_.due(*entry_.finished);
    const auto is_loaded = [&](const Window& batch) { return continues && is_loaded_in_full(build_, entry_, batch); };
    if (const std::size_t spared = sample_ ? std::erase_if(batches, is_loaded) : 0; spared > 0) {
      build_.inform(fmt::format("--sample replaces no batch that has been loaded in full, so it leaves {} of {} alone.",
                                spared, build_.node.describe()));
    }
    // The models that read this one need a table, also before `begin`.
    if (batches.empty() && !continues) {
      const Instant start = asked ? asked->start : schedule_.begin;
      batches = schedule_.split({{start, start + 1}});
    }
    if (invocation_.empty && batches.size() > 1) batches.erase(batches.begin(), batches.end() - 1);
    return batches;
  }

  /// Each batch stands alone. One that keeps failing must not hold up the later ones.
  void run_each() {
    std::size_t index = 0;
    bool may_group = batches_.size() >= kFewestGrouped;
    for (bool goes_on = true; goes_on && index < batches_.size(); ++index) {
      // The last batch has the post-hooks.
      while (may_group && is_quick_ && index + 1 < batches_.size()) may_group = run_group(index);
      const Instant start = now();
      const bool creates = session_.type_of(build_.relation).empty();
      const bool header_had_run = header_has_run_;
      Stage stage = Stage::kRender;
      done_[index] = attempt(index, [&] { return run_batch(index, creates, stage); });
      is_quick_ = done_[index] && seconds_since(start) < kQuickSeconds;
      if (done_[index]) {
        pre_hooks_ = Value::list();
        continue;
      }
      header_has_run_ = header_had_run;
      if (stage == Stage::kWrite || stage == Stage::kTransaction) keep_undone_hooks(stage);
      goes_on = !was_interrupted() && recover_from(index) && !creates && stage != Stage::kHooks &&
                !invocation_.args["fail_fast"].truthy();
    }
    for (; index < batches_.size() && !was_interrupted(); ++index) log_.skipped(index);
  }

  /// Writes some batches in one transaction, reports them once that is committed, and moves `index` past them. False if
  /// none was written, because there are no transactions or something failed. They are then to be run one by one.
  bool run_group(std::size_t& index) {
    LedgerEntry entry = entry_;
    const auto before = std::pair(written_, outside_);
    std::vector<std::pair<std::int64_t, double>> writes;  // The rows and the seconds of each.
    try {
      session_.begin();
      if (!session_.in_transaction()) return false;
      std::optional<Session::Uncommitted> uncommitted(session_);
      const Instant start = now();
      for (std::size_t at = index; at + 1 < batches_.size() && is_quick_ && seconds_since(start) < kGroupSeconds;
           ++at) {
        const Instant own_start = now();
        const std::int64_t rows = write(render(at), at, build_.relation, entry);
        if (!session_.in_transaction()) throw runtime_error("The transaction has ended.");
        is_quick_ = writes.emplace_back(rows, seconds_since(own_start)).second < kQuickSeconds;
      }
      ledger_.write(entry);
      uncommitted.reset();
      session_.commit();
    } catch (const Error&) {
      session_.rollback();
      std::tie(written_, outside_) = before;
      return false;
    }
    entry_ = std::move(entry);
    for (const auto& [rows, seconds] : writes) {
      log_.started(index, seconds);
      log_.succeeded(index, rows);
      rows_ += rows;
      done_[index++] = true;
    }
    return true;
  }

  enum class Stage : std::uint8_t {
    kRender,
    kHooks,
    kWrite,
    kTransaction,  ///< The write, in one transaction with the hooks that ask for that.
  };

  std::int64_t run_batch(std::size_t index, bool creates, Stage& stage) {
    Node node = render(index);
    node.config.as_dict().set("pre-hook", pre_hooks_);
    if (index + 1 < batches_.size()) node.config.as_dict().set("post-hook", Value::list());
    Build build(session_, node);
    LedgerEntry entry = entry_;
    stage = Stage::kHooks;
    const Response response = build.run("table", [&] {
      stage = session_.in_transaction() ? Stage::kTransaction : Stage::kWrite;
      std::int64_t rows = 0;
      const auto fill = [&](const Relation& table) {
        if (creates) create(node, table);
        rows = write(node, index, table, entry);
        if (creates) record_first_draft(table, entry);
      };
      creates ? build.replace("table", fill) : fill(build.relation);
      ledger_.write(entry);
      return inserted(rows);
    });
    entry_ = std::move(entry);
    return response.rows_affected;
  }

  /// A kill just after the swap must not leave a table with no record, whose other batches no run would load.
  void record_first_draft(const Relation& table, const LedgerEntry& entry) const {
    if (table.identifier != build_.relation.identifier) ledger_.write_for(table, entry);
  }

  /// Runs the batches in one life cycle, so that all are published or none. `publish` gets its build, and the first
  /// batch as rendered against the model's table.
  void run_together(bool continues, const std::function<void(Build&, const Node&)>& publish) {
    log_.started(0);
    const std::optional<Error> error = guarded([&] {
      Node node = render(0);
      Build build(session_, node);
      build.audit = std::exchange(build_.audit, {});
      if (continues) build.postpone_pre_hooks();
      build.run("table", [&] {
        publish(build, node);
        ledger_.write(entry_);
        // The post-hooks see the last batch as `model.batch`.
        if (last_) node = std::move(*last_);
        build.context.set("model", Context(session_, &node, node.package_name).builtin(Value::interned("model")));
        return inserted(rows_);
      });
    });
    done_.assign(batches_.size(), !error);
    if (!error) return;
    rows_ = 0;
    if (was_interrupted()) return;
    if (next_ < batches_.size()) log_.failed(next_, *error);
    while (++next_ < batches_.size()) log_.skipped(next_);
    guarded([&] { reopen(); });
  }

  /// Writes all batches into the table, which each reads where it names the model's own. `first` is the
  /// first batch if that is rendered already, or null.
  void write_all(const Relation& table, const Node* first, Series* series) {
    const bool is_apart = table.identifier != build_.relation.identifier;
    // The later batches of a first build find the table, as they do when each is published alone.
    const Mode mode = first != nullptr && !build_.full_refresh() ? Mode::kIncrement : Mode::kAsDeployed;
    for (; next_ < batches_.size(); ++next_) {
      if (next_ > 0) log_.started(next_);
      last_ = next_ == 0 && first != nullptr ? *first : render(next_, is_apart ? &table : nullptr, mode);
      const std::int64_t rows = write(*last_, next_, table, entry_, series);
      rows_ += rows;
      log_.succeeded(next_, rows);
    }
  }

  /// Puts all batches into a new table. `first` gives that its columns. Unless the table is the model's first, `first`
  /// may have read the old one, and is rendered again.
  void rebuild(Build& build, const Node& first, bool is_first) {
    build.replace("table", [&](const Relation& table) {
      create(first, table);
      write_all(table, is_first ? &first : nullptr, nullptr);
      if (is_first) record_first_draft(table, entry_);
    });
  }

  /// Adds all batches to the table once the audit has seen them together.
  void add_after_audit(Build& build, const Node& first, bool has_opened) {
    const LedgerEntry opened = entry_;
    const std::unique_ptr<Series> series =
        build.writer().stage_series({build.relation, build.query(), Strategy::kMicrobatch});
    build.run_postponed_hooks(series.get());
    write_all(series ? series->table : build.relation, &first, series.get());
    if (!series) return;
    build.run_audit(*series, {});
    if (has_opened) ledger_.write(opened);
    series->window = "false";
    for (const Window& span : written_) series->window += fmt::format(" or ({})", within(span));
    series->window = fmt::format("({})", series->window);
    series->publish({});
  }

  /// With a draft, the query reads that where it names the model's table.
  Node render(std::size_t index, const Relation* draft = nullptr, Mode mode = Mode::kAsDeployed) {
    Node node = with_batch(session_, build_.node, batches_[index]);
    render_node(session_, node, mode,
                draft != nullptr ? Value::dict({{kDraftOfThis, relation_value(*draft)}}) : Value());
    if (draft != nullptr) node.compiled.code = reading_draft(session_.runtime(), node, *draft, node.compiled.code);
    // Errors and artifacts show the latest batch's query.
    const Session::TemplateScope scope(&session_);
    build_.node.compiled = node.compiled;
    return node;
  }

  /// Runs `work` on a build of the rendered batch whose relation is `table`, the model's or its draft.
  void build_into(const Node& rendered, const Relation& table, const std::function<void(Build&)>& work) {
    Node node = rendered;
    node.alias = table.identifier;
    Build build(session_, node);
    if (std::exchange(header_has_run_, true)) build.context.set("_header_has_run", true);
    work(build);
  }

  /// Makes the table with the batch's columns and no row.
  void create(const Node& rendered, const Relation& table) {
    build_into(rendered, table, [&](Build& build) {
      build.create_table(table, fmt::format("select * from (\n{}\n) where false", build.query()));
    });
  }

  std::string within(const Window& span) const { return build_.dialect.within(time_, span.start, span.end); }

  /// Puts the batch into the table, and notes that in the entry.
  std::int64_t write(const Node& rendered, std::size_t index, const Relation& table, LedgerEntry& entry,
                     Series* series = nullptr) {
    const Window& window = batches_[index];
    const std::size_t sent = session_.transcript().size();
    // Nobody asked for an old batch to be run again, and its source may since have dropped the rows.
    const bool may_shrink = !is_plain_run_ || window.end > schedule_.looks_back_to() ||
                            (!overlaps(*entry.open, window) && !overlaps(*entry.finished, window));
    WindowRows rows;
    build_into(rendered, table, [&](Build& build) {
      rows = replace_window(build, invocation_.empty ? "false" : within(window), may_shrink, series);
    });
    write_node_file(session_.runtime(), rendered, "run", std::string_view(session_.transcript()).substr(sent));
    if (invocation_.empty) return 0;
    if (rows.left_alone) report_unshrunk(build_, schedule_, window);
    if (!rows.left_alone) add(written_, window);
    outside_ += rows.outside;
    if (rows.written > 0) entry.filled = true;
    mark(entry, window, !stays_open(window));
    if (!sample_) remove(entry.sampled, window);
    return rows.written;
  }

  bool attempt(std::size_t index, const std::function<std::int64_t()>& work) {
    log_.started(index);
    std::int64_t rows = 0;
    const std::optional<Error> error = guarded([&] { rows = work(); });
    rows_ += rows;
    if (!error) log_.succeeded(index, rows);
    if (error && !was_interrupted()) log_.failed(index, *error);
    return !error;
  }

  /// Keeps the first error for the response, unless an interrupt follows it.
  std::optional<Error> guarded(const std::function<void()>& work) {
    try {
      on_node(session_, build_.node, work);
      return std::nullopt;
    } catch (const Error& error) {
      if (!error_ || error.kind == ErrorKind::kInterrupted) error_ = error;
      return error;
    }
  }

  bool was_interrupted() const { return error_ && error_->kind == ErrorKind::kInterrupted; }

  /// The pre-hooks that were rolled back with a failed batch go with the next.
  void keep_undone_hooks(Stage stage) {
    jinja::Values undone =
        pre_hooks_.is_list() && stage == Stage::kTransaction ? pre_hooks_.as_list() : jinja::Values{};
    std::erase_if(undone, [](const Value& hook) { return !hook["transaction"].truthy(); });
    pre_hooks_ = Value::list(std::move(undone));
  }

  /// Makes the failed batch a gap, even if it was finished once. False if the database cannot be used any more.
  bool recover_from(std::size_t index) {
    return !guarded([&] {
      reopen();
      if (invocation_.empty || session_.type_of(build_.relation) != "table") return;
      mark(entry_, batches_[index], false);
      save(entry_);
    });
  }

  void reopen() {
    if (build_.writer().reopen()) header_has_run_ = false;
  }

  void save(const LedgerEntry& entry) {
    session_.begin();
    ledger_.write(entry);
    session_.commit();
  }

  static Response inserted(std::int64_t rows) { return {fmt::format("INSERT {}", rows), "INSERT", rows}; }

  /// `earlier` lists the batches that succeeded in the run that this one retries.
  Response response(const Value& earlier) const {
    if (outside_ > 0) {
      build_.inform(fmt::format("Left out {} of {} whose `{}` was NULL or outside the batch that gave them.",
                                count_of(outside_, "row"), build_.node.describe(), time_));
    }
    jinja::Values successful;
    jinja::Values failed;
    for (std::size_t i = 0; i < batches_.size(); ++i) {
      const auto text = [](Instant instant) { return jinja::iso_format(moment(instant)).value_or(""); };
      (done_[i] ? successful : failed).push_back(Value::list({text(batches_[i].start), text(batches_[i].end)}));
    }
    Response response{
        failed.empty() ? "SUCCESS" : fmt::format("PARTIAL SUCCESS ({}/{})", successful.size(), batches_.size()), "",
        rows_};
    if (successful.empty() || was_interrupted()) response.error = error_;
    if (earlier.is_list()) successful.insert(successful.end(), earlier.as_list().begin(), earlier.as_list().end());
    response.batches =
        Value::dict({{"successful", Value::list(std::move(successful))}, {"failed", Value::list(std::move(failed))}});
    return response;
  }

  Build& build_;
  Session& session_;
  const Invocation& invocation_;
  const Schedule schedule_;
  const std::string time_;
  const std::optional<Window> sample_;
  const Value previous_;  ///< The `batch_results` of the run that this one retries, if it does.
  const Ledger ledger_;
  LedgerEntry entry_;
  Windows batches_;
  BatchLog log_;
  Value pre_hooks_;  ///< The pre-hooks that are yet to run.
  std::vector<bool> done_;
  Windows written_;  ///< The windows whose rows this run has replaced.
  // Of run_together().
  std::size_t next_ = 0;      ///< The batch that is being written.
  std::optional<Node> last_;  ///< The latest batch, as rendered.

  bool is_plain_run_ = false;  ///< Whether the schedule chose the batches, and no flag or retry.
  bool is_quick_ = false;      ///< Whether the latest batch succeeded quickly.
  bool header_has_run_ = false;
  std::int64_t rows_ = 0;
  std::int64_t outside_ = 0;
  std::optional<Error> error_;
};

}  // namespace
}  // namespace microbatch

std::vector<Window> planned_batches(Build& build, bool continues) {
  return microbatch::Microbatch(build).foresee(continues);
}

Response build_microbatch(Build& build) {
  microbatch::check_inputs(build);
  return microbatch::Microbatch(build).run();
}

}  // namespace flowstone
