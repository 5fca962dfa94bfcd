#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "context/session.h"

namespace flowstone::verify {

/// Which tables the project's hooks write to, and the statements that its templates send. They are rendered with no
/// database, so none of them runs. All threads share one instance.
class HookWrites {
 public:
  /// Names a hook or a template that changes the rows of the model's table, as in "a post-hook of orders"; "" if none
  /// does.
  std::string of(Session& session, const Node& model, const Relation& table);
  /// Names a table that the model's query reads and its own post-hooks then change, such as a queue; "" if none.
  std::string consumed_by(Session& session, const Node& model, std::string_view query);
  /// Whether rendering the model, or running its `sql_header`, changes the rows of its own table.
  bool writes_while_rendering(Session& session, const Node& model);

 private:
  /// The text of some code, and of the macros that it may call. Its words are in lower case.
  struct Text {
    Strings words;                    ///< In their order.
    std::set<std::string> own_words;  ///< Without those of the installed packages' macros.
    std::set<std::string> packages;   ///< The installed ones that have such a macro.
    bool branches = false;            ///< Whether it has an `if` or a `for`.
    /// Whether the project's own part changes rows of a table whose name it computes.
    bool writes_computed_name = false;
  };

  /// One piece of the project's code that writes.
  struct Code {
    std::string name;
    std::vector<Strings> tables;  ///< The parts of each name, in lower case.
    /// If not all that it writes to could be seen, its text. A model that the text names may be among that.
    std::optional<Text> unseen;
    bool may_write_any = false;  ///< Whether it goes through tables that only a run would name.

    bool writes(const Node& model, const Relation& table) const;
  };

  /// `is_sql` says that the rendered text is sent too, as a hook's is.
  Code examine(Runtime& runtime, const Node& node, const std::string& code, bool is_sql);
  std::vector<Code> in_template(Runtime& runtime, const Node& node);
  Text text_of(const Runtime& runtime, const std::string& code);

  std::mutex mutex_;
  bool has_examined_ = false;
  std::vector<Code> all_;
  std::multimap<std::string, const Macro*> macros_;  ///< By the name that a call spells.
};

}  // namespace flowstone::verify
