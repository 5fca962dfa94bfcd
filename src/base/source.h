#pragma once

#include <cstddef>
#include <memory>
#include <string>

namespace flowstone {

/// A position in a user's file, with what is needed to show it after the file is gone from memory.
struct Place {
  std::string path;
  int line = 0;    ///< Counts from 1. It is 0 if only the file is known.
  int column = 0;  ///< Counts bytes of `excerpt` from 1. It is 0 if only the line is known.
  std::string excerpt;

  bool known() const { return !path.empty(); }
};

/// Text that errors can point into: a whole file, or a piece of one that starts at `first_line`.
struct Source {
  std::string path;  ///< The path that messages show, relative to the project.
  std::string text;
  int first_line = 1;  ///< 0 if the text has no known position in `path`.

  Place place_at(std::size_t offset) const;
  /// `line` and `column` count from 1 within `text`; a `column` of 0 is unknown.
  Place place_at_line(int line, int column = 0) const;
};

using SourcePtr = std::shared_ptr<const Source>;

SourcePtr make_source(std::string path, std::string text, int first_line = 1);

}  // namespace flowstone
