#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/clickhouse/statement.h"
#include "engine/clickhouse/transport.h"
#include "jinja/value.h"

namespace flowstone::clickhouse {

struct PinRule;
struct CutRule;
enum class Scope : std::uint8_t;

/// Who wrote a statement. For the two kinds of read, Flowstone parses the reply.
enum class Author : std::uint8_t {
  kProject,
  kProjectRead,
  kBoth,  ///< Flowstone's statement, which may run a query of the project's.
  kBothRead,
  kFlowstone,
};

/// Works out which of the settings in pin_table.h a session needs: those that the server has, that the user may
/// change, and whose value is another. It sends nothing.
class Pins {
 public:
  /// Pins nothing.
  Pins() = default;
  /// `answer` is the one cell that question() gives. `turned_off` are the settings that it had to be asked without.
  Pins(const Profile& profile, const jinja::Value& answer, const Strings& turned_off);

  /// The query for what the server says of those settings, and of `others`.
  static std::string question(const Settings& others);

  /// Gives those of the defaults that apply, and takes them as the session's values.
  Settings adopt_defaults(Settings defaults);
  /// Keeps up with a `set`.
  void follow(const Statement& set);

  std::span<const Pin> of(Author author) const { return pins_.at(static_cast<std::size_t>(author)); }
  /// Whether it matters if a statement is kFlowstone or kBoth.
  bool depend_on_query() const { return of(Author::kFlowstone).size() != of(Author::kBothRead).size(); }
  /// Throws if a setting that cannot be changed would make this write of Flowstone's lose rows.
  void check_safe(std::string_view sql) const;

 private:
  struct State {
    std::string value;
    std::string sql;  ///< The same, as it stands in a `set`.
    bool fixed = false;
    std::string min;  ///< "" if there is none, like the next.
    std::string max;
    Strings disallowed;
    bool custom = false;  ///< Whether `custom_settings` names it.
    bool set = false;     ///< Whether a `set` has named it.

    void assign(std::string_view text);
    bool allows(std::string_view wanted) const;
  };

  struct Danger {
    std::string_view in_statements_with;
    std::string setting;  ///< With its value.
  };

  const State* find(std::string_view name) const;
  bool is(std::string_view name, std::string_view value) const;
  void work_out();
  void apply(const PinRule& rule);
  void apply(const CutRule& rule);
  void add(std::string_view name, std::string_view value, Scope scope);

  const Profile* profile_ = nullptr;
  std::map<std::string, State, std::less<>> states_;
  std::array<std::vector<Pin>, 5> pins_;  ///< By Author.
  std::vector<Danger> dangers_;
};

}  // namespace flowstone::clickhouse
