#include "engine/clickhouse/dictionary.h"

#include "base/error.h"
#include "engine/clickhouse/dialect.h"
#include "jinja/ops.h"
#include "manifest/target.h"

namespace flowstone::clickhouse {
namespace {

constexpr std::string_view kHidden = "[HIDDEN]";

/// The one with which the server reads the dictionary's source. No template is given it.
std::string source_password(const NodeBuild& build) {
  const Value& own = build.node.config["connection_overrides"]["password"];
  const Value& password = own.is_absent() ? build.target().settings["password"] : own;
  return password.is_nothing() ? "" : jinja::to_string(password);
}

void create_dictionary(NodeBuild& build, const Relation& dictionary) {
  const std::string password = source_password(build);
  const std::string shown = build.macro_sql(
      "_create_dictionary", {build.value_of(dictionary), build.dialect.trim_query(build.node.compiled.code),
                             password.empty() ? "" : kHidden});
  const std::string placeholder = literal(kHidden);
  const std::size_t at = shown.rfind("password " + placeholder);
  if (password.empty() || at == std::string::npos) return build.db.run(shown);

  // A syntax error quotes the statement, so the one without the password is parsed first.
  build.db.lookup("explain ast " + shown);
  std::string sql = shown;
  sql.replace(sql.find(placeholder, at), placeholder.size(), literal(password));
  build.db.run_secret(sql, shown);
}

}  // namespace

Response build_dictionary(NodeBuild& build) {
  return build.run("dictionary", [&] {
    const std::string existing = build.db.type_of(build.relation);
    if (existing.empty() || existing == "dictionary") {
      create_dictionary(build, build.relation.as("dictionary"));
    } else {
      build.replace("dictionary", [&](const Relation& draft) { create_dictionary(build, draft); });
    }
    return Response{"OK"};
  });
}

}  // namespace flowstone::clickhouse
