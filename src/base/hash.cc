#include "base/hash.h"

// The interface of OpenSSL 1.1 hashes at once. That of 3.0 first loads its providers, a fifth of a small project's
// parse.
#define OPENSSL_API_COMPAT 10101
#include <openssl/md5.h>
#include <openssl/sha.h>

#include <array>
#include <random>

namespace flowstone {
namespace {

std::string hex(const unsigned char* bytes, std::size_t size) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string out(2 * size, '\0');
  char* to = out.data();
  for (std::size_t i = 0; i < size; ++i) {
    *to++ = kDigits[bytes[i] >> 4U];
    *to++ = kDigits[bytes[i] & 15U];
  }
  return out;
}

template <std::size_t Size, typename State>
std::string digest(std::string_view bytes, int (*start)(State*), int (*add)(State*, const void*, std::size_t),
                   int (*finish)(unsigned char*, State*)) {
  State state{};
  std::array<unsigned char, Size> out{};
  start(&state);
  add(&state, bytes.data(), bytes.size());
  finish(out.data(), &state);
  return hex(out.data(), Size);
}

}  // namespace

std::string md5(std::string_view bytes) { return digest<MD5_DIGEST_LENGTH>(bytes, MD5_Init, MD5_Update, MD5_Final); }

std::string sha256(std::string_view bytes) {
  return digest<SHA256_DIGEST_LENGTH>(bytes, SHA256_Init, SHA256_Update, SHA256_Final);
}

std::string random_uuid() {
  std::random_device random;
  std::array<unsigned char, 16> bytes{};
  for (unsigned char& byte : bytes) byte = static_cast<unsigned char>(random());
  bytes[6] = (bytes[6] & 0x0FU) | 0x40U;
  bytes[8] = (bytes[8] & 0x3FU) | 0x80U;
  return hex(bytes.data(), bytes.size()).insert(20, "-").insert(16, "-").insert(12, "-").insert(8, "-");
}

}  // namespace flowstone
