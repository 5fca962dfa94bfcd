#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>

// An embedded database does not remember when a view was last refreshed, and refreshes each as soon as it is opened.
// A view that appends would so add its rows once more for every command. Such a database is opened with all
// refreshable views stopped, and those that can do no harm are started again.
namespace flowstone::clickhouse {

/// If the closed database has an appending view, writes a config that stops all views and returns its path. Otherwise
/// returns "".
std::string config_that_holds_views(const std::string& folder);

/// The refreshable views of a database that was opened with config_that_holds_views().
class HeldViews {
 public:
  /// Runs a statement, and gives its reply in kReplyFormat.
  using Run = std::function<std::string(std::string_view)>;

  /// Starts the views that do not append.
  explicit HeldViews(Run run);

  /// Starts the view that this statement created, if it created one, because the config stops new views too.
  void follow(std::string_view sql);
  /// A stopped view ignores `system refresh view`. If `sql` is such a statement, returns the statement that makes the
  /// view refresh. Otherwise returns "".
  static std::string start_after(std::string_view sql);

 private:
  void start_new_views(bool appending_too);

  Run run_;
  std::set<std::string> known_;  ///< The UUIDs of the views that were looked at.
};

}  // namespace flowstone::clickhouse
