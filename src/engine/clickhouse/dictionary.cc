#include "base/error.h"
#include "jinja/ops.h"
#include "materialize/build.h"

namespace flowstone {
namespace {

constexpr std::string_view kHidden = "[HIDDEN]";

/// The one with which the server reads the dictionary's source. No template is given it.
std::string source_password(const Build& build) {
  const Value& own = build.node.config["connection_overrides"]["password"];
  const Value& password = own.is_absent() ? build.session.runtime().target.settings["password"] : own;
  return password.is_nothing() ? "" : jinja::to_string(password);
}

void create_dictionary(Build& build, const Relation& dictionary) {
  const std::string password = source_password(build);
  const std::string shown = build.macro_sql(
      "_create_dictionary", {relation_value(dictionary), build.dialect.trim_query(build.node.compiled.code),
                             password.empty() ? "" : kHidden});
  const std::string placeholder = build.dialect.literal(kHidden);
  const std::size_t at = shown.rfind("password " + placeholder);
  if (password.empty() || at == std::string::npos) return build.session.run(shown);

  // A syntax error quotes the statement, so the one without the password is parsed first.
  build.session.lookup("explain ast " + shown);
  std::string sql = shown;
  sql.replace(sql.find(placeholder, at), placeholder.size(), build.dialect.literal(password));
  build.session.run_secret(sql, shown);
}

}  // namespace

Response build_dictionary(Build& build) {
  return build.run("dictionary", [&] {
    const std::string existing = build.session.type_of(build.relation);
    if (existing.empty() || existing == "dictionary") {
      create_dictionary(build, build.relation.as("dictionary"));
    } else {
      build.replace("dictionary", [&](const Relation& draft) { create_dictionary(build, draft); });
    }
    return Response{"OK"};
  });
}

}  // namespace flowstone
