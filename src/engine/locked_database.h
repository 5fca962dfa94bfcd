#pragma once

#include <functional>
#include <optional>
#include <string>

#include "manifest/events.h"

namespace flowstone {

/// Calls `try_open` until it returns nothing, which means that the database is open. While another process holds the
/// database, `try_open` must close all that it opened, and return what is known of that process.
void open_when_free(Events& events, double timeout, const std::function<std::optional<std::string>()>& try_open);

}  // namespace flowstone
