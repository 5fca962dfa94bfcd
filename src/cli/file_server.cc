#include "cli/file_server.h"

#include <microhttpd.h>
#include <netinet/in.h>

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "base/error.h"
#include "base/files.h"
#include "engine/shared_library.h"
#include "report/site.h"

namespace flowstone {
namespace {

// clang-format off
#define FLOWSTONE_HTTPD_API(F) \
  F(start_daemon) F(stop_daemon) F(get_daemon_info) F(lookup_connection_value) F(create_response_from_buffer) \
  F(add_response_header) F(queue_response) F(destroy_response)
// clang-format on

struct Httpd {
#define FLOWSTONE_DECLARE(name) decltype(&MHD_##name) name;  // NOLINT(bugprone-macro-parentheses)
  FLOWSTONE_HTTPD_API(FLOWSTONE_DECLARE)
#undef FLOWSTONE_DECLARE
};

const Httpd& httpd() {
  static const Httpd loaded = [] {
    const SharedLibrary library("libmicrohttpd.so.12", "libmicrohttpd",
                                "Install it (on Debian: apt-get install libmicrohttpd12), or open target/index.html.");
    Httpd api{};
#define FLOWSTONE_LOAD(name) library.find(api.name, "MHD_" #name);
    FLOWSTONE_HTTPD_API(FLOWSTONE_LOAD)
#undef FLOWSTONE_LOAD
    return api;
  }();
  return loaded;
}

/// A web page can point a name of its own at loopback, and would then be allowed to read the answers.
bool names_loopback(std::string_view host) {
  const std::string name = lower(host.substr(0, host.rfind(':')));
  return name == "127.0.0.1" || name == "localhost";
}

MHD_Result on_request(void* server, MHD_Connection* connection, const char* path, const char* method,
                      const char* /*version*/, const char* /*body*/, std::size_t* /*body_size*/, void** /*state*/) {
  const char* host = httpd().lookup_connection_value(connection, MHD_HEADER_KIND, MHD_HTTP_HEADER_HOST);
  FileServer::Reply reply = static_cast<const FileServer*>(server)->answer(method, host == nullptr ? "" : host, path);
  MHD_Response* response =
      httpd().create_response_from_buffer(reply.body.size(), reply.body.data(), MHD_RESPMEM_MUST_COPY);
  if (response == nullptr) return MHD_NO;
  httpd().add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, std::string(reply.type).c_str());
  httpd().add_response_header(response, MHD_HTTP_HEADER_CACHE_CONTROL, "no-cache");
  const MHD_Result queued = httpd().queue_response(connection, reply.status, response);
  httpd().destroy_response(response);
  return queued;
}

}  // namespace

FileServer::FileServer(std::string folder, Strings files, std::uint16_t port)
    : folder_(std::move(folder)), files_(std::move(files)) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  daemon_ = httpd().start_daemon(MHD_USE_AUTO_INTERNAL_THREAD, port, nullptr, nullptr, on_request, this,
                                 MHD_OPTION_SOCK_ADDR, &address, MHD_OPTION_END);
  if (daemon_ != nullptr) return;
  throw runtime_error("Cannot listen on 127.0.0.1:{}: {}.", port, std::generic_category().message(errno))
      .hint("Give another with --port. Port 0 is any that is free.");
}

FileServer::~FileServer() { httpd().stop_daemon(daemon_); }

std::uint16_t FileServer::port() const { return httpd().get_daemon_info(daemon_, MHD_DAEMON_INFO_BIND_PORT)->port; }

FileServer::Reply FileServer::answer(std::string_view method, std::string_view host, std::string_view path) const {
  if (!names_loopback(host)) return {MHD_HTTP_FORBIDDEN, "Ask for 127.0.0.1 or localhost.\n"};
  if (method != "GET" && method != "HEAD") return {MHD_HTTP_METHOD_NOT_ALLOWED, "Files can only be read.\n"};
  if (path.starts_with('/')) path.remove_prefix(1);
  const auto file = path.empty() ? files_.begin() : std::ranges::find(files_, path);
  if (file == files_.end()) return {MHD_HTTP_NOT_FOUND, "The site has no such file.\n"};
  try {
    return {MHD_HTTP_OK, read_file(join_path(folder_, *file)), media_type(*file)};
  } catch (const Error& error) {
    return {MHD_HTTP_NOT_FOUND, error.render() + "\n"};
  }
}

}  // namespace flowstone
