#include "engine/proxy.h"

#include <arpa/inet.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <initializer_list>
#include <memory>
#include <utility>

#include "base/text.h"

namespace flowstone {
namespace {

/// The name and the value of the first of these variables that is not empty, in lower case or else in upper case.
std::pair<std::string, std::string> variable(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) {
    for (const std::string& spelt : {std::string(name), upper(name)}) {
      const char* value = std::getenv(spelt.c_str());
      if (value != nullptr && !trim(value).empty()) return {spelt, std::string(trim(value))};
    }
  }
  return {};
}

std::string bare_host(std::string_view host) {
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.ends_with('.')) host.remove_suffix(1);
  return lower(host);
}

/// Whether the host is in a network such as `10.0.0.0/8`.
bool is_in_network(const std::string& host, const std::string& network) {
  const std::size_t slash = network.find('/');
  const int family = contains(host, ":") ? AF_INET6 : AF_INET;
  std::array<unsigned char, 16> address{};
  std::array<unsigned char, 16> base{};
  if (inet_pton(family, host.c_str(), address.data()) != 1 ||
      inet_pton(family, bare_host(network.substr(0, slash)).c_str(), base.data()) != 1)
    return false;
  const unsigned long bits = std::min(std::strtoul(network.c_str() + slash + 1, nullptr, 10), 128UL);
  for (unsigned long bit = 0; bit < bits; ++bit) {
    if ((static_cast<unsigned>(address.at(bit / 8) ^ base.at(bit / 8)) & (0x80U >> (bit % 8))) != 0) return false;
  }
  return true;
}

/// An entry of `no_proxy` is `*`, a network, or a host or a domain with or without a port.
bool exempts(std::string entry, const std::string& host, int port) {
  if (contains(entry, "/")) return is_in_network(host, entry);
  const std::size_t colon = entry.rfind(':');
  if (colon != std::string::npos && (entry.find(':') == colon || entry[colon - 1] == ']')) {
    if (entry.substr(colon + 1) != std::to_string(port)) return false;
    entry.resize(colon);
  }
  if (entry == "*") return true;
  const std::string name = bare_host(entry.erase(0, entry.find_first_not_of("*.")));
  return !name.empty() && (host == name || host.ends_with("." + name));
}

}  // namespace

std::string choose_proxy(CURL* easy, bool secure, std::string_view host, int port) {
  auto [name, address] = variable({secure ? "https_proxy" : "http_proxy", "all_proxy"});
  const auto exempts_it = [&](const std::string& entry) { return exempts(entry, bare_host(host), port); };
  if (std::ranges::any_of(split(replace_all(variable({"no_proxy"}).second, " ", ","), ','), exempts_it)) {
    name.clear();
    address.clear();
  }
  set_curl_option(easy, CURLOPT_PROXY, address.c_str());
  set_curl_option(easy, CURLOPT_NOPROXY, "");
  return name;
}

std::string choose_proxy(CURL* easy, const std::string& url) {
  const std::unique_ptr<CURLU, decltype(Curl::url_cleanup)> parsed(curl().url(), curl().url_cleanup);
  curl().url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0);
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl().url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const std::unique_ptr<char, decltype(Curl::free)> owned(text, curl().free);
    return std::string(text != nullptr ? text : "");
  };
  const auto port = static_cast<int>(std::strtol(part(CURLUPART_PORT).c_str(), nullptr, 10));
  return choose_proxy(easy, part(CURLUPART_SCHEME) == "https", part(CURLUPART_HOST), port);
}

}  // namespace flowstone
