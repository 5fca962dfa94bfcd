#include "materialize/ledger.h"

#include <map>
#include <mutex>
#include <set>

#include "base/error.h"
#include "engine/inspector.h"
#include "engine/ledger_store.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone {
namespace {

constexpr int kFormat = 1;

Value encode_spans(const std::vector<Window>& spans) {
  jinja::Values pairs;
  for (const Window& span : spans) pairs.push_back(Value::list({span.start, span.end}));
  return Value::list(std::move(pairs));
}

std::optional<std::vector<Window>> decode_spans(const Value& pairs) {
  if (!pairs.is_list()) return std::nullopt;
  std::vector<Window> spans;
  for (const Value& pair : pairs.as_list()) {
    spans.push_back({jinja::expect_int(jinja::get_item(pair, 0), "a start"),
                     jinja::expect_int(jinja::get_item(pair, 1), "an end")});
  }
  return spans;
}

std::string encode(const LedgerEntry& entry) {
  const Value state = Value::dict({{"files", entry.files}, {"logic", entry.logic}});
  if (entry.finished) state.as_dict().set("finished", encode_spans(*entry.finished));
  if (entry.open) state.as_dict().set("open", encode_spans(*entry.open));
  if (!entry.sampled.empty()) state.as_dict().set("sampled", encode_spans(entry.sampled));
  if (entry.filled) state.as_dict().set("filled", *entry.filled);
  return jinja::to_json(state);
}

LedgerEntry decode(std::string_view text) {
  const Value state = jinja::from_json(text);
  return {jinja::to_string(state["files"]),
          jinja::to_string(state["logic"]),
          state["filled"].is_bool() ? std::optional(state["filled"].as_bool()) : std::nullopt,
          decode_spans(state["finished"]),
          decode_spans(state["open"]),
          decode_spans(state["sampled"]).value_or(std::vector<Window>{})};
}

}  // namespace

/// The ledger rows that this run has read. All workers share them.
struct Ledger::Cache {
  std::mutex mutex;
  std::set<std::string> existing;                                    ///< The ledgers that are known to exist.
  std::map<std::string, std::map<std::string, jinja::Values>> rows;  ///< By ledger, then by table.
};

Ledger::Ledger(Session& session, Relation table)
    : session_(session),
      store_(session.dialect().ledger_store()),
      cache_(session.runtime().shared.get<Cache>()),
      table_(std::move(table)),
      ledger_(store_.ledger_of(table_)) {}

std::optional<LedgerEntry> Ledger::recall() const { return find(false); }
std::optional<LedgerEntry> Ledger::read() const { return find(true); }

std::optional<LedgerEntry> Ledger::find(bool fresh) const {
  const std::lock_guard lock(cache_.mutex);
  const Session::Bookkeeping bookkeeping(session_);
  const std::string name = ledger_.render();
  if (fresh || !cache_.rows.contains(name)) {
    std::map<std::string, jinja::Values> rows;
    for (jinja::Values& row : exists() ? store_.read(session_, ledger_) : std::vector<jinja::Values>{}) {
      const std::string table = jinja::to_string(row[0]) + "." + jinja::to_string(row[1]);
      rows[table] = std::move(row);
    }
    cache_.rows[name] = std::move(rows);
  }
  const auto& rows = cache_.rows[name];
  const auto found = rows.find(session_.dialect().traits().case_sensitive ? table_.display() : lower(table_.display()));
  if (found == rows.end()) return std::nullopt;
  if (!jinja::equal(found->second[2], kFormat)) {
    throw runtime_error("A newer release of Flowstone built {}: its row in {} has the format {}.", table_.display(),
                        ledger_.display(), jinja::to_string(found->second[2]))
        .hint("Use that release, or run with --full-refresh.");
  }
  try {
    return decode(jinja::to_string(found->second[3]));
  } catch (const Error& error) {
    throw runtime_error("The row for {} in {} is damaged: {}", table_.display(), ledger_.display(), error.cause)
        .hint("Delete that row, or run with --full-refresh.");
  }
}

bool Ledger::exists() const {
  if (cache_.existing.contains(ledger_.render())) return true;
  if (!session_.inspector().exists(session_, ledger_)) return false;
  cache_.existing.insert(ledger_.render());
  return true;
}

void Ledger::prepare() const {
  const std::lock_guard lock(cache_.mutex);
  const Session::Bookkeeping bookkeeping(session_);
  if (!exists()) store_.create(session_, ledger_);
}

void Ledger::write_for(const Relation& draft, const LedgerEntry& entry) const {
  const Session::Bookkeeping bookkeeping(session_);
  store_.write(session_, table_, draft, kFormat, encode(entry));
}

}  // namespace flowstone
