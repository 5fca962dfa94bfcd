#include "testing/preview.h"

#include <algorithm>

#include "base/hash.h"
#include "compile/compile.h"
#include "context/node_files.h"
#include "engine/table_names.h"
#include "materialize/build.h"

namespace flowstone {

Preview::Preview(Session& session, const Node& node, const Relation& relation)
    : session_(session),
      node_(node),
      relation_(relation),
      is_apart_(relation.render() != session.runtime().relation_of(node).render()),
      loan_(session) {
  // Tests that call load_relation() must find it.
  if (is_apart_) session_.note(relation_, relation_.type.empty() ? "table" : relation_.type);
}

Preview::~Preview() {
  try {
    for (Node* node : ephemerals_) restore_names(*node);
    if (is_apart_) session_.note(relation_, "");
    const Shield shield(session_);
    for (const auto& [view, relation] : drafts_) session_.drop(relation);
  } catch (const std::exception&) {
    // The transaction has ended and takes the drafts with it, or else the next run of this node drops them.
  }
}

void Preview::read_through(std::span<Node* const> between) {
  const Runtime& runtime = session_.runtime();
  loan_.previews = {{&node_, relation_}};
  for (Node* node : between) {
    if (node->is_ephemeral()) {
      if (std::ranges::count(ephemerals_, node) == 0) ephemerals_.push_back(node);
      continue;
    }
    // A view that this run leaves as it is needs a draft only if it is there, and would miss what it should read.
    const bool misses = is_apart_ || loan_.previews.size() > 1;
    if (std::ranges::binary_search(runtime.selected_resources, node->unique_id) ||
        (misses && !session_.type_of(runtime.relation_of(*node)).empty())) {
      const Relation& relation = draft(*node);
      loan_.previews.emplace_back(node, relation);
    }
  }
}

const Relation& Preview::draft(const Node& view) {
  if (const auto known = drafts_.find(&view); known != drafts_.end()) return known->second;
  // It lies beside the audited node, whose claim keeps other runs from making the same name.
  const std::string tag = md5(view.unique_id).substr(0, 8);
  const Relation relation =
      session_.runtime().relation_of(node_).suffixed(concat({kViewDraftMark, tag, kDraftSuffix})).as("view");
  Node copy = [&] {
    const Session::TemplateScope scope(&session_);
    return view;
  }();
  session_.start_node(&view);
  copy.compiled = render(session_, copy, Mode::kAsDeployed);
  Build build(session_, copy);
  session_.drop(relation);
  build.create_view(relation, build.query());
  session_.note(relation, "view");
  return drafts_[&view] = relation;
}

std::string Preview::with_own_names(std::string sql) const {
  const auto restore = [&](const Node& node, const Relation& preview) {
    if (!contains(sql, preview.identifier)) return;
    const Relation own = session_.runtime().relation_of(node);
    sql = replace_all(replace_all(sql, preview.render(), own.render()), preview.identifier, own.identifier);
  };
  for (const auto& [view, relation] : drafts_) restore(*view, relation);
  if (is_apart_) restore(node_, relation_);
  return sql;
}

void Preview::restore_names(Node& node) const {
  const Session::TemplateScope scope(&session_);
  std::string code = with_own_names(node.compiled.code);
  if (code != node.compiled.code) {
    node.compiled.body = with_own_names(node.compiled.body);
    node.compiled.code = std::move(code);
    write_node_file(session_.runtime(), node, "compiled", node.compiled.code);
  }
  session_.runtime().show_compiled(node);
}

}  // namespace flowstone
