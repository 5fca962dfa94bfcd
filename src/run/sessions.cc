#include "run/sessions.h"

#include "base/interrupt.h"

namespace flowstone {
namespace {

constexpr int kWatchMilliseconds = 10;

std::deque<Session> make_sessions(Runtime& runtime, std::size_t count) {
  std::deque<Session> sessions;
  while (sessions.size() < count) sessions.emplace_back(runtime);
  return sessions;
}

}  // namespace

Sessions::Sessions(Runtime& runtime, std::size_t count)
    : sessions_(make_sessions(runtime, count)), watcher_(kWatchMilliseconds, [this] {
        if (!cancelled()) return;
        for (Session& session : sessions_) session.cancel();
      }) {}

bool Sessions::cancelled() const { return cancelled_ || interrupted(); }

}  // namespace flowstone
