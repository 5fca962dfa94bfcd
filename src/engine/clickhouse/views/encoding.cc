// A change as JSON, for the journal. Each structure lists its fields once, for both directions.
#include "engine/clickhouse/views/change.h"
#include "jinja/json.h"

namespace flowstone::clickhouse::views {
namespace {

using jinja::Value;

template <typename Visit>
void fields(TableName& it, Visit visit) {
  visit("database", it.database);
  visit("table", it.table);
}

template <typename Visit>
void fields(Column& it, Visit visit) {
  visit("name", it.name);
  visit("type", it.type);
}

template <typename Visit>
void fields(Boundary& it, Visit visit) {
  visit("column", it.column);
  visit("lag", it.lag);
  visit("history_end", it.history_end);
  visit("history_rows", it.history_rows);
}

template <typename Visit>
void fields(Feed& it, Visit visit) {
  visit("name", it.view.name);
  visit("query", it.view.query);
  visit("refresh", it.view.refresh);
  visit("sources", it.sources);
  visit("history", it.history);
  visit("succeeds", it.succeeds);
  visit("window", it.window);
  visit("comment", it.comment);
  visit("boundary", it.boundary);
  visit("columns", it.columns);
  visit("raw", it.raw);
  visit("has_more", it.has_more);
  visit("tapped", it.tapped);
  visit("repeatable", it.repeatable);
  visit("reads_target", it.reads_target);
  visit("unread", it.unread);
  visit("unseen", it.unseen);
  visit("marks", it.marks);
}

template <typename Visit>
void fields(Retired& it, Visit visit) {
  visit("name", it.name);
  visit("uuid", it.uuid);
  visit("query", it.query);
  visit("source", it.source);
}

template <typename Visit>
void fields(Change& it, Visit visit) {
  visit("target", it.target);
  visit("rebuilds", it.rebuilds);
  visit("feeds", it.feeds);
  visit("retired", it.retired);
  visit("settings", it.settings);
  visit("compared_at", it.compared_at);
  visit("began_at", it.began_at);
  visit("target_uuid", it.target_uuid);
  visit("draft_uuid", it.draft_uuid);
  visit("has_own_rows", it.has_own_rows);
  visit("chained", it.chained);
  visit("watched", it.watched);
  visit("consumers", it.consumers);
  visit("peers", it.peers);
  visit("source_rows", it.source_rows);
  visit("idle", it.idle);
  visit("hasty", it.skips_gate);  // Stored journals have this key.
}

template <typename T>
Value to_value(T& it) {
  if constexpr (std::is_constructible_v<Value, T>) {
    return it;
  } else if constexpr (requires { it.begin(); }) {
    jinja::Values items;
    for (auto& item : it) items.push_back(to_value(item));
    return Value::list(std::move(items));
  } else {
    Value dict = Value::dict();
    fields(it, [&](std::string_view name, auto& field) { dict.as_dict().set(name, to_value(field)); });
    return dict;
  }
}

template <typename T>
void from_value(const Value& value, T& it) {
  if constexpr (std::is_same_v<T, Value>) {
    it = value;
  } else if constexpr (std::is_same_v<T, bool>) {
    it = value.truthy();
  } else if constexpr (std::is_same_v<T, std::int64_t>) {
    if (value.is_int()) it = value.as_int();
  } else if constexpr (std::is_same_v<T, std::string>) {
    if (value.is_string()) it = value.as_string();
  } else if constexpr (requires { it.begin(); }) {
    for (const Value& item : value.is_list() ? value.as_list() : jinja::Values{}) from_value(item, it.emplace_back());
  } else {
    fields(it, [&](std::string_view name, auto& field) { from_value(value[name], field); });
  }
}

}  // namespace

std::string encode(const Change& change) {
  Change copy = change;
  return jinja::to_json(to_value(copy));
}

Change decode(std::string_view json) {
  Change change;
  from_value(jinja::from_json(json), change);
  return change;
}

}  // namespace flowstone::clickhouse::views
