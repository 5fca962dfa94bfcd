#include "engine/clickhouse/views/change.h"

#include <algorithm>

#include "base/error.h"

namespace flowstone::clickhouse::views {

const Feed* Change::successor(const Retired& view) const {
  const Feed* found = nullptr;
  for (const Feed& feed : feeds) {
    const bool goes_on = is_gated(feed) && is_seamless(feed) && std::ranges::count(feed.sources, view.source) > 0;
    if (goes_on && (found == nullptr || feed.view.name == view.name)) found = &feed;
  }
  return found;
}

std::int64_t Change::lag() const {
  std::int64_t longest = 0;
  for (const Feed& feed : feeds) longest = std::max(longest, feed.tapped ? feed.boundary.lag : 0);
  return longest;
}

bool Change::can_repeat() const {
  return rebuilds && !chained && !has_own_rows && std::ranges::all_of(feeds, &Feed::repeatable);
}

TableName Change::tap(std::size_t feed) const { return work_name(target, fmt::format("tap{}", feed)); }
TableName Change::slot(std::size_t feed) const { return work_name(target, fmt::format("slot{}", feed)); }

std::vector<Step> plan_steps(const Change& change) {
  using enum Step::Kind;
  std::vector<Step> steps;
  const auto for_feeds = [&](Step::Kind kind, const auto& applies) {
    for (std::size_t i = 0; i < change.feeds.size(); ++i) {
      if (applies(change.feeds[i])) steps.push_back({kind, i});
    }
  };
  const bool tapped = std::ranges::any_of(change.feeds, &Feed::tapped);

  for (std::size_t i = 0; i < change.retired.size(); ++i) {
    if (change.successor(change.retired[i]) != nullptr) steps.push_back({kClose, i});
  }
  if (!steps.empty()) steps.push_back({kAwait});
  if (!change.retired.empty()) steps.insert(steps.end(), {{kRetire}, {kDrain}});
  if (!change.retired.empty() && change.lag() > 0) steps.push_back({kLinger});
  if (change.rebuilds) {
    for_feeds(kTopUp,
              [&](const Feed& feed) { return change.is_gated(feed) && feed.history && change.is_seamless(feed); });
    steps.push_back({kSwap});
  }
  for_feeds(kOpen, [](const Feed&) { return true; });
  if (!change.rebuilds && std::ranges::any_of(change.feeds, &Feed::history)) steps.push_back({kAddHistory});
  const bool gated = std::ranges::any_of(change.feeds, [&](const Feed& feed) { return change.is_gated(feed); });
  if (tapped) steps.push_back({gated ? kAwait : kDrain});
  for_feeds(kUngate, [](const Feed& feed) { return feed.tapped || feed.has_more; });
  if (tapped) steps.push_back({kDrain});
  for_feeds(kCatchUp, [](const Feed& feed) { return feed.tapped; });
  if (change.compared_at != 0 && !change.watched.empty()) steps.push_back({kKeepDirect});
  return steps;
}

Recovery plan_recovery(const Change& change, const Facts& facts, const Deployment& deployment) {
  const Table* target = deployment.find(change.target);
  const std::string uuid = target != nullptr ? target->uuid : "";
  if (!has_uuid(change.target_uuid, uuid) && !(change.rebuilds && has_uuid(change.draft_uuid, uuid)))
    return Recovery::kUndo;
  if (facts.contains("repeat")) return Recovery::kRepeat;

  const auto is_open = [&](const Feed& feed) {
    const Table* view = deployment.find(feed.view.name);
    return view != nullptr && view->view.target == change.target &&
           std::ranges::none_of(change.retired, [&](const Retired& old) { return has_uuid(old.uuid, view->uuid); });
  };
  const bool has_gap = std::ranges::any_of(change.feeds, [&](const Feed& feed) {
    return feed.history && !feed.tapped && feed.view.refresh.empty() && !is_open(feed);
  });
  if (!has_gap) return Recovery::kFinish;
  if (change.rebuilds) return Recovery::kFinishOverGap;
  return std::ranges::any_of(change.feeds, is_open) ? Recovery::kFinish : Recovery::kUndo;
}

std::optional<std::string> unseen_inserts(const Deployment& deployment, const TableNames& sources, bool on_cluster) {
  for (const TableName& name : deployment.upstream(sources)) {
    const Table* table = deployment.find(name);
    if (table == nullptr) continue;
    if (table->is_stream() || table->engine == "Buffer" || (table->engine == "Distributed" && !on_cluster)) {
      return fmt::format("rows reach it through the {} table {}, which inserts in the background", table->engine,
                         name.display());
    }
    if (table->is_shared())
      return fmt::format("{} is shared with other servers, whose inserts cannot be waited for", name.display());
  }
  return std::nullopt;
}

}  // namespace flowstone::clickhouse::views
