#include "engine/curl.h"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "base/bundle.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "engine/shared_library.h"

namespace flowstone {
namespace {

struct Authorities {
  Strings files;
  Strings folders;
};

/// OpenSSL's variables, and those of Python's `requests`. As under dbt, a path at which there is nothing adds nothing.
Authorities named_authorities() {
  Authorities named;
  for (const char* variable : {"SSL_CERT_FILE", "SSL_CERT_DIR", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}) {
    const char* value = std::getenv(variable);
    if (value == nullptr) continue;
    if (is_file(value)) add_missing(named.files, {value});
    for (const std::string& path : split(value, ':')) {
      if (is_folder(path)) add_missing(named.folders, {path});
    }
  }
  return named;
}

/// The file of the system's certificate authorities. The system's own libcurl finds them without it, but the wheel's
/// knows only Debian's path.
std::string system_authorities() {
  std::string bundled = bundled_path("ca-certificates.crt");
  if (!is_file(bundled)) return "";
  for (const char* file :
       {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt", "/etc/ssl/ca-bundle.pem"}) {
    if (is_file(file)) return file;
  }
  return bundled;
}

}  // namespace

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
  static const Authorities named = named_authorities();
  if (!named.folders.empty()) {
    for (const CURLoption option : {CURLOPT_CAPATH, CURLOPT_PROXY_CAPATH})
      set_curl_option(easy, option, join(named.folders, ":").c_str());
  }
  if (named.files.size() > 1) {
    std::string text;
    for (const std::string& file : named.files) text += read_file(file) + "\n";
    curl_blob blob{text.data(), text.size(), CURL_BLOB_COPY};
    for (const CURLoption option : {CURLOPT_CAINFO_BLOB, CURLOPT_PROXY_CAINFO_BLOB})
      set_curl_option(easy, option, &blob);
    return;
  }
  const std::string file = named.files.empty() ? system_authorities() : named.files.front();
  if (file.empty()) return;
  for (const CURLoption option : {CURLOPT_CAINFO, CURLOPT_PROXY_CAINFO}) set_curl_option(easy, option, file.c_str());
}

double retry_after(CURL* easy) {
  curl_off_t seconds = 0;
  curl().easy_getinfo(easy, CURLINFO_RETRY_AFTER, &seconds);
  return static_cast<double>(std::max<curl_off_t>(seconds, 0));
}

void refuse_curl_option(CURLoption option, CURLcode code) {
  throw runtime_error("libcurl refused its option {}: {}.", static_cast<int>(option), curl().easy_strerror(code))
      .hint("Flowstone needs libcurl 7.80 or newer.");
}

}  // namespace flowstone
