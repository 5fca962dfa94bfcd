#include "engine/catalog.h"

#include <utility>

#include "base/text.h"

namespace flowstone {

std::string Catalog::fold(const std::string& name) const { return case_sensitive_ ? name : lower(name); }

std::pair<std::string, std::string> Catalog::schema_key(const Relation& relation) const {
  return {fold(relation.database), fold(relation.schema)};
}

std::string Catalog::type_of(const Relation& relation, const Lister& list) {
  const auto key = schema_key(relation);
  std::unique_lock lock(mutex_);
  if (!schemas_.contains(key)) {
    // If two threads read the schema at once, the first to finish wins: it may have recorded changes since.
    lock.unlock();
    Types types;
    for (const Relation& found : list()) types[fold(found.identifier)] = found.type;
    lock.lock();
    schemas_.try_emplace(key, std::move(types));
  }
  const Types& types = schemas_[key];
  const auto found = types.find(fold(relation.identifier));
  return found == types.end() ? "" : found->second;
}

std::optional<std::string> Catalog::set(const Relation& relation, std::string type) {
  const std::lock_guard lock(mutex_);
  const auto schema = schemas_.find(schema_key(relation));
  if (schema == schemas_.end()) return std::nullopt;
  return std::exchange(schema->second[fold(relation.identifier)], std::move(type));
}

void Catalog::forget(const Relation& schema) {
  const std::lock_guard lock(mutex_);
  schemas_.erase(schema_key(schema));
}

void Catalog::forget_all() {
  const std::lock_guard lock(mutex_);
  schemas_.clear();
}

}  // namespace flowstone
