#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "context/session.h"

namespace flowstone {

/// Lets tests read a node's unpublished write as if it were published. While it lives, they run on the node's session,
/// and nothing that they do commits.
class Preview {
 public:
  /// `relation` has the node's rows as they would be.
  Preview(Session& session, const Node& node, const Relation& relation);
  Preview(const Preview&) = delete;
  Preview& operator=(const Preview&) = delete;
  /// Drops the drafts of views, and takes the names of previews out of the ephemeral models' compiled code.
  ~Preview();

  /// Binds `ref()` for a test that reads the node through these ephemeral models and views, each after its parents. A
  /// view is drafted under another name, over the preview. Throws if its template or its query fails.
  void read_through(std::span<Node* const> between);

  /// Puts each relation's own name in the place of its preview's, in Node::compiled and under target/compiled.
  void restore_names(Node& node) const;

 private:
  const Relation& draft(const Node& view);
  std::string with_own_names(std::string sql) const;

  Session& session_;
  const Node& node_;
  const Relation relation_;
  const bool is_apart_;  ///< Whether the preview is another relation than the node's own.
  Session::Loan loan_;
  std::map<const Node*, Relation> drafts_;
  std::vector<Node*> ephemerals_;
};

}  // namespace flowstone
