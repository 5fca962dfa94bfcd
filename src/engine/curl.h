#pragma once

#include <curl/curl.h>

namespace flowstone {

// clang-format off
#define FLOWSTONE_CURL_API(F) \
  F(global_init) F(easy_init) F(easy_setopt) F(easy_getinfo) F(easy_perform) F(easy_strerror) F(easy_cleanup) \
  F(slist_append) F(slist_free_all) F(multi_init) F(multi_add_handle) F(multi_perform) F(multi_poll) \
  F(multi_info_read) F(multi_remove_handle) F(multi_cleanup) F(url) F(url_set) F(url_get) F(url_cleanup) F(free)
// clang-format on

/// The functions of libcurl that Flowstone calls.
struct Curl {
#define FLOWSTONE_DECLARE(name) decltype(&curl_##name) name;  // NOLINT(bugprone-macro-parentheses)
  FLOWSTONE_CURL_API(FLOWSTONE_DECLARE)
#undef FLOWSTONE_DECLARE
};

/// Loads libcurl on the first call.
const Curl& curl();

/// Makes the transfer trust the certificate authorities that the environment names. If it names none, the transfer
/// trusts the system's. On a system that has none, it trusts those in the wheel.
void trust_known_authorities(CURL* easy);

/// The seconds that the last reply's `Retry-After` asks for, as a number or a date; 0 if it has none.
double retry_after(CURL* easy);

[[noreturn]] void refuse_curl_option(CURLoption option, CURLcode code);

template <typename T>
void set_curl_option(CURL* easy, CURLoption option, T value) {
  if (const CURLcode code = curl().easy_setopt(easy, option, value); code != CURLE_OK) refuse_curl_option(option, code);
}

}  // namespace flowstone
