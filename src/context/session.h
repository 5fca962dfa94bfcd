#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "context/runtime.h"
#include "engine/database.h"

namespace flowstone {

/// One worker's connection to the database. It connects at the first statement, logs each one, and keeps
/// Runtime::catalog true. One thread uses it at a time, but any thread may call cancel().
class Session final : public Database {
 public:
  explicit Session(Runtime& runtime);
  ~Session() override;

  Runtime& runtime() const { return runtime_; }
  const Dialect& dialect() const override { return runtime_.engine.dialect(); }
  Connection& connection() override;
  QueryResult execute(std::string_view sql, Fetch fetch) override;
  void run_secret(std::string_view sql, std::string_view shown) override;
  void shield(bool shielded) override;
  /// Each node starts with the one that its configs ask for.
  Reach reach() const override { return reach_; }
  void set_reach(const Reach& reach) override { reach_ = reach; }
  bool has(std::string_view feature) override { return connection().has(feature); }

  void begin() override;
  void commit() override;
  void rollback() noexcept override;
  bool in_transaction() const override { return connection_ && connection_->in_transaction(); }

  std::string type_of(const Relation& relation) override;
  void note(const Relation& relation, std::string type) override;
  void drop(const Relation& relation) override;
  void rename(const Relation& from, const Relation& to) override;
  /// None if there is no such relation.
  Columns columns_of(const Relation& relation);

  bool claim(const Relation& relation) override;
  void release(bool failed) noexcept override;

  /// Says whose statements follow, and starts a new transcript. Each node gets a fresh connection, or the settings and
  /// temporary tables of one model's hooks would reach whichever model this worker takes next.
  void start_node(const Node* node);
  /// The statements sent since then, without lookups and the edges of transactions.
  const std::string& transcript() const { return transcript_; }
  /// The id of the last of them, where the server gives ids.
  const std::string& query_id() const { return query_id_; }
  /// The last statement that failed, into which its error's place points.
  const std::string& failed_sql() const { return failed_sql_; }

  /// The statements of the node that an Outlook has kept from the database.
  const Strings& withheld() const { return withheld_; }

  /// Stops the running statement, and makes every later one fail with an Error of kind kInterrupted. A statement that
  /// is just starting can miss it, so call it again every few milliseconds until the worker is back.
  void cancel();

  /// Holds Runtime::template_lock while it lives, except during statements. Scopes may nest.
  class TemplateScope {
   public:
    explicit TemplateScope(Session* session);
    TemplateScope(const TemplateScope&) = delete;
    TemplateScope& operator=(const TemplateScope&) = delete;
    ~TemplateScope();

   private:
    Session* locked_;
  };

  /// Statements sent while it lives keep Flowstone's own records, and count for neither transcript() nor query_id().
  class Bookkeeping {
   public:
    explicit Bookkeeping(Session& session)
        : session_(session), sent_(session.transcript_.size()), query_id_(session.query_id_) {}
    Bookkeeping(const Bookkeeping&) = delete;
    Bookkeeping& operator=(const Bookkeeping&) = delete;
    ~Bookkeeping() {
      session_.transcript_.resize(sent_);
      session_.query_id_ = std::move(query_id_);
    }

   private:
    Session& session_;
    std::size_t sent_;
    std::string query_id_;
  };

  /// While it lives, nothing commits an open transaction. commit() does nothing, and a template's `begin` and `commit`
  /// statements are left out. Its `rollback` is an error.
  class Uncommitted {
   public:
    explicit Uncommitted(Session& session) : session_(session) { ++session_.uncommitted_; }
    Uncommitted(const Uncommitted&) = delete;
    Uncommitted& operator=(const Uncommitted&) = delete;
    ~Uncommitted() { --session_.uncommitted_; }

   private:
    Session& session_;
  };

  /// While it lives, `sift` is given the SQL of each write, and returns the end of it that is still to be sent.
  class Screen {
   public:
    using Sift = std::function<std::string_view(std::string_view)>;

    Screen(Session& session, Sift sift) : session_(session), outer_(std::exchange(session.sift_, std::move(sift))) {}
    Screen(const Screen&) = delete;
    Screen& operator=(const Screen&) = delete;
    ~Screen() { session_.sift_ = std::move(outer_); }

   private:
    Session& session_;
    Sift outer_;
  };

  /// Lends the session to the tests of its node, in the middle of that node's write. While it lives, other nodes may
  /// be started, and they cannot end the lender's connection, transaction or claims. They share its connection only if
  /// it is in a transaction, which no other could see into.
  class Loan {
   public:
    explicit Loan(Session& session);
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;
    ~Loan();

    /// For each node here, `ref()` gives this relation, and a statement that names the node's own reads this one.
    std::vector<std::pair<const Node*, Relation>> previews;

   private:
    friend Session;

    Session& session_;
    const Uncommitted uncommitted_;
    const Node* lender_;
    std::size_t claims_;
    Reach reach_;
    std::string transcript_;
    std::string query_id_;
    const bool shares_connection_;
    std::unique_ptr<Connection> set_aside_;  ///< The lender's, if it is not shared.
  };

  bool is_on_loan() const { return loan_ != nullptr; }
  /// What stands for the node during a Loan; null if its own relation does.
  const Relation* preview_of(const Node& node) const;

  /// For a template's call of C++ that may wait for another worker: gives up Runtime::template_lock meanwhile.
  void outside_templates(const std::function<void()>& work);

  std::string thread_name = "MainThread";
  /// Whether the next node goes on with this one's connection, and so can read its temporary tables.
  bool keeps_connection = false;
  /// Whether an Outlook lets Flowstone's own writes pass. Set it only while all of them are to temporary tables.
  bool writes_scratch = false;

 private:
  QueryResult write(std::string_view sql, std::string_view shown, Fetch fetch);
  QueryResult send(std::string_view sql, std::string_view shown, Fetch fetch);
  /// The statements as they are sent while an Uncommitted or a Loan lives.
  std::string restrained(std::string_view sql) const;
  /// For `adapter.drop_relation` and its like, which act on every host even where a template's own SQL does not.
  Reach ddl_reach() const;

  Runtime& runtime_;
  std::unique_lock<std::mutex> template_lock_;
  std::mutex cancel_mutex_;  ///< Guards the next three against cancel().
  std::unique_ptr<Connection> connection_;
  bool cancelled_ = false;
  bool shielded_ = false;
  std::vector<std::pair<Relation, std::unique_ptr<Claim>>> claims_;
  std::vector<Relation> undo_;  ///< With the types that they had before the open transaction.
  const Node* node_ = nullptr;
  int uncommitted_ = 0;
  Screen::Sift sift_;
  Loan* loan_ = nullptr;
  Reach reach_;
  std::string transcript_;
  std::string query_id_;
  std::string failed_sql_;
  Strings withheld_;
};

}  // namespace flowstone
