#include "base/hash.h"

#include <openssl/evp.h>

#include <array>
#include <memory>
#include <random>

#include "base/error.h"

namespace flowstone {
namespace {

using Algorithm = std::unique_ptr<EVP_MD, void (*)(EVP_MD*)>;

std::string hex(const unsigned char* bytes, std::size_t size) {
  constexpr std::string_view kDigits = "0123456789abcdef";
  std::string out;
  for (std::size_t i = 0; i < size; ++i) out.append({kDigits[bytes[i] >> 4U], kDigits[bytes[i] & 15U]});
  return out;
}

std::string digest(const Algorithm& algorithm, std::string_view bytes) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> out{};
  unsigned size = 0;
  if (EVP_Digest(bytes.data(), bytes.size(), out.data(), &size, algorithm.get(), nullptr) != 1) {
    throw runtime_error("OpenSSL refused to compute a hash.")
        .hint("Check that its configuration allows MD5 and SHA-256.");
  }
  return hex(out.data(), size);
}

}  // namespace

std::string md5(std::string_view bytes) {
  static const Algorithm algorithm(EVP_MD_fetch(nullptr, "MD5", nullptr), EVP_MD_free);
  return digest(algorithm, bytes);
}

std::string sha256(std::string_view bytes) {
  static const Algorithm algorithm(EVP_MD_fetch(nullptr, "SHA256", nullptr), EVP_MD_free);
  return digest(algorithm, bytes);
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
