#include "engine/curl.h"

#include "base/error.h"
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

void refuse_curl_option(CURLoption option, CURLcode code) {
  throw runtime_error("libcurl refused its option {}: {}.", static_cast<int>(option), curl().easy_strerror(code))
      .hint("Flowstone needs libcurl 7.80 or newer.");
}

}  // namespace flowstone
