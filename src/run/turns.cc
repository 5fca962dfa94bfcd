#include "run/turns.h"

#include <mutex>

namespace flowstone {

void Turns::take(Session& session, bool is_alone, const std::function<const Error*()>& work) {
  const auto in_turn = [&] {
    if (is_alone) {
      const std::unique_lock alone(mutex_);
      return work();
    }
    const std::shared_lock beside(mutex_);
    return work();
  };
  Engine& engine = session.runtime().engine;
  const Error* error = in_turn();
  if (error == nullptr || !engine.wants_reopening(*error)) return;
  try {
    const std::unique_lock alone(mutex_);
    session.start_node(nullptr);
    engine.reopen(*error);
  } catch (const Error& failure) {
    if (failure.kind == ErrorKind::kInterrupted) return;
  }
  in_turn();
}

}  // namespace flowstone
