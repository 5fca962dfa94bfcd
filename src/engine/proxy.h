#pragma once

#include <string>
#include <string_view>

#include "engine/curl.h"

namespace flowstone {

/// Makes the transfer use the proxy that the environment names for this server, or no proxy. libcurl's own reading of
/// the environment ignores `HTTP_PROXY`, and the ports and wildcards in `NO_PROXY`. Returns the name of the variable
/// that decided, or "".
std::string choose_proxy(CURL* easy, bool secure, std::string_view host, int port);
std::string choose_proxy(CURL* easy, const std::string& url);

}  // namespace flowstone
