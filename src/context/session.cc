#include "context/session.h"

#include <algorithm>
#include <span>

#include "base/error.h"
#include "base/interrupt.h"
#include "base/secrets.h"
#include "context/draft_reading.h"
#include "context/outlook.h"
#include "context/query_comment.h"
#include "engine/authorship.h"
#include "engine/inspector.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

/// Lets other threads' templates run meanwhile.
class Unlocked {
 public:
  explicit Unlocked(std::unique_lock<std::mutex>& lock) : lock_(lock.owns_lock() ? &lock : nullptr) {
    if (lock_ != nullptr) lock_->unlock();
  }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
  ~Unlocked() {
    if (lock_ != nullptr) lock_->lock();
  }

 private:
  std::unique_lock<std::mutex>* lock_;
};

std::string as_sent(const Connection& connection, std::string_view sql) {
  const auto* line = dynamic_cast<const CommentedConnection*>(&connection);
  return line != nullptr ? line->comment.add_to(sql, line->comment.appends()) : std::string(sql);
}

bool stays_on_host(const Node* node) {
  return node != nullptr && equal_ignoring_case(jinja::to_string(node->config["disable_on_cluster"]), "true");
}

Reach reach_of(const Runtime& runtime, const Node* node) {
  if (runtime.engine.cluster() == nullptr || node == nullptr || stays_on_host(node)) return {};
  if (!node->is_refable() && node->type != ResourceType::kTest) return {};
  Reach reach{runtime.engine.cluster()};
  if (node->materialized() != "distributed_table" && node->materialized() != "distributed_incremental") return reach;
  const jinja::Value& key = node->config["sharding_key"];
  reach.sharded = runtime.relation_of(*node).display();
  reach.sharding_key = key.is_string() && !trim(key.as_string()).empty() ? key.as_string() : "rand()";
  return reach;
}

Authorship authorship_of(const Runtime& runtime, const Node* node, bool from_template) {
  Authorship authorship{.by_project = from_template, .builds = runtime.invocation.builds()};
  if (node == nullptr) return authorship;
  authorship.schema = node->schema;
  authorship.table = node->alias;
  // Other workers may be compiling an ephemeral model.
  if (!node->is_ephemeral()) authorship.query = node->compiled.code;
  return authorship;
}

/// Counts one statement, however it ends.
class Stopwatch {
 public:
  explicit Stopwatch(Runtime& runtime) : runtime_(runtime) { ++runtime_.statements; }
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() { runtime_.statement_time += now() - start_; }

 private:
  Runtime& runtime_;
  Instant start_ = now();
};

}  // namespace

Session::Session(Runtime& runtime) : runtime_(runtime), template_lock_(runtime.template_lock, std::defer_lock) {}

Session::~Session() { rollback(); }

Connection& Session::connection() {
  if (!connection_) {
    std::unique_ptr<Connection> opened = runtime_.engine.connect();
    if (auto* line = dynamic_cast<CommentedConnection*>(opened.get())) {
      const TemplateScope scope(has_query_template(runtime_) ? this : nullptr);
      line->comment = query_comment(runtime_, node_);
    }
    const std::lock_guard lock(cancel_mutex_);
    connection_ = std::move(opened);
  }
  return *connection_;
}

QueryResult Session::execute(std::string_view sql, Fetch fetch) {
  if (fetch == Fetch::kLookup) return send(sql, sql, fetch);
  if (sift_ && loan_ == nullptr) sql = sift_(sql);
  if (uncommitted_ == 0) return write(sql, sql, fetch);
  const std::string allowed = restrained(sql);
  return dialect().trim_query(allowed).empty() ? QueryResult{} : write(allowed, allowed, fetch);
}

std::string Session::restrained(std::string_view sql) const {
  std::string text(sql);
  const SqlSyntax syntax = dialect().traits().syntax;
  for (const std::string_view statement :
       in_transaction() ? split_statements(sql, syntax) : std::vector<std::string_view>()) {
    const std::string verb = lower(tokenize_sql(statement, syntax).front().text);
    if (verb == "rollback" || verb == "abort") {
      throw runtime_error("`{}` would undo a write that is waiting for its tests.", verb)
          .hint("Remove the statement, or set `test_before_publish: false` on the model.");
    }
    if (verb != "begin" && verb != "start" && verb != "commit" && verb != "end") continue;
    // Spaces keep the lines and columns that an error will point to.
    const auto start = text.begin() + (statement.data() - sql.data());
    std::replace_if(
        start, start + std::ssize(statement), [](char c) { return c != '\n'; }, ' ');
  }
  if (loan_ == nullptr) return text;
  for (const auto& [node, preview] : loan_->previews) {
    if (runtime_.relation_of(*node).render() != preview.render()) text = reading_draft(runtime_, *node, preview, text);
  }
  return text;
}

void Session::run_secret(std::string_view sql, std::string_view shown) { write(sql, shown, Fetch::kNothing); }

QueryResult Session::write(std::string_view sql, std::string_view shown, Fetch fetch) {
  for (const auto& [relation, claim] : claims_) {
    if (claim) claim->check();
  }
  const std::string_view body = dialect().trim_query(shown);
  const bool ends_in_comment = shown.find_first_not_of("; \t\r\n", body.size()) != std::string_view::npos;
  transcript_.append(transcript_.empty() ? "" : "\n").append(trim(ends_in_comment ? shown : body));
  transcript_.append(ends_in_comment ? "\n;\n" : ";\n");
  QueryResult result = send(sql, shown, fetch);
  query_id_ = result.query_id;
  return result;
}

void Session::shield(bool shielded) {
  const std::lock_guard lock(cancel_mutex_);
  shielded_ = shielded;
  if (connection_) connection_->shield(shielded);
}

QueryResult Session::send(std::string_view sql, std::string_view shown, Fetch fetch) {
  const bool from_template = template_lock_.owns_lock() && fetch != Fetch::kLookup;
  const Unlocked unlocked(template_lock_);
  const std::string_view given = shown;
  const bool is_secret = shown != sql;
  std::string foreseen;
  if (runtime_.outlook != nullptr) {
    foreseen = runtime_.outlook->pass(sql, writes_scratch && !from_template ? nullptr : &withheld_);
    if (foreseen.empty()) return {};
    sql = foreseen;
    if (!is_secret) shown = sql;
  }
  Connection& line = connection();
  if (const std::lock_guard lock(cancel_mutex_); !shielded_) {
    check_interrupt();
    if (cancelled_) throw Error(ErrorKind::kInterrupted, "The run was cancelled.");
  }
  runtime_.events.emit(
      {"SQLQuery", Level::kDebug,
       fmt::format("On {}: {}", node_ != nullptr ? node_->unique_id : "master", as_sent(line, trim(shown))), node_});
  try {
    const Stopwatch stopwatch(runtime_);
    line.set_reach(reach_);
    if (auto* aware = dynamic_cast<AuthorshipAware*>(&line))
      aware->attribute(authorship_of(runtime_, node_, from_template));
    // What a node has sent may change what its statements mean.
    const bool is_stable = runtime_.outlook != nullptr && node_ != nullptr && sql.starts_with("describe ");
    const auto execute = [&] { return line.execute(sql, fetch); };
    QueryResult result = is_stable ? runtime_.outlook->remembered(
                                         fmt::format("{} {} {}", node_->unique_id, transcript_.size(), sql), execute)
                                   : execute();
    if (!line.in_transaction()) undo_.clear();
    return result;
  } catch (Error& error) {
    failed_sql_ = given;
    if (is_secret) error.place = {};
    if (shown != given && error.place.line > 0) {
      const Place place = Source{"", failed_sql_}.place_at_line(error.place.line, 0);
      if (!contains(error.place.excerpt, trim(place.excerpt))) error.place = place;
    }
    if (error.place.line > 0) {
      constexpr std::size_t kLongestShown = 200;
      const std::string excerpt = scrub_secrets(trim(error.place.excerpt)).substr(0, kLongestShown);
      error.next_step = fmt::format("At line {} of the statement: {}", error.place.line, excerpt);
    }
    throw;
  }
}

void Session::begin() {
  if (dialect().traits().transactions && runtime_.outlook == nullptr && !in_transaction())
    send("begin", "begin", Fetch::kNothing);
}

void Session::commit() {
  if (in_transaction() && uncommitted_ == 0) send("commit", "commit", Fetch::kNothing);
}

void Session::rollback() noexcept {
  if (loan_ != nullptr) return;
  for (; !undo_.empty(); undo_.pop_back()) runtime_.catalog.set(undo_.back(), undo_.back().type);
  if (!in_transaction()) return;
  // Under the lock, so that cancel() cannot interrupt it.
  const std::lock_guard lock(cancel_mutex_);
  try {
    connection_->run("rollback");
  } catch (const Error&) {
    connection_.reset();  // Closing it ends whatever is left.
  }
}

std::string Session::type_of(const Relation& relation) {
  return runtime_.catalog.type_of(
      relation, [&] { return dialect().inspector().list_relations(*this, relation.database, relation.schema); });
}

void Session::note(const Relation& relation, std::string type) {
  const std::optional<std::string> before = runtime_.catalog.set(relation, std::move(type));
  if (!before || !in_transaction()) return;
  undo_.push_back(relation);
  undo_.back().type = *before;
}

Reach Session::ddl_reach() const {
  if (reach_.cluster != nullptr || !reach_.host.empty() || stays_on_host(node_)) return reach_;
  return {runtime_.engine.cluster()};
}

void Session::drop(const Relation& relation) {
  const Relation found = relation.as(type_of(relation));
  if (found.type.empty()) return;
  const Reaching reaching(*this, ddl_reach());
  run(dialect().drop_sql(found));
  note(relation, "");
}

void Session::rename(const Relation& from, const Relation& to) {
  std::string type = from.type.empty() ? type_of(from) : from.type;
  if (type.empty()) type = "table";
  const Reaching reaching(*this, ddl_reach());
  run(dialect().rename_sql(from.as(type), to));
  note(from, "");
  note(to, type);
}

bool Session::claim(const Relation& relation) {
  if (runtime_.outlook != nullptr) return false;
  if (std::ranges::any_of(claims_, [&](const auto& held) { return held.first.display() == relation.display(); }))
    return false;
  const Unlocked unlocked(template_lock_);
  claims_.emplace_back(relation, runtime_.engine.claim(relation, connection().tag()));
  return true;
}

void Session::release(bool failed) noexcept {
  const std::size_t kept = loan_ != nullptr ? loan_->claims_ : 0;
  for (const auto& [relation, claim] : std::span(claims_).subspan(kept)) {
    if (!failed) break;
    try {
      if (claim) claim->note_failure();
      if (claim) claim->check();
      runtime_.engine.clear_up(relation, reach_of(runtime_, node_));
    } catch (const Error& error) {
      runtime_.events.emit(
          {"AdapterEventDebug", Level::kDebug, "Work tables are left for the next run: " + error.cause, node_});
    }
  }
  claims_.resize(kept);
  shield(false);
}

Columns Session::columns_of(const Relation& relation) {
  if (in_transaction() && !dialect().inspector().exists(*this, relation)) return {};
  try {
    return describe(relation);
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kDatabase || in_transaction() || dialect().inspector().exists(*this, relation)) throw;
    return {};
  }
}

void Session::start_node(const Node* node) {
  if (node == node_ && node != nullptr) return;
  if (node != node_) {
    rollback();
    release(false);
    const std::lock_guard lock(cancel_mutex_);
    if (!keeps_connection && (loan_ == nullptr || !loan_->shares_connection_)) connection_.reset();
  }
  node_ = node;
  reach_ = reach_of(runtime_, node);
  transcript_.clear();
  query_id_.clear();
  failed_sql_.clear();
  withheld_.clear();
}

Session::Loan::Loan(Session& session)
    : session_(session),
      uncommitted_(session),
      lender_(session.node_),
      claims_(session.claims_.size()),
      reach_(session.reach_),
      transcript_(session.transcript_),
      query_id_(session.query_id_),
      shares_connection_(session.in_transaction()) {
  session_.loan_ = this;
  const std::lock_guard lock(session_.cancel_mutex_);
  if (!shares_connection_) set_aside_ = std::move(session_.connection_);
}

Session::Loan::~Loan() {
  session_.start_node(lender_);
  session_.reach_ = std::move(reach_);
  session_.transcript_ = std::move(transcript_);
  session_.query_id_ = std::move(query_id_);
  session_.loan_ = nullptr;
  const std::lock_guard lock(session_.cancel_mutex_);
  if (!shares_connection_) session_.connection_ = std::move(set_aside_);
}

const Relation* Session::preview_of(const Node& node) const {
  if (loan_ == nullptr) return nullptr;
  const auto found = std::ranges::find(loan_->previews, &node, &std::pair<const Node*, Relation>::first);
  return found == loan_->previews.end() ? nullptr : &found->second;
}

void Session::cancel() {
  const std::lock_guard lock(cancel_mutex_);
  cancelled_ = true;
  if (connection_ && !shielded_) connection_->interrupt();
}

void Session::outside_templates(const std::function<void()>& work) {
  const Unlocked unlocked(template_lock_);
  work();
}

Session::TemplateScope::TemplateScope(Session* session)
    : locked_(session != nullptr && !session->template_lock_.owns_lock() ? session : nullptr) {
  if (locked_ != nullptr) locked_->template_lock_.lock();
}

Session::TemplateScope::~TemplateScope() {
  if (locked_ != nullptr) locked_->template_lock_.unlock();
}

}  // namespace flowstone
