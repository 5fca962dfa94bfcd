#include "engine/curl.h"

#include "base/bundle.h"
#include "base/error.h"
#include "base/files.h"
#include "engine/shared_library.h"

namespace flowstone {

const Curl& curl() {
  static const Curl loaded = [] {
    const SharedLibrary library("libcurl.so.4", "libcurl", "Install it. On Debian: apt-get install libcurl4");
    Curl api{};
#define FLOWSTONE_LOAD(name) library.find(api.name, "curl_" #name);
    FLOWSTONE_CURL_API(FLOWSTONE_LOAD)
#undef FLOWSTONE_LOAD
    api.global_init(CURL_GLOBAL_DEFAULT);
    return api;
  }();
  return loaded;
}

void trust_known_authorities(CURL* easy) {
  // The system's own libcurl knows where they are. The wheel's knows only Debian's place.
  const std::string bundled = bundled_path("ca-certificates.crt");
  if (!is_file(bundled)) return;
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/ssl/ca-bundle.pem", bundled.c_str()}) {
    if (is_file(file)) return set_curl_option(easy, CURLOPT_CAINFO, file);
  }
}

void refuse_curl_option(CURLoption option, CURLcode code) {
  throw runtime_error("libcurl refused its option {}: {}.", static_cast<int>(option), curl().easy_strerror(code))
      .hint("Flowstone needs libcurl 7.80 or newer.");
}

}  // namespace flowstone
