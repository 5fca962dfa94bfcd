#pragma once

#include <mutex>

#include "materialize/build.h"

// Where foreign keys are enforced, a table that one refers to cannot be dropped, a key cannot be dropped alone, and a
// table that has one must never be renamed. On other engines these do nothing.
namespace flowstone {

/// Whether the model's table will have a foreign key, and so must be made under its final name.
bool has_foreign_key(const Build& build);

/// If the model is at either end of a foreign key, keeps other such models waiting while the lock lives: their
/// transactions would conflict.
std::unique_lock<std::mutex> lock_foreign_keys(Build& build);

/// Before the model's table is replaced: takes the constraints off the tables that refer to it, at any depth, and keeps
/// their rows. Refuses unless the run will build each of them anew, which brings the constraints back.
void release_dependents(Build& build);

}  // namespace flowstone
