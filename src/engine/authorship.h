#pragma once

#include <string_view>

namespace flowstone {

/// Whose SQL a connection is about to get. An engine with settings that change what SQL means needs to know: the
/// project's SQL runs under the user's settings, and Flowstone's under those that it was written for.
struct Authorship {
  bool by_project = false;  ///< A hook, an operation or a macro sent it.
  bool builds = false;      ///< Whether the command is one that writes to the database.
  std::string_view schema;  ///< With the next one, the table of the node that is being built; "" if there is none.
  std::string_view table;
  std::string_view query;  ///< That node's compiled query, which some of Flowstone's statements hold.
};

/// A connection that tells the two apart. Until it is told otherwise, it takes a statement whose rows are fetched for
/// the project's, and any other for Flowstone's.
class AuthorshipAware {
 public:
  virtual ~AuthorshipAware() = default;

  /// Holds for the next call of execute() only.
  virtual void attribute(const Authorship& authorship) = 0;
};

}  // namespace flowstone
