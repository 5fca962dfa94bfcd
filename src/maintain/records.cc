#include "maintain/records.h"

#include <fmt/core.h>
#include <algorithm>
#include <limits>

#include "base/clock.h"
#include "base/error.h"
#include "jinja/ops.h"

namespace flowstone::maintain {
namespace {

/// A record costs about as much as building a tiny table, which a first build of hundreds of them would feel.
constexpr int kFirstRecords = 50;

/// Takes the proofs that were left for the end, and gives the rows to store.
std::vector<RecordStore::Row> complete(Session& session, Watcher& watcher, Draft& draft) {
  std::vector<RecordStore::Row> rows;
  for (const std::string& input : draft.dropped) rows.push_back({draft.node, input, ""});
  for (std::size_t i = 0; i < draft.outputs.size(); ++i) {
    const Watched& output = draft.outputs[i];
    if (!output.is_guarded) continue;
    if (watcher.writes_since(output, draft.started) > (draft.has_written ? 1 : 0))
      throw Doubt("something else wrote to its table during the run");
    draft.record.outputs[i].proof = watcher.prove(session, output);
  }
  for (std::size_t i = 0; i < draft.inputs.size(); ++i) {
    const Watched& input = draft.inputs[i];
    Record::Item& item = draft.record.inputs[i];
    std::optional<Slices>& slices = draft.slices[i];
    if (input.is_guarded) {
      if (watcher.writes_since(input, draft.started) > 0)
        throw Doubt(fmt::format("{} was written after it was read", input.display()));
      item.proof = watcher.prove(session, input);
      if (slices) slices->chunks = watcher.slicer().chunks(session, input, item.proof, slices->pair.key, {});
    }
    if (slices) rows.push_back({draft.node, item.name, encode(*slices, item.slices)});
  }
  rows.push_back({draft.node, "", draft.is_withdrawn ? "" : encode(draft.record)});
  return rows;
}

}  // namespace

std::string doubt_in(const std::function<void()>& work) {
  try {
    work();
    return "";
  } catch (const Doubt& doubt) {
    return doubt.what();
  } catch (const Error& error) {
    if (error.kind == ErrorKind::kInterrupted) throw;
    return fmt::format("looking for changes failed ({})", trim(split(error.cause, '\n').front()));
  }
}

std::optional<Record> Records::find(Session& session, const std::string& node) {
  const std::lock_guard lock(mutex_);
  if (!stored_) {
    stored_.emplace();
    const RecordStore& store = session.runtime().engine.watcher().store();
    if (session.inspector().exists(session, store.relation())) {
      for (const jinja::Values& row : session.lookup(
               fmt::format("select node, state from {} where part = '' and format = '{}'", store.rows(), kFormat)))
        (*stored_)[jinja::to_string(row[0])] = jinja::to_string(row[1]);
    }
  }
  const auto found = stored_->find(node);
  std::optional<Record> record;
  if (found != stored_->end()) doubt_in([&] { record = decode_record(found->second); });
  return record;
}

Slices Records::slices(Session& session, const std::string& node, const Record::Item& input) {
  const Dialect& dialect = session.dialect();
  const auto rows = session.lookup(fmt::format("select state from {} where node = {} and part = {} and format = '{}'",
                                               session.runtime().engine.watcher().store().rows(), dialect.literal(node),
                                               dialect.literal(input.name), kFormat));
  Slices slices;
  if (rows.size() != 1 || !rows[0][0].is_string() ||
      !doubt_in([&] { slices = decode_slices(rows[0][0].as_string(), input.slices); }).empty())
    throw Doubt("the record of its inputs' rows is lost");
  return slices;
}

bool Records::admits() {
  const std::lock_guard lock(mutex_);
  return (stored_ && !stored_->empty()) || ++admitted_ <= kFirstRecords;
}

double Records::round_trip(Session& session) {
  constexpr double kDistantSeconds = 0.02;
  // A near server that is busy may be slow to answer once or twice.
  constexpr int kProbes = 4;
  const std::lock_guard lock(mutex_);
  if (round_trip_) return *round_trip_;
  double least = session.runtime().engine.watcher().guards_tables() ? 0 : std::numeric_limits<double>::max();
  for (int i = 0; i < kProbes && least >= kDistantSeconds; ++i) {
    const Instant start = now();
    session.lookup("select 1");
    least = std::min(least, seconds_since(start));
  }
  return round_trip_.emplace(least < kDistantSeconds ? 0 : least);
}

std::optional<std::uint64_t> Records::digest_of(const std::string& layout) {
  const std::lock_guard lock(mutex_);
  const auto found = digests_.find(layout);
  return found == digests_.end() ? std::nullopt : std::optional(found->second);
}

void Records::note_digest(const Proof& proof) {
  const std::lock_guard lock(mutex_);
  if (proof.digest && !proof.layout.empty()) digests_[proof.layout] = *proof.digest;
}

void Records::add(Draft draft) {
  const std::lock_guard lock(mutex_);
  drafts_.push_back(std::move(draft));
}

void Records::store(Session& session) {
  if (drafts_.empty()) return;
  Watcher& watcher = session.runtime().engine.watcher();
  const auto report = [&](std::string_view what, const std::string& why) {
    if (why.empty()) return;
    session.runtime().events.emit(
        {"AdapterEventDebug", Level::kDebug, fmt::format("No record is kept of {}, because {}.", what, why)});
  };
  session.start_node(nullptr);
  report("this run", doubt_in([&] {
           std::vector<Relation> written;
           for (const Draft& draft : drafts_) {
             for (const Watched& output : draft.outputs) {
               if (output.is_guarded) written.push_back(output.relation);
             }
           }
           watcher.settle(session, written);
           std::vector<RecordStore::Row> rows;
           for (Draft& draft : drafts_)
             report(draft.node,
                    doubt_in([&] { std::ranges::move(complete(session, watcher, draft), std::back_inserter(rows)); }));
           if (!rows.empty()) watcher.store().write(session, kFormat, rows);
         }));
  session.rollback();
  drafts_.clear();
}

}  // namespace flowstone::maintain
