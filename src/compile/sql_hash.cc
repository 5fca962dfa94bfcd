#include "compile/sql_hash.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <functional>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/hash.h"
#include "compile/dry_render.h"
#include "compile/stand_ins.h"
#include "context/record.h"
#include "jinja/ops.h"
#include "manifest/model_config.h"
#include "sql/tokens.h"

namespace flowstone {
namespace {

/// Whether the text starts with the pattern, in which `9` is any digit and `f` any hexadecimal one.
bool fits(std::string_view text, std::string_view pattern) {
  return text.size() >= pattern.size() &&
         std::ranges::equal(text.substr(0, pattern.size()), pattern, [](unsigned char got, unsigned char wanted) {
           return wanted == '9' ? std::isdigit(got) != 0 : (wanted == 'f' ? std::isxdigit(got) != 0 : got == wanted);
         });
}

/// Whether it holds a date or a UUID, or is a date or a Unix time in digits.
bool is_moment(std::string_view text) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (fits(text.substr(at), "9999-99-99") || fits(text.substr(at), "ffffffff-ffff-")) return true;
  }
  const bool is_unix_time = (text.size() == 10 || text.size() == 13) && fits(text, "1999999999") && text[1] >= '5';
  return is_unix_time || fits(text, "20999999");
}

/// The values that renders took from outside the project's SQL.
struct Reads {
  std::string text;
  bool has_moment = false;  ///< Whether the command line or the environment gave a date, a time or an id.
};

/// The `config` of a template, which also keeps the `sql_header` that the template sets.
class WatchedConfig final : public jinja::Object {
 public:
  explicit WatchedConfig(Value config) : config_(std::move(config)) {}

  std::string_view type_name() const override { return config_.as_object().type_name(); }
  std::string repr() const override { return config_.as_object().repr(); }
  jinja::Method method(std::string_view name) const override {
    return name == "set" ? set : config_.as_object().method(name);
  }
  Value attribute(std::string_view name) const override { return config_.as_object().attribute(name); }
  bool callable() const override { return true; }
  Value call(jinja::Vm& /*vm*/, const jinja::Args& args) override { return note(args.keyword("sql_header")); }

  std::string header;

 private:
  static Value set(jinja::Vm& /*vm*/, const Value& self, const jinja::Args& args) {
    const bool is_header = args.positional.size() == 2 && jinja::equal(args.positional[0], "sql_header");
    return self.as<WatchedConfig>()->note(is_header ? args.positional[1] : Value());
  }

  Value note(const Value& given) {
    if (given.is_string()) header = given.as_string();
    return "";
  }

  Value config_;
};

/// Notes what a template reads, and shows it the same flags whatever the command is, since the hashes are stored.
class WatchedContext final : public DryContext {
 public:
  WatchedContext(Runtime& runtime, const Node& node, Mode mode, Reads& reads)
      : DryContext(runtime, node, mode), reads_(reads) {}

  /// The `sql_header` that the template has set, or "".
  std::string header() { return builtin(Value::interned("config")).as<WatchedConfig>()->header; }

 protected:
  Value make_builtin(std::string_view name) override {
    Value made = DryContext::make_builtin(name);
    if (name == "config") return Value::make<WatchedConfig>(std::move(made));
    if (name == "flags") {
      const Value flags = record_attributes(made);
      flags.as_dict().set("FULL_REFRESH", true);
      flags.as_dict().set("EMPTY", false);
      flags.as_dict().set("WHICH", "run");
    }
    static constexpr std::array<jinja::NamedMethod, 1> kVarMethods = {{{"has_var", has_var}}};
    if (name == "var") {
      var_ = made;
      return make_callable("var", var, kVarMethods);
    }
    if (name == "env_var") {
      env_var_ = made;
      return make_callable("env_var", env_var);
    }
    return made;
  }

 private:
  static WatchedContext& watched(jinja::Vm& vm) { return static_cast<WatchedContext&>(of(vm)); }

  static Value var(jinja::Vm& vm, const Value& /*self*/, const jinja::Args& args) {
    WatchedContext& context = watched(vm);
    const auto [name, fallback] = args.bind("var", {"var_name", "default"}, 1);
    const bool is_given = !context.invocation().vars[jinja::to_string(name)].is_absent();
    return context.note(name, vm.call(context.var_, args), fallback, is_given);
  }

  static Value has_var(jinja::Vm& vm, const Value& /*self*/, const jinja::Args& args) {
    WatchedContext& context = watched(vm);
    const Value name = args.bind("has_var", {"var_name"})[0];
    return context.note(name, !context.options().vars[jinja::to_string(name)].is_absent(), Value::absent(), false);
  }

  static Value env_var(jinja::Vm& vm, const Value& /*self*/, const jinja::Args& args) {
    WatchedContext& context = watched(vm);
    const auto [name, fallback] = args.bind("env_var", {"var", "default"}, 1);
    const Value value = vm.call(context.env_var_, args);
    const bool has_fallback = !fallback.is_nothing();
    return context.note(name, value, has_fallback ? fallback : Value::absent(),
                        !has_fallback || !jinja::equal(value, fallback));
  }

  /// Gives what the template is to get. `is_given` says whether the value comes from outside the project's files.
  Value note(const Value& name, const Value& value, const Value& fallback, bool is_given) {
    // Schedulers pass their own id for a run under such names.
    if (lower(jinja::to_string(name)).ends_with("run_id")) return "0";
    const bool belongs_to_run = is_given && is_moment(jinja::to_string(value));
    reads_.has_moment |= belongs_to_run;
    const Value& used = belongs_to_run && !fallback.is_absent() ? fallback : value;
    reads_.text.append(jinja::to_string(used)).push_back('\n');
    return used;
  }

  Reads& reads_;
  Value var_;
  Value env_var_;
};

/// 128 bits keep the ledger's rows short.
std::string digest(std::string_view text) { return sha256(text).substr(0, 32); }

LogicHash hash_tokens(const std::vector<SqlToken>& tokens, bool has_moment) {
  std::string shape;
  std::string exact;
  for (const SqlToken& token : tokens) {
    const bool quoted = token.kind == SqlToken::Kind::kString || token.kind == SqlToken::Kind::kQuotedName;
    const std::string text = quoted ? std::string(token.text) : lower(token.text);
    exact.append(text).push_back(' ');
    shape.append(is_moment(token.kind == SqlToken::Kind::kString ? text.substr(1) : text) ? "?" : text).push_back(' ');
  }
  return {digest(shape), has_moment ? "" : digest(exact)};
}

/// Whether a statement of a header gives the query something to compute with: a variable, a parameter, the time zone, a
/// macro or a table. The rest tune the engine or hold credentials, and change no row.
bool shapes_rows(const std::vector<SqlToken>& tokens) {
  const auto has_word = [&](auto matches) {
    return std::ranges::any_of(tokens, [&](const SqlToken& token) {
      return token.kind == SqlToken::Kind::kWord && matches(lower(token.text));
    });
  };
  if (tokens.front().is_word("create")) return !has_word([](std::string_view word) { return word == "secret"; });
  return tokens.front().is_word("set") && has_word([](std::string_view word) {
           return word == "variable" || word.starts_with("param_") || word.ends_with("zone");
         });
}

LogicHash with_parents(const SqlHashes& hashes) {
  LogicHash all = hashes.own;
  bool is_exact = !all.exact.empty();
  for (const auto& [id, parent] : hashes.parents) {
    all.shape += parent.shape;
    all.exact += parent.exact;
    is_exact &= !parent.exact.empty();
  }
  return {digest(all.shape), is_exact ? digest(all.exact) : ""};
}

/// The hashes of the views and ephemeral models that this run has rendered. Runtime::template_lock guards them.
struct KnownHashes {
  std::map<const Node*, SqlHashes> by_node;
};

class Hasher {
 public:
  explicit Hasher(Runtime& runtime)
      : runtime_(runtime),
        known_(runtime.shared.get<KnownHashes>()),
        syntax_(runtime.engine.dialect().traits().syntax) {}

  SqlHashes hash(const Node& node) {
    Reads reads;
    const std::string query = render(node, Mode::kFirstBuild, reads);
    SqlHashes out{.own =
                      hash_tokens(tokenize_sql(query.empty() ? node.source->text : query, syntax_), reads.has_moment)};
    std::string inputs = node.source->text + reads.text + ProjectMacros::of(runtime_).hash + jinja::repr(node.config);
    for (const std::string& id : node.depends_on) {
      const Node* parent = runtime_.manifest.find(id);
      if (parent == nullptr) continue;
      inputs += parent->alias;
      if (!passes_rows_on(*parent) || serves_only_increments(*parent, node, query)) continue;
      const SqlHashes& above = cached(*parent);
      inputs += above.inputs;
      out.parents[id] = with_parents(above);
    }
    out.inputs = sha256(inputs);
    return out;
  }

  std::optional<LogicHash> hash_header(const Node& model) {
    if (ModelConfig(model).sql_header.empty()) return std::nullopt;
    Reads reads;
    const std::string header = rehearse_with(model, Mode::kFirstBuild, reads, [&](WatchedContext& context) {
      context.render(model.code());
      return context.header();
    });
    std::vector<SqlToken> kept;
    for (const std::string_view statement : split_statements(header, syntax_)) {
      const std::vector<SqlToken> tokens = tokenize_sql(statement, syntax_);
      if (shapes_rows(tokens)) kept.insert(kept.end(), tokens.begin(), tokens.end());
    }
    return kept.empty() ? std::nullopt : std::optional(hash_tokens(kept, reads.has_moment));
  }

 private:
  static bool passes_rows_on(const Node& node) {
    return node.type == ResourceType::kModel && node.is_template &&
           (node.is_ephemeral() || node.materialized() == "view");
  }

  /// As a view of watermarks does. `query` is the model's for a full build.
  bool serves_only_increments(const Node& parent, const Node& model, std::string_view query) {
    const std::string name = (parent.is_ephemeral() ? runtime_.cte_of(parent) : runtime_.relation_of(parent)).render();
    const auto is_in = [&](std::string_view sql) {
      const std::string last = tokenize_sql(name, syntax_).back().name();
      return std::ranges::any_of(tokenize_sql(sql, syntax_),
                                 [&](const SqlToken& token) { return token.is_name() && token.name() == last; });
    };
    Reads unused;
    return model.is_incremental() && !query.empty() && !is_in(query) && is_in(render(model, Mode::kIncrement, unused));
  }

  const SqlHashes& cached(const Node& node) {
    const auto found = known_.by_node.find(&node);
    return found != known_.by_node.end() ? found->second : known_.by_node.emplace(&node, hash(node)).first->second;
  }

  std::string render(const Node& node, Mode mode, Reads& reads) {
    return rehearse_with(node, mode, reads, [&](Context& context) { return context.render(node.code()); });
  }

  /// The SQL that `text_of` gives from the node's context, at a fixed time. "" if it fails.
  std::string rehearse_with(const Node& node, Mode mode, Reads& reads,
                            const std::function<std::string(WatchedContext&)>& text_of) {
    const auto once = [&](const std::function<void(Context&)>& prepare) {
      WatchedContext context(runtime_, node, mode, reads);
      prepare(context);
      try {
        return std::string(runtime_.engine.dialect().trim_query(text_of(context)));
      } catch (const Error& error) {
        if (error.kind == ErrorKind::kInterrupted) throw;
        return std::string();
      }
    };
    return rehearse(syntax_, once).sql;
  }

  Runtime& runtime_;
  KnownHashes& known_;
  SqlSyntax syntax_;
};

}  // namespace

ProjectMacros::ProjectMacros(const Manifest& manifest) {
  for (const Macro& macro : manifest.macros) {
    if (macro.package_name != kBuiltinPackage) text.append(macro.source->text, macro.begin, macro.end - macro.begin);
  }
  hash = sha256(text);
}

SqlHashes hash_sql(Session& session, const Node& model) {
  const Session::TemplateScope scope(&session);
  Hasher hasher(session.runtime());
  SqlHashes hashes = hasher.hash(model);
  hashes.header = hasher.hash_header(model);
  return hashes;
}

}  // namespace flowstone
