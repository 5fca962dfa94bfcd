#include "materialize/upkeep.h"

#include <memory>

#include "compile/errors.h"
#include "materialize/build.h"

namespace flowstone {

bool has_upkeep(Session& session, Node& node) { return Build(session, node).writer().upkeep() != nullptr; }

void with_upkeep(Session& session, Node& node, bool is_repair, const std::function<void()>& write) {
  Build build(session, node);
  const std::unique_ptr<Upkeep> upkeep = build.writer().upkeep();
  if (!upkeep) return write();
  const auto after = [&] { on_node(session, node, [&] { upkeep->after(); }); };
  try {
    on_node(session, node, [&] { build.unrecorded([&] { upkeep->before(is_repair); }); });
    write();
  } catch (const Error& error) {
    // The table may have been rewritten before the node failed.
    try {
      if (error.kind != ErrorKind::kInterrupted) after();
    } catch (const Error& second) {
      build.inform("A refill is left for the next run: " + second.cause);
    }
    throw;
  }
  after();
}

}  // namespace flowstone
