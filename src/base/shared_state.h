#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <typeindex>

namespace flowstone {

/// Holds one object of each type that is asked for. Through it, a feature keeps what the workers of a run share in a
/// type of its own, which the holder need not know. Each such type guards its own members.
class SharedState {
 public:
  /// The first call for a type makes the object from `arguments`, while other callers for that type wait. If the
  /// constructor throws, the next call tries again.
  template <typename T, typename... Arguments>
  T& get(Arguments&... arguments) {
    Slot& slot = slot_of(typeid(T));
    const std::lock_guard lock(slot.mutex);
    if (!slot.object) slot.object = std::make_shared<T>(arguments...);
    return *static_cast<T*>(slot.object.get());
  }

 private:
  struct Slot {
    std::mutex mutex;
    std::shared_ptr<void> object;
  };

  Slot& slot_of(std::type_index type) {
    const std::lock_guard lock(mutex_);
    return slots_[type];
  }

  std::mutex mutex_;
  std::map<std::type_index, Slot> slots_;
};

}  // namespace flowstone
