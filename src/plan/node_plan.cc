#include "plan/node_plan.h"

#include <algorithm>

#include "compile/compile.h"
#include "context/event_time.h"
#include "context/node_files.h"
#include "context/outlook.h"
#include "engine/column_changes.h"
#include "jinja/ops.h"
#include "manifest/model_config.h"
#include "manifest/views.h"
#include "materialize/deferred.h"
#include "materialize/incremental.h"
#include "materialize/maintained.h"
#include "materialize/microbatch/microbatch.h"
#include "materialize/python_model.h"
#include "materialize/seed/seed.h"
#include "materialize/snapshot/snapshot.h"
#include "materialize/sql_change.h"
#include "plan/row_diff.h"
#include "sql/sections.h"

namespace flowstone::plan {
namespace {

constexpr std::string_view kFullRefresh = "a full refresh was asked for";

class NodePlan {
 public:
  NodePlan(Session& session, Node& node, const Setting& setting, Forecast& forecast)
      : session_(session),
        outlook_(*session.runtime().outlook),
        node_(node),
        setting_(setting),
        inputs_(setting.inputs),
        out_(forecast),
        build_(session, node),
        dialect_(build_.dialect),
        type_(node.is_refable() ? session.type_of(build_.relation) : "") {}

  Effect run() {
    refuse_unsupported(node_);
    try {
      node_.type == ResourceType::kSeed ? plan_seed() : plan_query();
    } catch (const Error& error) {
      if (error.kind != ErrorKind::kDatabase || !excuse(error)) {
        keep_compiled();
        throw;
      }
    }
    const auto is_users = [](const std::string& statement) { return !contains(statement, "_flowstone"); };
    if (node_.is_refable() && std::ranges::any_of(session_.withheld(), is_users))
      out_.notes.emplace_back("Its hooks or its template would write, which the plan has left out.");
    return node_.is_refable() ? conclude() : Effect();
  }

 private:
  void decide(Action action, std::string reason) {
    out_.action = action;
    out_.reason = std::move(reason);
  }

  /// For an error to point into.
  void keep_compiled() {
    const Session::TemplateScope scope(&session_);
    if (node_.compiled.done)
      node_.compiled.path = write_node_file(session_.runtime(), node_, "compiled", node_.compiled.code);
  }

  void compile(const Node& rendered) {
    Compiled compiled = render(session_, rendered, Mode::kAsDeployed);
    const Session::TemplateScope scope(&session_);
    node_.compiled = std::move(compiled);
    session_.runtime().show_compiled(node_);
  }

  bool continues() { return type_ == "table" && !build_.full_refresh(); }

  /// Why the relation is built whole whatever its inputs hold, or "".
  std::string whole_reason() {
    const bool is_view = node_.materialized() == "view" || node_.materialized() == "external";
    if (type_.empty()) return "";
    if ((type_ == "view") != is_view && !is_view_model(node_) && holds_query())
      return fmt::format("it is a {} now", type_);
    return node_.materialized() != "view" && build_.full_refresh() ? std::string(kFullRefresh) : "";
  }

  bool holds_query() const {
    return std::ranges::none_of(build_.engine().materializations(), [&](const Materialization& own) {
      return own.name == node_.materialized() && !own.holds_query;
    });
  }

  /// A table, a seed or a file, which a build skips or patches if it can.
  void decide_by_records() {
    std::string forced = whole_reason();
    if (forced.empty() && inputs_.changed != nullptr) forced = fmt::format("{} changes", inputs_.changed->name);
    if (forced.empty() && node_.compiled.done && outlook_.is_read_by(build_.query()))
      forced = "a table that it reads changes";
    if (inputs_.redefined != nullptr) return decide(Action::kRebuild, forced);
    const NeededWork need = need_of(build_, forced);
    is_redefined_ = need.is_redefined;
    const bool is_patch = need.plan.action == maintain::Plan::Action::kPatch;
    if (need.plan.action == maintain::Plan::Action::kSkip) {
      decide(Action::kUnchanged, "neither it nor its inputs have changed");
    } else if (is_patch) {
      decide(Action::kPatch, "a small part of its inputs has changed");
    } else if (is_redefined_ && whole_reason().empty()) {
      decide(Action::kRebuild, node_.type == ResourceType::kSeed
                                   ? "its file or its configs have changed"
                                   : "its query, its configs or a view that it reads has changed");
    } else {
      decide(Action::kRebuild, need.plan.reason);
    }
  }

  void plan_seed() {
    check_seed_relation(session_, build_.relation);
    if (!type_.empty()) decide_by_records();
    if (!type_.empty() && out_.action == Action::kUnchanged) return;
    SeedOutlook seed = foresee_seed(session_, node_);
    out_.columns = std::move(seed.columns);
    query_ = seed.rows == 0 ? dialect_.no_rows(out_.columns) : std::move(seed.query);
    if (query_.empty() && setting_.comparer != nullptr)
      out_.notes.push_back(fmt::format("Its {} rows are too many to compare before they are loaded.", seed.rows));
    read_stored();
  }

  void plan_query() {
    if (is_python(node_)) {
      check_python(session_.runtime(), node_);
      out_.notes.emplace_back("A plan runs no Python, so its next columns are taken to be those that it has.");
      return leave_unbound("it is a Python model");
    }
    node_.is_microbatch() ? compile_batches() : compile(node_);
    if (node_.type == ResourceType::kTest) {
      session_.describe(in_brackets(build_.rehearse()));
      return;
    }
    const bool is_custom = build_.is_custom();
    const std::string_view kind = node_.materialized();
    const Strings known = builtin_materializations(build_.engine());
    // That throws, and names the mistake.
    if (!is_custom && node_.type == ResourceType::kModel && std::ranges::count(known, kind) == 0) build_.build_as(kind);
    if (!holds_query()) return leave_unbound(fmt::format("each run makes a {} anew", replace_all(kind, "_", " ")));
    const bool is_snapshot = node_.type == ResourceType::kSnapshot;
    if (node_.is_incremental() && !is_custom) check_incremental(build_);
    const bool by_records = !type_.empty() && !is_custom && !is_snapshot && !node_.is_incremental() && kind != "view" &&
                            !is_view_model(node_) && !(kind == "table" && build_.writer().is_filled_by_engine());
    if (by_records) decide_by_records();
    if (by_records && out_.action == Action::kUnchanged) return;

    query_ = build_.rehearse();
    if (!window_.empty()) query_ = fmt::format("select * from {} where {}", in_brackets(query_), window_);
    out_.columns = session_.describe(in_brackets(query_));
    if (build_.config().enforces_contract && !is_snapshot) follow_contract();
    read_stored();
    if (is_custom) return plan_custom();
    if (std::optional<Intent> intent = build_.writer().intent(out_.columns)) {
      static_cast<Intent&>(out_) = std::move(*intent);
      is_redefined_ = out_.keeps_old_logic;
      return;
    }
    if (is_snapshot) {
      plan_snapshot();
    } else if (node_.is_incremental() && continues()) {
      plan_increment();
    } else if (kind == "view" && type_ == "view") {
      plan_view();
    } else if (!by_records) {
      decide(Action::kRebuild, whole_reason().empty() ? "no view writes to it yet" : whole_reason());
    }
    if (type_.empty()) out_.action = Action::kCreate;
    if (out_.action != Action::kUnchanged) add_missing(out_.steps, build_.writer().steps_around(out_));
  }

  /// All the batches count as one.
  void compile_batches() {
    batches_ = planned_batches(build_, continues());
    const Instant time = build_.invocation().started_at;
    compile(with_batch(session_, node_,
                       batches_.empty() ? Window{time, time} : Window{batches_[0].start, batches_.back().end}));
    window_ = within_any(dialect_, event_time_sql(node_, dialect_), batches_);
  }

  void follow_contract() {
    build_.call_macro("get_assert_columns_equivalent", {build_.query()});
    Columns ordered;
    for (const auto& entry : node_.fields["columns"].as_dict()) {
      if (const Column* column = dialect_.find_column(out_.columns, jinja::to_string(entry.key)))
        ordered.push_back(*column);
    }
    if (ordered.size() != out_.columns.size() || column_names(ordered) == column_names(out_.columns)) return;
    out_.columns = std::move(ordered);
    query_ = fmt::format("select {} from {}", quoted_names(out_.columns, dialect_), in_brackets(query_));
  }

  void read_stored() {
    try {
      if (!type_.empty())
        out_.stored = setting_.table != nullptr ? *setting_.table : session_.describe(build_.relation);
    } catch (const Error& error) {
      // A view that has lost its table has no columns, and a build replaces it all the same.
      if (error.kind != ErrorKind::kDatabase || type_ == "table") throw;
    }
  }

  void plan_custom() {
    const bool adds = node_.type == ResourceType::kSnapshot || node_.is_incremental();
    decide(adds && continues() ? Action::kIncrement : Action::kRebuild, "the project's own materialization builds it");
    out_.notes.emplace_back("Only its query is checked, and not what the project's own materialization does with it.");
    if (out_.action == Action::kIncrement) out_.columns = out_.stored;
    if (adds) query_.clear();
  }

  /// A view is stored without the name of its own database.
  std::string without_database(std::string_view query) const {
    const std::vector<SqlToken> tokens = tokenize_sql(query, dialect_.traits().syntax);
    Splice out(query);
    for (std::size_t at = 0; dialect_.traits().databases && at + 3 < tokens.size(); ++at) {
      if (tokens[at].is_name() && tokens[at + 1].is_symbol('.') && tokens[at + 3].is_symbol('.') &&
          dialect_.same_name(tokens[at].name(), build_.relation.database))
        out.replace({tokens[at].text.data(), tokens[at + 1].end()}, "");
    }
    return out.text();
  }

  void plan_view() {
    is_redefined_ =
        setting_.view == nullptr ||
        !dialect_.inspector().is_same_query(session_, without_database(setting_.view->query), without_database(query_));
    const auto is_same = [](const Column& a, const Column& b) { return a.name == b.name && a.type == b.type; };
    if (is_redefined_) {
      decide(Action::kRebuild, "its query has changed");
    } else if (!std::ranges::equal(out_.columns, out_.stored, is_same)) {
      decide(Action::kRebuild, "the columns of what it reads change");
    } else {
      decide(Action::kUnchanged, "it is the same view");
    }
  }

  void plan_increment() {
    const std::optional<Fit> fit = foresee_increment(build_, query_, setting_.comparer != nullptr);
    if (!fit) {
      const std::string first(dialect_.trim_query(render(session_, node_, Mode::kFirstBuild).code));
      out_.columns = session_.describe(in_brackets(query_ = first));
      return decide(Action::kRebuild, "it has never had a row, and is loaded as on a first run");
    }
    out_.columns = with_changes(out_.stored, fit->changes, dialect_);
    decide(Action::kIncrement, node_.is_microbatch() ? fmt::format("{} of its batches are due", batches_.size())
                                                     : "each run adds its new rows");
    const std::optional<LedgerEntry> entry = Ledger(session_, build_.relation).recall();
    is_redefined_ = entry && sql_has_changed(build_, *entry);
    out_.keeps_old_logic = is_redefined_ || inputs_.redefined != nullptr;
  }

  void plan_snapshot() {
    const bool counts = setting_.comparer != nullptr;
    SnapshotOutlook snapshot = foresee_snapshot(build_, !type_.empty(), counts);
    query_ = type_.empty() ? std::move(snapshot.first_versions) : "";
    out_.columns =
        type_.empty() ? session_.describe(in_brackets(query_)) : with_changes(out_.stored, snapshot.changes, dialect_);
    decide(Action::kIncrement, "each run records the rows that have changed");
    if (counts && !type_.empty()) out_.diff = {.added = snapshot.begun, .changed = snapshot.ended};
  }

  void leave_unbound(std::string reason) {
    const bool adds = node_.type == ResourceType::kSnapshot || node_.is_incremental();
    decide(adds && continues() ? Action::kIncrement : Action::kRebuild, std::move(reason));
    is_unbound_ = true;
    query_.clear();
    out_.columns.clear();
  }

  /// Whether the error may be for something that a build would have made, and that a plan cannot.
  bool excuse(const Error& error) {
    const SqlSyntax syntax = dialect_.traits().syntax;
    Strings made = names_made_by(session_.withheld(), syntax);
    add_missing(made, setting_.hook_names);
    const std::string cause = lower(split(error.cause, '\n').front());
    const auto named = std::ranges::find_if(made, [&](const std::string& name) { return contains(cause, name); });
    if (named == made.end() && inputs_.unbound == nullptr) return false;
    const std::string need = named != made.end() ? fmt::format("`{}`, which a hook or a template makes", *named)
                                                 : inputs_.unbound->name + ", whose next columns are not known";
    out_.notes.push_back(fmt::format("Its query is not checked, since it needs {}.", need));
    if (node_.is_refable()) leave_unbound("it cannot be told unchanged");
    return true;
  }

  /// A query for the stored rows, with the next columns.
  std::string kept_rows() const {
    Strings cells;
    for (const Column& column : out_.columns) {
      const std::string name = dialect_.quote(column.name);
      const bool is_new = dialect_.find_column(out_.stored, column.name) == nullptr;
      cells.push_back(fmt::format("cast({} as {}) as {}", is_new ? "null" : name,
                                  is_new ? dialect_.nullable(column.type) : column.type, name));
    }
    return fmt::format("select {} from {}", join(cells, ", "), build_.relation.render());
  }

  /// Gives a query for the relation's next rows, or "" if they could not be had.
  std::string evaluate() {
    RowDiff diff(build_, *setting_.comparer, out_, setting_.serial);
    const bool adds = out_.action == Action::kIncrement;
    std::string next;
    try {
      if (!adds || node_.is_incremental()) {
        next = adds ? diff.after_increment(query_, window_) : diff.after_rebuild(query_);
        out_.diff = diff.compare(next);
      }
      if (out_.keeps_old_logic) out_.full_refresh_diff = diff.compare(diff.after_rebuild(full_query()));
    } catch (const Error& error) {
      // Only a query that a build evaluates too can stop it.
      const bool is_ours = !next.empty() || adds || node_.materialized() == "view" || is_view_model(node_) ||
                           !setting_.comparer->missing_right(error).empty();
      if (error.kind != ErrorKind::kDatabase || (!is_ours && !excuse(error))) throw;
      out_.notes.push_back("Its rows could not be compared: " + split(error.cause, '\n').front());
    }
    return next.empty() ? "" : "select * from " + next;
  }

  std::string full_query() {
    if (!node_.is_microbatch()) return std::string(dialect_.trim_query(render(session_, node_, Mode::kFullBuild).code));
    const std::vector<Window> all = all_batches(build_);
    const Node whole = with_batch(session_, node_, {all.at(0).start, all.back().end});
    return fmt::format("select * from {} where {}",
                       in_brackets(dialect_.trim_query(render(session_, whole, Mode::kFullBuild).code)),
                       within_any(dialect_, event_time_sql(node_, dialect_), all));
  }

  Effect conclude() {
    if (type_.empty()) decide(Action::kCreate, "it does not exist yet");
    if (!out_.stored.empty() && !out_.columns.empty()) {
      out_.changes = {missing_from(out_.columns, out_.stored, dialect_),
                      retyped_from(out_.columns, out_.stored, dialect_),
                      missing_from(out_.stored, out_.columns, dialect_)};
    }
    if (!query_.empty()) {
      if (std::string clash = clash_with_deferred(build_, query_); !clash.empty())
        out_.notes.push_back(std::move(clash));
    }
    const bool follows_inputs = node_.materialized() == "view" || is_view_model(node_);
    Effect effect{.redefined = is_redefined_ ? &node_ : inputs_.redefined};
    effect.changed = out_.action != Action::kUnchanged ? &node_ : (follows_inputs ? inputs_.changed : nullptr);
    if (is_unbound_) effect.unbound = &node_;

    std::string rows;
    const bool keeps_rows = out_.action == Action::kIncrement || (out_.action == Action::kUnchanged && type_ != "view");
    if (setting_.comparer != nullptr && effect.changed != nullptr) {
      if (!query_.empty() && (out_.action != Action::kUnchanged || !keeps_rows)) rows = evaluate();
      effect.unevaluated = rows.empty() ? &node_ : inputs_.unevaluated;
      if (out_.diff && inputs_.unevaluated != nullptr)
        out_.notes.push_back(fmt::format("The counts go by the rows that {} has now.", inputs_.unevaluated->name));
    }
    const bool differs =
        type_.empty() || !out_.changes.empty() || column_names(out_.columns) != column_names(out_.stored);
    const bool is_other = effect.redefined != nullptr || (type_ == "view" && outlook_.is_read_by(query_));
    if (rows.empty() && !keeps_rows && (differs || is_other)) rows = query_;
    if (rows.empty() && differs && !out_.stored.empty() && !out_.columns.empty()) rows = kept_rows();
    if (!out_.columns.empty() && (differs || !rows.empty()))
      outlook_.foresee(build_.relation, out_.columns, rows, !differs && type_ == next_type());
    if (holds_query() && out_.action != Action::kUnchanged) session_.note(build_.relation, next_type());
    return effect;
  }

  std::string next_type() const {
    if (is_view_model(node_)) return target_comment(node_.compiled.body) ? "materialized_view" : "table";
    return node_.materialized() == "view" || node_.materialized() == "external" ? "view" : "table";
  }

  Session& session_;
  Outlook& outlook_;
  Node& node_;
  const Setting& setting_;
  const Effect& inputs_;
  Forecast& out_;
  Build build_;
  const Dialect& dialect_;
  const std::string type_;  ///< That of its relation now, or "".
  std::string query_;       ///< For the rows that the build would write; "" if that is not known.
  std::vector<Window> batches_;
  std::string window_;  ///< The condition for the rows of `batches_`.
  bool is_redefined_ = false;
  bool is_unbound_ = false;
};

}  // namespace

void Effect::add(const Effect& other) {
  for (const auto member : {&Effect::changed, &Effect::redefined, &Effect::unbound, &Effect::unevaluated}) {
    if (this->*member == nullptr) this->*member = other.*member;
  }
}

Effect plan_node(Session& session, Node& node, const Setting& setting, Forecast& forecast) {
  return NodePlan(session, node, setting, forecast).run();
}

Strings names_made_by(const Strings& statements, SqlSyntax syntax) {
  Strings names;
  for (const std::string& statement : statements) {
    const std::vector<SqlToken> tokens = tokenize_sql(statement, syntax);
    auto at = std::ranges::find_if(tokens, [](const SqlToken& token) {
      return token.is_one_of("table view macro function type sequence dictionary");
    });
    if (!tokens.front().is_word("create") || at == tokens.end()) continue;
    at = std::find_if(at + 1, tokens.end(), [](const SqlToken& token) { return !token.is_one_of("if not exists"); });
    while (tokens.end() - at > 2 && at[1].is_symbol('.')) at += 2;
    if (at != tokens.end()) names.push_back(lower(at->name()));
  }
  return names;
}

}  // namespace flowstone::plan
