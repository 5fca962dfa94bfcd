#pragma once

#include <string>
#include <string_view>

#include "base/text.h"

// Paths are strings, which keeps <filesystem> out of headers. Failures throw Error, naming the path and the reason.
namespace flowstone {

std::string read_file(const std::string& path);
/// Reads a file as Python reads text: a UTF-8 byte order mark is dropped, and CRLF becomes LF.
std::string read_text_file(const std::string& path);
/// Writes the file, and creates any folders on its path that are missing.
void write_file(const std::string& path, std::string_view text);
/// Writes the file atomically: neither a reader nor a kill can see half of the text. Creates missing folders.
void replace_file(const std::string& path, std::string_view text);

bool is_file(const std::string& path);
bool is_folder(const std::string& path);
/// Joins two paths with a slash. If `tail` is absolute, the result is `tail` alone.
std::string join_path(std::string_view head, std::string_view tail);
/// The absolute form of a path, with no `.` or `..` and no final slash. Links are not resolved.
std::string absolute_path(const std::string& path);
/// The files under a folder at any depth, relative to it and sorted; none if it is missing. Follows links, once each.
Strings list_files(const std::string& folder);

}  // namespace flowstone
