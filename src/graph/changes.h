#pragma once

#include <initializer_list>
#include <string_view>

#include "manifest/events.h"
#include "manifest/node.h"

namespace flowstone {

/// Whether `written`, read from an artifact, is what writing `value` would give. A key that is None may be left out.
bool is_written_as(const Value& value, const Value& written);

/// The items of a list; none for any other value.
const jinja::Values& items_of(const Value& list);

/// Whether the type has code or rows of its own, and so a body, descriptions to persist and a contract.
bool has_body(const Node& node);

/// One node against its entry in an earlier manifest.json. Each test is true if that aspect differs, as it does for a
/// new node, and false for a type of node that has no such aspect.
class Change {
 public:
  /// `unrendered` says whether a source's database and schema are compared as they were typed.
  Change(const Node& node, const Value& earlier, bool unrendered, Events& events)
      : node_(node), now_(shared_node_value(node)), earlier_(earlier), unrendered_(unrendered), events_(events) {}

  bool body() const;
  bool configs() const;
  bool relation() const;
  bool descriptions() const;
  /// Any of those, or anything else that counts for this type of node. Macros and contracts are not looked at.
  bool any() const;

 private:
  bool is_new() const { return !earlier_.is_dict(); }
  bool in(std::initializer_list<std::string_view> keys) const;
  bool seed() const;
  bool parents() const;
  bool exports() const;

  const Node& node_;
  Value now_;
  const Value& earlier_;
  bool unrendered_;
  Events& events_;
};

}  // namespace flowstone
