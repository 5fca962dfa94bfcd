#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "manifest/relation.h"

namespace flowstone {

/// Which tables and views exist. Each schema is read from the database once, and then follows what the run does.
/// Any thread may call it.
class Catalog {
 public:
  using Lister = std::function<std::vector<Relation>()>;

  explicit Catalog(bool case_sensitive) : case_sensitive_(case_sensitive) {}

  /// The type of the relation, or "" if there is none. `list` reads its schema if that has not been done.
  std::string type_of(const Relation& relation, const Lister& list);
  /// Records the relation's type, "" if it does not exist, and returns its previous type. Does nothing if its schema
  /// was never read.
  std::optional<std::string> set(const Relation& relation, std::string type);
  /// Discards what is known of one schema, or of all, so that the next question reads it from the database again.
  void forget(const Relation& schema);
  void forget_all();

 private:
  using Types = std::map<std::string, std::string>;

  std::string fold(const std::string& name) const;
  std::pair<std::string, std::string> schema_key(const Relation& relation) const;

  bool case_sensitive_;
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, Types> schemas_;
};

}  // namespace flowstone
