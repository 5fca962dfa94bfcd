#include "compile/compile.h"

#include <utility>

#include "compile/ephemeral.h"
#include "compile/errors.h"
#include "context/node_files.h"
#include "context/test_kwargs.h"
#include "jinja/modules.h"
#include "jinja/ops.h"

// Node::compiled is read and written only under the template lock: several children may want one ephemeral parent at
// once, and `graph` reads every node.
namespace flowstone {
namespace {

/// A run renders each ephemeral model once as deployed, for all of its children.
Body shared_body(Session& session, const Node& given) {
  Manifest& manifest = session.runtime().manifest;
  Node& parent = *manifest.find(given.unique_id);
  if (!parent.compiled.done) render_node(session, parent);
  Body body{parent.compiled.body};
  for (const std::string& id : parent.compiled.ephemeral) body.ephemeral_refs.push_back(manifest.find(id));
  return body;
}

}  // namespace

Compiled render(Session& session, const Node& node, Mode mode, const Value& names) {
  const Session::TemplateScope scope(&session);
  const Reaching as_written(session, {.host = session.reach().host});
  Context context(session, &node, node.package_name);
  context.set_mode(mode, node);
  if (names.is_dict()) {
    for (const auto& entry : names.as_dict()) context.set(entry.key.as_string(), entry.value);
  }
  if (node.is_generic_test()) add_test_kwargs(context, node);
  Compiled compiled = with_ephemeral_parents(session.runtime(), render_body(context), [&](const Node& parent) {
    if (mode == Mode::kAsDeployed) return shared_body(session, parent);
    Context parent_context(session, &parent, parent.package_name);
    parent_context.set_mode(mode, node);
    return render_body(parent_context);
  });
  const Value& inject = session.runtime().invocation.args["inject_ephemeral_ctes"];
  if (!inject.is_absent() && !inject.truthy()) compiled.code = compiled.body;
  compiled.macros = context.macros_used();
  return compiled;
}

void render_node(Session& session, Node& node, Mode mode, const Value& names) {
  const Session::TemplateScope scope(&session);
  Compiled compiled = render(session, node, mode, names);
  compiled.path = write_node_file(session.runtime(), node, "compiled", compiled.code);
  node.compiled = std::move(compiled);
  session.runtime().show_compiled(node);
}

void compile_node(Session& session, Node& node) {
  on_node(session, node, [&] {
    if (!awaits_render(session, node)) return;
    render_node(session, node);
    session.rollback();
  });
}

bool awaits_render(Session& session, const Node& node) {
  const Session::TemplateScope scope(&session);
  return node.is_template && !node.compiled.done;
}

Node with_batch(Session& session, const Node& model, Window window) {
  const Session::TemplateScope scope(&session);
  const Value start = jinja::make_datetime(window.start, "UTC");
  const Value end = jinja::make_datetime(window.end, "UTC");
  Node node = model;
  node.compiled = {};
  node.fields = jinja::to_dict(model.fields);
  node.fields.as_dict().set("batch", Value::dict({{"id", replace_all(label(window.start, batch_grain(model)), "-", "")},
                                                  {"event_time_start", start},
                                                  {"event_time_end", end}}));
  node.config = jinja::to_dict(model.config);
  node.config.as_dict().set("__dbt_internal_microbatch_event_time_start", start);
  node.config.as_dict().set("__dbt_internal_microbatch_event_time_end", end);
  return node;
}

}  // namespace flowstone
