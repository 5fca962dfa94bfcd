#pragma once

#include <string_view>

namespace flowstone {

/// Whose SQL a connection is about to get. An engine with settings that change what SQL means needs to know: the
/// project's SQL runs under the user's settings, and Flowstone's under those that it was written for.
struct Authorship {
  bool by_project = false;  ///< Whether a hook, an operation or a macro sent the statement.
  bool builds = false;      ///< Whether the command is one that writes to the database.
  /// `schema` and the next member name the table of the node that is being built; "" if there is none.
  std::string_view schema;
  std::string_view table;
  /// The compiled query of the node that is being built. Some of Flowstone's statements contain it.
  std::string_view query;
};

/// A connection that tells the project's statements from Flowstone's. Unless attribute() says otherwise, it takes a
/// statement whose rows are fetched to be the project's, and any other to be Flowstone's.
class AuthorshipAware {
 public:
  virtual ~AuthorshipAware() = default;

  /// Says who wrote the statement of the next call of execute(), and of that call only.
  virtual void attribute(const Authorship& authorship) = 0;
};

}  // namespace flowstone
