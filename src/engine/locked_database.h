#pragma once

#include <functional>
#include <optional>
#include <string>

#include "manifest/events.h"

namespace flowstone {

/// Calls `try_open` until it returns nothing. While another process holds the database, it returns what is known of
/// that, and has let go of all that it opened.
void open_when_free(Events& events, double timeout, const std::function<std::optional<std::string>()>& try_open);

}  // namespace flowstone
