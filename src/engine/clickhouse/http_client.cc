#include "engine/clickhouse/http_client.h"

#include <array>
#include <cctype>
#include <chrono>

#include "base/error.h"
#include "base/text.h"
#include "base/version.h"
#include "engine/curl.h"
#include "engine/proxy.h"

namespace flowstone::clickhouse {
namespace {

using Clock = std::chrono::steady_clock;

constexpr int kPollMilliseconds = 20;
/// Servers close a socket that has been idle for 3 s or more. A write that was sent just then would have an unknown
/// outcome, so an idle socket is given up sooner.
constexpr long kIdleSocketSeconds = 1;
constexpr long kStickySocketSeconds = 3600;

std::string url_encoded(std::string_view text) {
  std::string out;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    out += std::isalnum(byte) != 0 || c == '_' || c == '-' ? std::string(1, c) : fmt::format("%{:02X}", byte);
  }
  return out;
}

std::string lasting_remedy(CURLcode code) {
  switch (code) {
    case CURLE_PEER_FAILED_VERIFICATION:
      return "If the server's certificate is from an authority of your own, set `verify` to that authority's PEM file. "
             "If it is for another name than `host`, set `server_host_name`.";
    case CURLE_SSL_CACERT_BADFILE:
      return "Set `verify` to true, false or the path of a PEM file of certificates.";
    case CURLE_SSL_CERTPROBLEM:
    case CURLE_BAD_FUNCTION_ARGUMENT:
      return "Check `client_cert` and `client_cert_key` in the profile.";
    case CURLE_UNSUPPORTED_PROTOCOL:
    case CURLE_URL_MALFORMAT:
      return "Check `host`, `port` and `secure` in the profile.";
    default:
      return "";
  }
}

class CurlClient final : public HttpClient {
 public:
  explicit CurlClient(const Profile& profile) {
    const bool renamed = !profile.server_host_name.empty();
    url_ = fmt::format("{}://{}:{}/?", profile.secure ? "https" : "http",
                       renamed ? profile.server_host_name : profile.host, profile.port);
    if (renamed) set(CURLOPT_CONNECT_TO, add(route_, "::" + profile.address()));
    proxy_variable_ = choose_proxy(easy_.get(), profile.secure, profile.host, profile.port);
    set_socket_options(profile);
    set_identity(profile);
    set_callbacks();
    add(headers_, "Expect:");
    set(CURLOPT_HTTPHEADER, add(headers_, "Content-Type: text/plain"));
    set(CURLOPT_USERAGENT, fmt::format("flowstone/{}", flowstone_version()).c_str());
    if (profile.compression) set(CURLOPT_ACCEPT_ENCODING, "");
  }

  Exchange post(const Settings& parameters, std::string_view body, bool sticky, const Watcher& watcher) override {
    Strings pairs;
    for (const auto& [name, value] : parameters) pairs.push_back(name + "=" + url_encoded(value));
    set(CURLOPT_URL, (url_ + join(pairs, "&")).c_str());
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(body.size()));
    set(CURLOPT_POSTFIELDS, body.data());
    set(CURLOPT_MAXAGE_CONN, sticky ? kStickySocketSeconds : kIdleSocketSeconds);
    exchange_ = {};
    headers_ended_ = false;
    detail_[0] = '\0';
    const CURLcode code = transfer(watcher);
    long status = 0;
    curl().easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
    exchange_.status = static_cast<int>(status);
    exchange_.retry_after = retry_after(easy_.get());
    if (code != CURLE_OK && exchange_.failure.empty()) {
      // libcurl quotes the address of a proxy that it cannot use, with its password.
      const bool has_detail =
          detail_[0] != '\0' && code != CURLE_COULDNT_RESOLVE_PROXY && !contains(detail_.data(), "@");
      exchange_.failure = has_detail ? detail_.data() : curl().easy_strerror(code);
      if (!exchange_.sent && !proxy_variable_.empty())
        exchange_.failure += fmt::format(" (through the proxy that {} names)", proxy_variable_);
      exchange_.next_step = exchange_.sent ? "" : lasting_remedy(code);
    }
    // libcurl accepts a reply that stops among its headers, and a 200 alone does not say that the statement ended.
    if (code == CURLE_OK && !headers_ended_) exchange_.failure = "The connection was closed among the reply's headers";
    return std::move(exchange_);
  }

 private:
  using List = std::unique_ptr<curl_slist, decltype(Curl::slist_free_all)>;

  template <typename T>
  void set(CURLoption option, T value) {
    set_curl_option(easy_.get(), option, value);
  }

  static curl_slist* add(List& list, const std::string& line) {
    list.reset(curl().slist_append(list.release(), line.c_str()));
    return list.get();
  }

  void set_socket_options(const Profile& profile) {
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    set(CURLOPT_CONNECTTIMEOUT_MS, static_cast<long>(profile.connect_timeout * 1000));
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_TCP_KEEPIDLE, static_cast<long>(profile.keepalive_idle));
    set(CURLOPT_TCP_KEEPINTVL, static_cast<long>(profile.keepalive_interval));
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  }

  void set_identity(const Profile& profile) {
    set(CURLOPT_SSL_VERIFYPEER, profile.verify ? 1L : 0L);
    set(CURLOPT_SSL_VERIFYHOST, profile.verify ? 2L : 0L);
    if (profile.ca_file.empty()) {
      if (profile.secure) trust_known_authorities(easy_.get());
    } else {
      set(CURLOPT_CAINFO, profile.ca_file.c_str());
      set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    if (!profile.secure || profile.client_cert.empty()) {
      set(CURLOPT_USERNAME, profile.user.c_str());
      set(CURLOPT_PASSWORD, profile.password.c_str());
      return;
    }
    set(CURLOPT_SSLCERT, profile.client_cert.c_str());
    if (!profile.client_cert_key.empty()) set(CURLOPT_SSLKEY, profile.client_cert_key.c_str());
    set(CURLOPT_KEYPASSWD, "");  // Without a passphrase, OpenSSL would ask for one on the terminal.
    add(headers_, "X-ClickHouse-User: " + profile.user);
    add(headers_, "X-ClickHouse-SSL-Certificate-Auth: on");
  }

  void set_callbacks() {
    set(CURLOPT_ERRORBUFFER, detail_.data());
    for (const CURLoption option : {CURLOPT_PREREQDATA, CURLOPT_HEADERDATA, CURLOPT_WRITEDATA}) set(option, this);
    set(CURLOPT_PREREQFUNCTION, &before_request);
    set(CURLOPT_HEADERFUNCTION, &on_header);
    set(CURLOPT_WRITEFUNCTION, &on_body);
  }

  /// When a socket that it reused dies with no reply, libcurl sends the request again, unless this stops it.
  static int before_request(void* client, char* /*peer*/, char* /*local*/, int /*peer_port*/, int /*local_port*/) {
    Exchange& exchange = static_cast<CurlClient*>(client)->exchange_;
    if (!std::exchange(exchange.sent, true)) return CURL_PREREQFUNC_OK;
    exchange.failure = "The connection was closed with no reply";
    return CURL_PREREQFUNC_ABORT;
  }

  static std::size_t on_header(char* data, std::size_t /*one*/, std::size_t size, void* client) {
    auto& self = *static_cast<CurlClient*>(client);
    const std::string_view line(data, size);
    if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      self.exchange_.headers[lower(line.substr(0, colon))] = trim(line.substr(colon + 1));
    }
    self.headers_ended_ = trim(line).empty();
    self.moved_ = Clock::now();
    return size;
  }

  static std::size_t on_body(char* data, std::size_t /*one*/, std::size_t size, void* client) {
    auto& self = *static_cast<CurlClient*>(client);
    self.moved_ = Clock::now();
    try {
      self.exchange_.body.append(data, size);
      return size;
    } catch (const std::bad_alloc&) {
      return 0;
    }
  }

  CURLcode transfer(const Watcher& watcher) {
    const auto remove = [this](CURL* easy) { curl().multi_remove_handle(multi_.get(), easy); };
    curl().multi_add_handle(multi_.get(), easy_.get());
    const std::unique_ptr<CURL, decltype(remove)> added(easy_.get(), remove);
    moved_ = Clock::now();
    for (curl_off_t uploaded = 0;;) {
      int count = 0;
      if (curl().multi_perform(multi_.get(), &count) != CURLM_OK) return CURLE_FAILED_INIT;
      if (const CURLMsg* done = curl().multi_info_read(multi_.get(), &count)) return done->data.result;
      const curl_off_t before = uploaded;
      curl().easy_getinfo(easy_.get(), CURLINFO_SIZE_UPLOAD_T, &uploaded);
      if (uploaded != before || !exchange_.sent) moved_ = Clock::now();
      if (!watcher(std::chrono::duration<double>(Clock::now() - moved_).count())) return CURLE_OPERATION_TIMEDOUT;
      curl().multi_poll(multi_.get(), nullptr, 0, kPollMilliseconds, nullptr);
    }
  }

  std::string url_;
  std::string proxy_variable_;
  Exchange exchange_;
  bool headers_ended_ = false;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  Clock::time_point moved_;
  List headers_{nullptr, curl().slist_free_all};
  List route_{nullptr, curl().slist_free_all};
  std::unique_ptr<CURLM, decltype(Curl::multi_cleanup)> multi_{curl().multi_init(), curl().multi_cleanup};
  std::unique_ptr<CURL, decltype(Curl::easy_cleanup)> easy_{curl().easy_init(), curl().easy_cleanup};
};

}  // namespace

std::string_view Exchange::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

std::unique_ptr<HttpClient> make_http_client(const Profile& profile) { return std::make_unique<CurlClient>(profile); }

}  // namespace flowstone::clickhouse
