#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

// Paths are strings, which keeps <filesystem> out of headers. Failures throw Error, naming the path and the reason.
namespace flowstone {

std::string read_file(const std::string& path);
/// As Python reads text: a UTF-8 byte order mark is dropped and CRLF becomes LF.
std::string read_text_file(const std::string& path);
/// Makes missing folders.
void write_file(const std::string& path, std::string_view text);
/// As write_file, but a reader or a kill never sees half of the text.
void replace_file(const std::string& path, std::string_view text);

bool is_file(const std::string& path);
bool is_folder(const std::string& path);
/// `tail` alone if it is absolute.
std::string join_path(std::string_view head, std::string_view tail);
/// Absolute, with no `.` or `..` and no final slash. Links are not resolved.
std::string absolute_path(const std::string& path);
/// The files under a folder at any depth, relative to it and sorted; none if it is missing. Follows links, once each.
Strings list_files(const std::string& folder);

}  // namespace flowstone
