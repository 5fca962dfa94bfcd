#include "engine/clickhouse/views/rehearsal.h"

#include <algorithm>

#include "engine/clickhouse/tables.h"
#include "engine/clickhouse/views/joins.h"
#include "engine/clickhouse/views/losses.h"
#include "engine/clickhouse/views/materialized_view.h"
#include "engine/clickhouse/views/prepare.h"
#include "engine/clickhouse/views/readers.h"
#include "jinja/ops.h"
#include "manifest/model_config.h"
#include "manifest/views.h"

namespace flowstone::clickhouse::views {
namespace {

std::string listed(const TableNames& names) {
  Strings texts;
  for (const TableName& name : names) texts.push_back(name.display());
  return join(texts, ", ");
}

/// "" for a step that only waits or clears up.
std::string sentence(const Change& change, const Step& step) {
  using enum Step::Kind;
  const std::string target = change.target.display();
  switch (step.kind) {
    case kClose:
      return fmt::format("Close the view {} to the inserts that start after the cut.",
                         change.retired[step.index].name.display());
    case kRetire: {
      TableNames names;
      for (const Retired& view : change.retired) names.push_back(view.name);
      return fmt::format("Drop {}.", listed(names));
    }
    case kSwap:
      return fmt::format("Publish the new table as {}.", target);
    case kOpen:
      return fmt::format("Create the view {}.", change.feeds[step.index].view.name.display());
    case kAddHistory:
      return fmt::format("Add that history to {}.", target);
    case kCatchUp:
      return fmt::format("Add the rows that arrived meanwhile to {}.", target);
    default:
      return "";
  }
}

Strings sentences(const Change& change) {
  Strings lines;
  for (const Feed& feed : change.feeds) {
    const std::string name = feed.view.name.display();
    if (feed.tapped)
      add_missing(lines, {fmt::format("Keep the rows that arrive in {} meanwhile.", listed(feed.sources))});
    if (feed.history) lines.push_back(fmt::format("Run the query of {} over its history, into a work table.", name));
    if (feed.tapped && !feed.unseen.empty())
      lines.push_back(fmt::format("Stop unless the source of {} is idle, as {}.", name, feed.unseen));
  }
  if (!change.consumers.empty()) lines.push_back(fmt::format("Pause the Kafka table {}.", listed(change.consumers)));
  for (const Step& step : plan_steps(change)) {
    if (std::string line = sentence(change, step); !line.empty()) lines.push_back(std::move(line));
  }
  if (!change.consumers.empty()) lines.push_back(fmt::format("Resume {}.", listed(change.consumers)));
  return lines;
}

/// The keys of a table's configs must find their columns.
void bind_keys(NodeBuild& build, const Columns& columns) {
  for (const std::string_view key : {"order_by", "primary_key", "partition_by"}) {
    const Strings parts = text_list(build.node.config[key], key);
    if (parts.empty() ||
        !contains(jinja::to_string(build.node.config["engine"].truthy() ? build.node.config["engine"] : "MergeTree"),
                  "MergeTree"))
      continue;
    try {
      build.db.describe(
          fmt::format("(select 1 from ({}) order by {})", build.dialect.no_rows(columns), join(parts, ", ")));
    } catch (Error& error) {
      error.cause = fmt::format("In `{}`: {}", key, error.cause);
      error.next_step.clear();
      throw;
    }
  }
}

}  // namespace

void rehearse(Server& server, const Deployment& deployment, Change change, bool has_new_table) {
  Rehearsal& rehearsal = *server.rehearsal;
  Strings steps;
  // What the grants allow can be told only by a user who could make the change.
  const bool could_build = server.is_embedded() || is_granted(server.db, "insert", server.relation(change.target));
  for (const bool by_grants : {false, true}) {
    try {
      by_grants ? prepare(server, deployment, change) : check_history(server, deployment, change);
    } catch (const Error& error) {
      if (could_build || (!by_grants && error.kind != ErrorKind::kDatabase)) throw;
      steps.push_back("Check what this user may not, which could stop the change: " + split(error.cause, '\n').front());
    }
  }
  if (!could_build) {
    for (Feed& feed : change.feeds) feed.unseen.clear();
  }
  if (has_new_table) {
    rehearsal.columns = rehearsal.given;
    const std::string successor = in_brackets(server.dialect.no_rows(rehearsal.given));
    if (!change.target_uuid.empty()) protect_joins(server, change.target, successor);
    if (!change.feeds.empty()) outdated_readers(server, deployment, change, successor);
  }
  rehearsal.rebuilds |= change.rebuilds;
  add_missing(steps, sentences(change));
  add_missing(rehearsal.steps, steps);
}

std::optional<Intent> intent_of(NodeBuild& build, const Columns& given) {
  Server server(build);
  const std::string type = build.db.type_of(build.relation);
  Rehearsal rehearsal{given};
  server.rehearsal = &rehearsal;
  if (!rehearse_node(server)) return std::nullopt;
  Intent intent{.columns = std::move(rehearsal.columns), .steps = std::move(rehearsal.steps)};
  const bool is_view = is_view_model(build.node);
  if (intent.columns.empty()) intent.columns = type.empty() ? given : build.db.describe(build.relation);
  if (type.empty()) {
    intent.action = Action::kCreate;
  } else if (rehearsal.rebuilds || (is_view && server.was_rebuilt(target_of(build.node)))) {
    intent.action = Action::kRebuild;
    intent.reason = server.full_refresh() ? "a full refresh was asked for" : "its target is made anew";
  } else if (!intent.steps.empty()) {
    intent.action = Action::kIncrement;
    intent.reason =
        is_view ? "its views change, and its rows stay" : "its columns or its views change, and its rows stay";
    intent.keeps_old_logic = rehearsal.requeries && !server.is_empty(target_of(build.node));
  } else {
    intent.reason = is_view ? "its views are deployed as they are written" : "materialized views fill it";
  }
  return intent;
}

Strings steps_around(NodeBuild& build, const Intent& intent) {
  const bool is_new = intent.action == Action::kCreate || intent.action == Action::kRebuild;
  if (is_new && build.node.materialized() != "view" && !build.is_custom()) bind_keys(build, intent.columns);
  if (intent.action == Action::kCreate) return {};
  Server server(build);
  Rehearsal rehearsal;
  server.rehearsal = &rehearsal;
  const TableName name = name_of(build.node);
  const std::shared_ptr<const Deployment> known = server.known();
  if (is_joined(*known, name)) protect_joins(server, name, in_brackets(build.dialect.no_rows(intent.columns)));
  if (const TableNames below = targets_below(server, *known, name, Reading::kAny); is_new && !below.empty())
    rehearsal.steps.push_back(fmt::format("Refill {}, if that loses no history.", listed(below)));
  return rehearsal.steps;
}

}  // namespace flowstone::clickhouse::views
