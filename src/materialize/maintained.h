#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "maintain/maintenance.h"
#include "materialize/build.h"

// Skipping and patching. maintain/ decides, and this carries it out through the write path.
namespace flowstone {

/// The `code` and the message of a node that was skipped because nothing had changed.
inline constexpr std::string_view kUnchanged = "UNCHANGED";

/// Builds a node of a built-in materialization, with no more work than its changes call for. `rebuild` builds it whole.
Response build_maintained(Build& build, const std::function<Response()>& rebuild);

/// Whether a data test with this SQL has passed on the same inputs. If not, it calls `passes`, which runs the test.
bool has_passed(Build& build, const std::string& sql, const std::function<bool()>& passes);

/// Whether the node is a table model that a run has kept a record of, and so may skip or patch.
bool has_record(Session& session, const Node& node);
/// What the next run would do to a rendered table model or a seed whose relation exists. It writes nothing.
struct NeededWork {
  maintain::Plan plan;
  bool is_redefined = false;  ///< Whether its record is of another query, or of other configs.
};
/// `forced` is why it would be rebuilt whatever its inputs hold now, or "".
NeededWork need_of(Build& build, std::string forced);
/// What follows `from` for the rows that the next run would leave in a rendered table model's table; "" if it would
/// rebuild it. It writes nothing.
std::string after_next_run(Build& build);
/// Whether a table with the rendered model's query could take a change to any of its inputs as a patch.
bool could_be_patched(Build& build);

/// Stores what the run's nodes have noted for the next one. Call it when all workers are done.
void store_records(Session& session);

}  // namespace flowstone
