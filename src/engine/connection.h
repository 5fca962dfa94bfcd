#pragma once
#include "jinja/value.h"
namespace flowstone {
enum class Fetch { kNothing, kRows };
struct QueryResult {};
class Connection {
 public:
  virtual ~Connection() = default;
};
}  // namespace flowstone
