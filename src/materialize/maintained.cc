#include "materialize/maintained.h"

#include <algorithm>
#include <array>

#include "base/clock.h"
#include "base/files.h"
#include "base/hash.h"
#include "context/adapter.h"
#include "jinja/json.h"
#include "jinja/ops.h"
#include "maintain/maintenance.h"
#include "materialize/python_model.h"

namespace flowstone {
namespace {

using maintain::Plan;

/// Configs that change neither a table's rows nor its definition.
constexpr std::string_view kCosmetic = "tags meta docs grants group access test_before_publish maintain";
/// Keys of a target that say only how the database is reached, or that Watcher::surroundings() covers.
constexpr std::string_view kOfConnection = "threads path host port attach settings config_options";
/// The files of the built-in macros that make a table.
constexpr auto kBuildingFiles =
    std::to_array<std::string_view>({"/tables.sql", "/ddl.sql", "/contracts.sql", "/seeds.sql", "/external.sql"});

/// The first of those macros that the project overrides, or "". Its version may read anything.
struct Override {
  explicit Override(const Runtime& runtime) {
    for (const std::string& builtin : runtime.macros.names(kBuiltinPackage)) {
      const std::string& path = runtime.macros.in_package(kBuiltinPackage, builtin)->original_file_path;
      if (std::ranges::none_of(kBuildingFiles, [&](std::string_view file) { return path.ends_with(file); })) continue;
      for (const Package& package : runtime.manifest.packages) {
        if (name.empty() && has_override(runtime, builtin, package.name)) name = builtin;
      }
    }
  }

  std::string name;
};

bool starts_with_one_of(std::string_view statements, std::string_view verbs, SqlSyntax syntax) {
  return std::ranges::all_of(split_statements(statements, syntax), [&](std::string_view statement) {
    const SqlToken first = tokenize_sql(statement, syntax).front();
    return first.is_symbol('(') || first.is_one_of(verbs);
  });
}

/// Whether a hook changes no rows, and can be run again. It is judged as it is written, since rendering may write.
bool is_harmless(std::string hook, SqlSyntax syntax) {
  for (std::size_t start = hook.find("{{"); start != std::string::npos; start = hook.find("{{")) {
    const std::size_t end = hook.find("}}", start);
    const Strings parts = split(trim(std::string_view(hook).substr(start + 2, end - start - 2)), '.');
    if (end == std::string::npos || !sql::has_word("this target", parts[0]) ||
        !std::ranges::all_of(parts, is_plain_name))
      return false;
    hook.replace(start, end + 2 - start, "name");
  }
  return !contains(hook, "{%") && starts_with_one_of(hook, "grant revoke comment analyze vacuum", syntax);
}

/// Why no record may be kept of the node, or "".
std::string obstacle(Build& build) {
  const ModelConfig& config = build.config();
  const SqlSyntax syntax = build.dialect.traits().syntax;
  if (!config.maintain->value_or(true)) return "it has `maintain: false`";
  if (is_python(build.node)) return "it is a Python model";
  if (!trim(config.sql_header).empty()) return "its `sql_header` may change what its query gives";
  for (const Strings* hooks : {&config.pre_hooks, &config.post_hooks}) {
    if (!std::ranges::all_of(*hooks, [&](const std::string& hook) { return is_harmless(hook, syntax); }))
      return "it has a hook that may write";
  }
  if (build.session.in_transaction() || build.session.is_on_loan() ||
      !starts_with_one_of(build.session.transcript(), "select with from describe show values", syntax))
    return "its template sent a statement that may write";
  return "";
}

std::string json_of(const Value& value) { return jinja::to_json(value, {.sort_keys = true, .lenient = true}); }

Value all_but(const Value& dict, std::string_view keys) {
  Value rest = Value::dict();
  for (const auto& [key, value] : dict.as_dict()) {
    if (const std::string name = jinja::to_string(key); !sql::has_word(keys, name)) rest.as_dict().set(name, value);
  }
  return rest;
}

/// All but the query that decides what the node's relation holds. Throws a Doubt if that cannot be told.
std::string settings_of(Build& build) {
  const Node& node = build.node;
  std::string text = json_of(Value::list(
      {all_but(node.config, kCosmetic), node.fields["columns"], node.fields["constraints"], build.invocation().empty}));
  if (node.type == ResourceType::kSeed) {
    const std::string& root = build.manifest().find_package(node.package_name)->root;
    text += sha256(read_file(join_path(root, node.original_file_path)));
  }
  for (const Materialization& own : build.engine().materializations()) {
    if (own.name == node.materialized() && own.settings != nullptr) text += own.settings(build);
  }
  return text;
}

bool can_be_maintained(Build& build) {
  const std::string_view name = build.node.materialized();
  if (build.node.type == ResourceType::kSeed) return true;
  if (name == "table") return !build.writer().is_filled_by_engine();
  return std::ranges::any_of(build.engine().materializations(),
                             [&](const Materialization& own) { return own.name == name && own.settings != nullptr; });
}

maintain::Subject subject_of(Build& build) {
  if (const std::string reason = obstacle(build); !reason.empty()) throw Doubt(reason);
  if (const std::string& macro = build.shared().get<Override>(build.session.runtime()).name; !macro.empty())
    throw Doubt(fmt::format("the project has its own `{}`", macro));
  const bool is_seed = build.node.type == ResourceType::kSeed;
  const Value& flags = build.invocation().args;
  return {build.relation.render(), settings_of(build), is_seed ? "" : std::string(build.query()), build.relation,
          !is_seed && build.node.materialized() == "table", build.node.config,
          // A skipped node repeats no warning, so it is built again when warnings become errors.
          json_of(Value::list({all_but(build.engine().public_settings(), kOfConnection), flags["warn_error"],
                               flags["warn_error_options"]}))};
}

bool is_recorded(Session& session, const std::string& node) {
  bool found = false;
  maintain::doubt_in([&] { found = maintain::Records::of(session.runtime()).find(session, node).has_value(); });
  return found;
}

void debug(Build& build, std::string_view what, std::string_view why) {
  build.events().emit({"AdapterEventDebug", Level::kDebug,
                       fmt::format("{} {}, because {}.", what, build.node.unique_id, why), &build.node});
}

Response skip(Build& build) {
  // Its tests can run as if it had been published.
  build.audit = {};
  return build.run(build.session.type_of(build.relation), [] {
    return Response{std::string(kUnchanged), std::string(kUnchanged), 0};
  });
}

/// Nothing if the database refuses the patch. The table is then as it was, and the plan has the reason.
std::optional<Response> patch(Build& build, Plan& plan) {
  const bool has_audit = static_cast<bool>(build.audit);
  bool is_published = false;
  try {
    return build.run("table", [&] {
      return build.writer().rebuild("table", [&] {
        const std::int64_t rows = build.publish(*build.writer().stage_patch(plan.condition, plan.query));
        is_published = !build.session.in_transaction();
        return Response{fmt::format("PATCH {}", rows), "PATCH", rows};
      });
    });
  } catch (const Error& error) {
    if (error.kind != ErrorKind::kDatabase || is_published || (has_audit && !build.audit)) throw;
    build.session.rollback();
    plan.reason = fmt::format("its patch failed ({})", trim(split(error.cause, '\n').front()));
    return std::nullopt;
  }
}

Response rebuilt(Build& build, const std::function<Response()>& rebuild, std::string reason, bool existed) {
  if (existed) debug(build, "Rebuilding", reason);
  Response response = rebuild();
  if (existed) response.rebuild_reason = std::move(reason);
  return response;
}

}  // namespace

Response build_maintained(Build& build, const std::function<Response()>& rebuild) {
  if (!can_be_maintained(build)) return rebuild();
  build.config().maintain.check();
  const bool existed = !build.session.type_of(build.relation).empty();
  const bool is_seed = build.node.type == ResourceType::kSeed;
  maintain::Subject subject;
  if (const std::string reason = maintain::doubt_in([&] { subject = subject_of(build); }); !reason.empty())
    return rebuilt(build, rebuild, reason, existed);

  const std::string settings = subject.settings;
  maintain::Maintenance maintenance(build.session, std::move(subject));
  Plan plan =
      maintenance.plan(!existed ? "it is missing" : (build.full_refresh() ? "a full refresh was asked for" : ""));
  build.before_publish = [&](const Relation& draft) { maintenance.note_draft(draft); };
  std::optional<Response> response;
  if (plan.action == Plan::Action::kSkip) response = skip(build);
  if (plan.action == Plan::Action::kPatch) response = patch(build, plan);
  if (plan.action == Plan::Action::kPatch && !response) maintenance.give_up_patch();
  const Instant start = now();
  if (!response) response = rebuilt(build, rebuild, plan.reason, existed);
  build.before_publish = {};
  const double seconds = seconds_since(start);
  // The file may have been saved while it was loaded.
  const bool is_read_whole = !is_seed || response->code == kUnchanged || settings_of(build) == settings;
  if (is_read_whole) maintenance.finish(response->rows_affected, seconds);
  return *response;
}

bool has_passed(Build& build, const std::string& sql, const std::function<bool()>& passes) {
  const std::string node = concat({build.node.unique_id, " ", build.node.schema});
  // `test` sends no write, so it can only use the records that `build` has kept.
  const bool keeps = build.invocation().builds();
  if (!obstacle(build).empty() || (!keeps && !is_recorded(build.session, node))) {
    passes();
    return false;
  }
  maintain::Maintenance maintenance(build.session, {.node = node, .query = std::string(build.dialect.trim_query(sql))});
  const Plan plan = maintenance.plan(build.invocation().full_refresh ? "a full refresh was asked for" : "");
  const Instant start = now();
  const bool is_skipped = plan.action == Plan::Action::kSkip;
  if (!is_skipped) debug(build, "Running", plan.reason);
  if ((is_skipped || passes()) && keeps) maintenance.finish(0, seconds_since(start));
  return is_skipped;
}

bool has_record(Session& session, const Node& node) {
  return node.type == ResourceType::kModel && node.materialized() == "table" && !ModelConfig(node).maintain.is(false) &&
         find_custom(session.runtime(), node) == nullptr &&
         is_recorded(session, session.runtime().relation_of(node).render());
}

NeededWork need_of(Build& build, std::string forced) {
  if (!can_be_maintained(build)) return {{.reason = forced.empty() ? "each run builds it anew" : std::move(forced)}};
  build.config().maintain.check();
  NeededWork need;
  const std::string doubt = maintain::doubt_in([&] {
    maintain::Maintenance maintenance(build.session, subject_of(build));
    need = {maintenance.plan(forced), maintenance.is_redefined()};
  });
  if (!doubt.empty()) need.plan.reason = forced.empty() ? doubt : forced;
  return need;
}

std::string after_next_run(Build& build) {
  const Plan plan = need_of(build, "").plan;
  if (plan.action == Plan::Action::kSkip) return build.relation.render();
  if (plan.action == Plan::Action::kRebuild) return "";
  return in_brackets(fmt::format("select * from {} where not coalesce({}, false)\nunion all\nselect * from {}",
                                 build.relation.render(), plan.condition, in_brackets(plan.query)));
}

bool could_be_patched(Build& build) {
  const Merging merging = build.db.inspector().merging(build.node.config);
  if (merging.adds_up || merging.key.truthy()) return false;
  return maintain::doubt_in([&] {
           const maintain::Survey found = maintain::survey(build.db, build.engine().watcher(), subject_of(build).query);
           std::vector<Columns> columns;
           for (const Watched& input : found.inputs) columns.push_back(build.db.describe(input.name));
           const auto keys = maintain::find_keys(found, columns, build.dialect);
           if (keys.empty() || std::ranges::any_of(keys, [](const auto& own) { return own.empty(); }))
             throw Doubt("an input has no key");
         })
      .empty();
}

void store_records(Session& session) { maintain::Records::of(session.runtime()).store(session); }

}  // namespace flowstone
