#include "check/describe.h"

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "base/error.h"
#include "check/spelling.h"
#include "compile/dry_render.h"
#include "compile/stand_ins.h"
#include "engine/inspector.h"
#include "jinja/ops.h"
#include "manifest/model_config.h"

namespace flowstone::check {
namespace {

/// The columns that a config such as `unique_key` names, alone or in expressions.
Strings names_in(const Strings& texts, const Dialect& dialect) {
  Strings names;
  for (const std::string& text : texts) {
    const std::vector<SqlToken> tokens = tokenize_sql(text, dialect.traits().syntax);
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      const bool is_name = tokens[i].kind == SqlToken::Kind::kQuotedName || is_plain_name(tokens[i].text);
      const bool is_type = i > 0 && (tokens[i - 1].is_symbol(':') || tokens[i - 1].is_word("as"));
      const bool is_function = i + 1 < tokens.size() && tokens[i + 1].is_symbol('(');
      if (is_name && !is_type && !is_function && !tokens[i].is_word("as")) names.push_back(lower(tokens[i].name()));
    }
  }
  return names;
}

/// Rehearses the text that `render` gives in the model's context for an increment.
Rehearsal rehearse_text(Session& session, const Node& node, const std::function<std::string(Context&)>& render) {
  return rehearse(session.dialect().traits().syntax, [&](const auto& prepare) {
    DryContext context(session.runtime(), node, Mode::kIncrement);
    prepare(context);
    try {
      // A macro may give no text at all, which is not a failure.
      return render(context) + "\n";
    } catch (const Error& error) {
      if (error.kind == ErrorKind::kInterrupted) throw;
      return std::string();
    }
  });
}

/// Whether the project's own macro for the strategy gives nothing but inserts. False if that cannot be told.
bool only_inserts(Session& session, const Node& node, const ModelConfig& config) {
  const Session::TemplateScope scope(&session);
  const Value table = relation_value(session.runtime().relation_of(node));
  const Value arguments = Value::dict({{"target_relation", table},
                                       {"temp_relation", table},
                                       {"unique_key", jinja::deep_copy(jinja::or_none(config.dict["unique_key"]))},
                                       {"dest_columns", Value::list()},
                                       {"incremental_predicates", Value()}});
  const Rehearsal found = rehearse_text(session, node, [&](Context& context) {
    return jinja::to_string(context.call_macro(config.strategy_macro(Strategy::kCustom), {arguments}));
  });
  const std::vector<SqlToken> tokens = tokenize_sql(found.sql, session.dialect().traits().syntax);
  const auto keeps_rows_out = [](const SqlToken& token) {
    return is_one_of(lower(token.text), {";", "or", "conflict", "where", "join", "except"});
  };
  return found.statements.empty() && !tokens.empty() && tokens[0].is_word("insert") &&
         std::none_of(tokens.begin(), tokens.end() - 1, keeps_rows_out);
}

}  // namespace

Model describe(Session& session, const Node& node) {
  const Dialect& dialect = session.dialect();
  const ModelConfig config(node);
  Strategy strategy = dialect.strategy(config);
  if (strategy == Strategy::kCustom && only_inserts(session, node, config)) strategy = Strategy::kAppend;
  const bool replaces =
      strategy == Strategy::kInsertOverwrite || strategy == Strategy::kMicrobatch || strategy == Strategy::kCustom;
  const Merging merging = dialect.inspector().merging(config.dict);
  Model model{
      .table = {lower(node.schema), lower(node.alias)},
      .key = names_in(dialect.key(strategy, config), dialect),
      .replaces = replaces,
      // A project's own strategy of this name is taken to mean the same.
      .overwrites_partitions = replaces && config.strategy == Strategy::kInsertOverwrite && !config.partition_by.is({}),
      .sums = merging.adds_up,
      .case_sensitive = dialect.traits().case_sensitive};
  model.deletes_by_key = !model.key.empty() && strategy != Strategy::kMerge;
  if (node.is_microbatch())
    model.batch = Grid::of(unit_in(grain_name(config.microbatch.batch_size)).value_or(Amount()));
  if (!model.key.empty() && !model.replaces && merging.key.is_nothing()) model.predicates = *config.predicates;
  if (model.key.empty()) model.key = names_in(text_list(merging.key, "order_by"), dialect);
  return model;
}

Strings rehearse_hooks(Session& session, const Node& node) {
  const Session::TemplateScope scope(&session);
  Strings statements;
  for (const std::string& hook : ModelConfig(node).pre_hooks) {
    const Rehearsal found =
        rehearse_text(session, node, [&](Context& context) { return context.render_text(hook, "a pre-hook"); });
    add_missing(statements, found.statements);
    statements.push_back(found.sql);
  }
  return statements;
}

}  // namespace flowstone::check
