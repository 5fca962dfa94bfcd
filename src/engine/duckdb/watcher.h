#pragma once

#include <memory>

#include "engine/duckdb/profile.h"
#include "engine/duckdb/write_log.h"
#include "engine/watcher.h"

namespace flowstone::duckdb {

/// It keeps the databases' files open, so destroy it only after they are closed.
std::unique_ptr<Watcher> make_watcher(const Profile& profile, WriteLog& log);

}  // namespace flowstone::duckdb
