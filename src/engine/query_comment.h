#pragma once

#include <string>
#include <string_view>

#include "engine/connection.h"

namespace flowstone {

/// The project's `query-comment`, which goes to the database with each statement.
class QueryComment {
 public:
  /// Makes an empty comment, which adds nothing to a statement.
  QueryComment() = default;
  /// Throws if the text would end the comment.
  QueryComment(std::string_view text, bool append);

  bool appends() const { return append_; }
  /// The statement with the comment behind it or in front of it.
  std::string add_to(std::string_view sql, bool behind) const;
  /// What add_to() puts in front.
  std::string front(bool behind) const { return behind || comment_.empty() ? "" : comment_ + "\n"; }

 private:
  std::string comment_;
  bool append_ = false;
};

/// A connection that adds a comment to each statement. Errors point into the SQL as it was given.
class CommentedConnection : public Connection {
 public:
  QueryComment comment;
};

}  // namespace flowstone
