#pragma once

#include <string>
#include <string_view>

namespace flowstone {

/// The docs site as one HTML file: what site/ builds, around the JSON of site_data().
std::string site_page(std::string_view data);

/// For a Content-Type header, by the file's extension.
std::string_view media_type(std::string_view path);

}  // namespace flowstone
