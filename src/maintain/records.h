#pragma once

#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "context/session.h"
#include "maintain/record.h"

namespace flowstone::maintain {

/// A record that is still to be stored. What is guarded is proved only then, when its rows are where they will stay.
struct Draft {
  std::string node;
  Record record;  ///< One with no definition only asks the next run to look at the node's inputs.
  Watcher::Moment started = 0;
  bool has_written = false;                   ///< Whether one transaction since then was the node's own.
  std::vector<Watched> inputs;                ///< One for each of the record's, as are the next two.
  std::vector<std::optional<Slices>> slices;  ///< Those that have changed.
  std::vector<Watched> outputs;
  Strings dropped;            ///< The inputs whose stored slices are no longer needed.
  bool is_withdrawn = false;  ///< Whether the node is to have no record at all.
};

/// The records of a run. All its workers share them.
class Records {
 public:
  static Records& of(Runtime& runtime) { return runtime.shared.get<Records>(); }

  /// As it was when the run began. Nothing if it is missing or damaged, or has another format.
  std::optional<Record> find(Session& session, const std::string& node);
  /// Throws a Doubt if they are not those that the record names.
  Slices slices(Session& session, const std::string& node, const Record::Item& input);
  /// Whether a node may spend time on a record before it is known to be slow. In a database that has no records yet,
  /// only the first few may. Call it after find().
  bool admits();

  /// The seconds that any statement takes to reach a distant server and come back. It is 0 for a near one.
  double round_trip(Session& session);

  /// What digest() gave for a table with this layout, if it has been asked.
  std::optional<std::uint64_t> digest_of(const std::string& layout);
  void note_digest(const Proof& proof);

  void add(Draft draft);
  /// Stores all drafts. No other session may be at work. A failure only costs rebuilds, and so is not thrown.
  void store(Session& session);

 private:
  std::mutex mutex_;
  std::optional<std::map<std::string, std::string>> stored_;
  std::map<std::string, std::uint64_t> digests_;
  std::vector<Draft> drafts_;
  int admitted_ = 0;
  std::optional<double> round_trip_;
};

/// Runs `work`, and gives why it could not be done, or "". Only an interruption is thrown.
std::string doubt_in(const std::function<void()>& work);

}  // namespace flowstone::maintain
