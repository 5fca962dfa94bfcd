#include "compile/compile.h"

#include <unordered_set>

#include "compile/errors.h"
#include "context/context.h"
#include "context/event_time.h"
#include "context/node_files.h"
#include "context/test_kwargs.h"
#include "materialize/build.h"
#include "materialize/materialize.h"
#include "sql/tokens.h"

namespace flowstone {
namespace {

// Node::compiled is read and written only under the template lock: several children may want one ephemeral parent at
// once, and `graph` reads every node.

/// The ephemeral parents at any depth, each after its own, compiling those that have not been.
Strings ephemeral_ancestors(Session& session, const std::vector<const Node*>& parents) {
  Strings ordered;
  std::unordered_set<std::string> seen;
  for (const Node* given : parents) {
    Node& parent = *session.runtime().manifest.find(given->unique_id);
    try {
      if (!parent.compiled.done) render_node(session, parent);
    } catch (Error& error) {
      if (error.subject.empty()) error.subject = parent.describe();
      throw;
    }
    for (const std::string& id : parent.compiled.ephemeral) {
      if (seen.insert(id).second) ordered.push_back(id);
    }
    if (seen.insert(parent.unique_id).second) ordered.push_back(parent.unique_id);
  }
  return ordered;
}

}  // namespace

std::string with_ctes(const Runtime& runtime, const Compiled& compiled) {
  if (compiled.ephemeral.empty()) return compiled.body;
  Strings ctes;
  for (const std::string& id : compiled.ephemeral) {
    const Node& parent = *runtime.manifest.find(id);
    ctes.push_back(fmt::format("{} as (\n{}\n)", runtime.cte_of(parent).render(),
                               runtime.engine.dialect().trim_query(parent.compiled.body)));
  }
  return prepend_ctes(compiled.body, join(ctes, ", "), runtime.engine.dialect().traits().syntax);
}

void render_node(Session& session, Node& node, const Value& names) {
  const Session::TemplateScope scope(&session);
  const Reaching as_written(session, {.host = session.reach().host});
  Context context(session, &node, node.package_name);
  if (names.is_dict()) {
    for (const auto& entry : names.as_dict()) context.set(entry.key.as_string(), entry.value);
  }
  if (node.is_generic_test()) add_test_kwargs(context, node);
  Compiled compiled{.done = true, .body = context.render(node.code())};
  compiled.ephemeral = ephemeral_ancestors(session, context.ephemeral_refs());
  const Value& inject = session.runtime().invocation.args["inject_ephemeral_ctes"];
  compiled.code = inject.is_absent() || inject.truthy() ? with_ctes(session.runtime(), compiled) : compiled.body;
  compiled.path = write_node_file(session.runtime(), node, "compiled", compiled.code);
  compiled.macros = context.macros_used();
  node.compiled = std::move(compiled);
  session.runtime().show_compiled(node);
}

void compile_node(Session& session, Node& node) {
  on_node(session, node, [&] {
    if (const Session::TemplateScope scope(&session); node.compiled.done || !node.is_template) return;
    const std::string& command = session.runtime().invocation.command;
    const bool only_looks = command != "run" && command != "build" && command != "snapshot" && command != "test";
    if (!only_looks) open_write(session, node);
    // It is rendered for each of its batches.
    if ((command == "run" || command == "build") && node.is_microbatch()) return;
    render_node(session, node);
    // A `statement` in the model may have begun a transaction.
    if (only_looks) {
      session.rollback();
    } else {
      session.commit();
    }
  });
}

}  // namespace flowstone
