#include "report/site.h"

#include <algorithm>
#include <array>
#include <span>

#include "base/embedded.h"
#include "base/hash.h"
#include "base/text.h"

namespace flowstone {

/// What cmake/site.cmake makes of site/.
std::span<const EmbeddedFile> site_files();

std::string site_page(std::string_view data) {
  const auto file = [](std::string_view path) {
    return std::ranges::find(site_files(), path, &EmbeddedFile::path)->text;
  };
  // The page's policy runs only the script that bears the nonce, which no description can know.
  std::string page = replace_all(file("index.html"), "@nonce@", random_uuid());
  page = replace_all(page, "@style@", file("style.css"));
  page = replace_all(page, "@script@", file("main.js"));
  page = replace_all(page, "@licences@", replace_all(file("licences.txt"), "<", "&lt;"));
  // Last, so that a mark in the project's own text stays as it is. With no `<`, nothing in it can end the element.
  return replace_all(page, "@data@", replace_all(data, "<", "\\u003c"));
}

std::string_view media_type(std::string_view path) {
  static constexpr auto kTypes = std::to_array<std::pair<std::string_view, std::string_view>>({
      {".html", "text/html; charset=utf-8"},
      {".txt", "text/plain; charset=utf-8"},
      {".json", "application/json"},
      {".pdf", "application/pdf"},
      {".png", "image/png"},
      {".jpg", "image/jpeg"},
      {".jpeg", "image/jpeg"},
      {".gif", "image/gif"},
      {".webp", "image/webp"},
      {".svg", "image/svg+xml"},
  });
  const std::string name = lower(path);
  for (const auto& [extension, type] : kTypes) {
    if (name.ends_with(extension)) return type;
  }
  return "application/octet-stream";
}

}  // namespace flowstone
