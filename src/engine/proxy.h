#pragma once

#include <string>
#include <string_view>

#include "engine/curl.h"

namespace flowstone {

/// Has the transfer use the proxy that the environment names for this server, or none. libcurl's own reading leaves out
/// `HTTP_PROXY`, and the ports and wildcards in `NO_PROXY`. Gives the name of the variable that decided, or "".
std::string choose_proxy(CURL* easy, bool secure, std::string_view host, int port);
std::string choose_proxy(CURL* easy, const std::string& url);

}  // namespace flowstone
