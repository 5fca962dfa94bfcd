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

/// Works out which of the settings in pin_table.h a session must pin: those that the server has, that the user may
/// change, and that have another value than Flowstone needs. It sends nothing.
class Pins {
 public:
  /// Makes a Pins that pins no setting.
  Pins() = default;
  /// `answer` is the one cell that the query from question() gave. `turned_off` are the settings that had to be turned
  /// off to run that query.
  Pins(const Profile& profile, const jinja::Value& answer, const Strings& turned_off);

  /// The query that asks the server about the settings in pin_table.h, and about `others`.
  static std::string question(const Settings& others);

  /// Returns the defaults that apply to this server, and records them as the session's values.
  Settings adopt_defaults(Settings defaults);
  /// Records the values that a `set` statement gave.
  void follow(const Statement& set);

  std::span<const Pin> of(Author author) const { return pins_.at(static_cast<std::size_t>(author)); }
  /// Whether it matters if a statement is kFlowstone or kBoth.
  bool depend_on_query() const { return of(Author::kFlowstone).size() != of(Author::kBothRead).size(); }
  /// Whether the server knows a setting that question() asked about, and the user may change it.
  bool may_change(std::string_view name) const { return find(name) != nullptr && !find(name)->fixed; }
  /// Throws if a setting that cannot be changed would make this write of Flowstone's lose rows.
  void check_safe(std::string_view sql) const;

 private:
  struct State {
    std::string value;
    std::string sql;  ///< The setting's value as it is written in a `set`.
    bool fixed = false;
    std::string min;  ///< The bounds of the setting's constraint. Each is "" if there is none.
    std::string max;
    Strings disallowed;
    bool custom = false;  ///< Whether `custom_settings` names the setting.
    bool set = false;     ///< Whether a `set` has named the setting.

    void assign(std::string_view text);
    bool allows(std::string_view wanted) const;
  };

  struct Danger {
    std::string_view in_statements_with;
    std::string setting;  ///< The setting's name together with its value.
  };

  const State* find(std::string_view name) const;
  bool is(std::string_view name, std::string_view value) const;
  void work_out();
  void apply(const PinRule& rule);
  void apply(const CutRule& rule);
  void add(std::string_view name, std::string_view value, Scope scope);

  const Profile* profile_ = nullptr;
  std::map<std::string, State, std::less<>> states_;
  std::array<std::vector<Pin>, 5> pins_;  ///< The pins for each Author.
  std::vector<Danger> dangers_;
};

}  // namespace flowstone::clickhouse
