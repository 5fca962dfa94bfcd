#include "context/own_copy.h"

#include <cstdint>
#include <string_view>

#include "jinja/ops.h"

namespace flowstone {

Value own_copy(BaseContext& context, const Value& shared) {
  if (!shared.is_dict() && !shared.is_list_or_tuple()) return jinja::deep_copy(shared);
  constexpr std::string_view kName = "own copies";  // No template can spell a name with a space.
  Value copies = context.builtin(Value::interned(kName));
  if (!copies.is_dict()) context.set(kName, copies = Value::dict());
  const Value identity = static_cast<std::int64_t>(shared.identity());
  // The original is kept too, so that no other value can take its identity.
  if (copies.as_dict().find_key(identity) == nullptr)
    copies.as_dict().set_key(identity, Value::list({shared, jinja::deep_copy(shared)}));
  return copies.as_dict().find_key(identity)->as_list().back();
}

}  // namespace flowstone
