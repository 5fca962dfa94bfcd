#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/text.h"

struct MHD_Daemon;

namespace flowstone {

/// Serves some files of a folder on 127.0.0.1, with libmicrohttpd, until it is destroyed. Each is read when it is
/// asked for, and `/` is the first.
class FileServer {
 public:
  /// Port 0 is any that is free.
  FileServer(std::string folder, Strings files, std::uint16_t port);
  FileServer(const FileServer&) = delete;
  FileServer& operator=(const FileServer&) = delete;
  ~FileServer();

  std::uint16_t port() const;

  struct Reply {
    unsigned status = 0;
    std::string body;
    std::string_view type = "text/plain";
  };
  Reply answer(std::string_view method, std::string_view host, std::string_view path) const;

 private:
  const std::string folder_;
  const Strings files_;
  MHD_Daemon* daemon_ = nullptr;
};

}  // namespace flowstone
