#include "context/blocks.h"

#include <algorithm>
#include <array>
#include <optional>

#include "base/embedded.h"
#include "base/error.h"
#include "base/text.h"

namespace flowstone {

std::span<const EmbeddedFile> builtin_macro_files();

namespace {

constexpr std::size_t kNone = std::string_view::npos;
constexpr std::string_view kSpace = " \t\r\n\f\v";

bool is_name_character(char c) {
  return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
}

struct Tag {
  std::string_view word;
  std::string_view name;
  std::size_t begin = 0;
  std::size_t end = 0;
};

/// Finds `{% ... %}` outside comments, expressions, strings and raw blocks.
class TagScanner {
 public:
  explicit TagScanner(const Source& source) : source_(source), text_(source.text) {}

  std::optional<Tag> next() {
    while ((at_ = text_.find('{', at_)) != kNone) {
      const std::size_t begin = at_++;
      if (at_ == text_.size()) break;
      if (text_[at_] == '#') {
        at_ = text_.find("#}", at_ + 1);
        if (at_ == kNone) throw unclosed(begin, "#}");
      } else if (text_[at_] == '{') {
        close(begin, "}}");
      } else if (text_[at_] == '%') {
        Tag tag{opening_word(), word(), begin};
        if (tag.word.empty()) continue;
        close(begin, "%}");
        tag.end = at_;
        if (tag.word != "raw") return tag;
        skip_raw(begin);
      }
    }
    return std::nullopt;
  }

 private:
  std::string_view word() {
    const std::size_t begin = at_ = std::min(text_.find_first_not_of(kSpace, at_), text_.size());
    while (at_ < text_.size() && is_name_character(text_[at_])) ++at_;
    return text_.substr(begin, at_ - begin);
  }

  /// Reads a tag's first word. The scanner must be on the `%` of `{%`.
  std::string_view opening_word() {
    if (++at_ < text_.size() && (text_[at_] == '-' || text_[at_] == '+')) ++at_;
    return word();
  }

  void close(std::size_t begin, std::string_view closer) {
    for (; at_ < text_.size(); ++at_) {
      const char c = text_[at_];
      if (c == closer[0] && text_.substr(at_).starts_with(closer)) {
        at_ += closer.size();
        return;
      }
      if (c != '\'' && c != '"') continue;
      for (++at_; at_ < text_.size() && text_[at_] != c; ++at_) at_ += text_[at_] == '\\' ? 1 : 0;
    }
    throw unclosed(begin, closer);
  }

  void skip_raw(std::size_t begin) {
    while ((at_ = text_.find("{%", at_)) != kNone) {
      ++at_;
      if (opening_word() == "endraw") return;
    }
    throw unclosed(begin, "{% endraw %}");
  }

  Error unclosed(std::size_t begin, std::string_view closer) const {
    return compilation_error("The file ends before the '{}' that should close this.", closer)
        .at(source_.place_at(begin))
        .hint("Close it, and look for a quote that is left open inside it.");
  }

  const Source& source_;
  std::string_view text_;
  std::size_t at_ = 0;
};

Block make_block(std::string_view text, const Tag& open, const Tag& close) {
  Block block{open.word, open.name, open.begin, open.end, close.begin, close.end};
  if (text[open.end - 3] == '-') block.body_begin = text.find_first_not_of(kSpace, open.end);
  if (text[close.begin + 2] == '-') {
    block.body_end = std::max(block.body_begin, text.find_last_not_of(kSpace, close.begin - 1) + 1);
  }
  return block;
}

Error missing_end(const Source& source, const Tag& open) {
  return compilation_error("The {} '{}' is never closed.", open.word, open.name)
      .at(source.place_at(open.begin))
      .hint(fmt::format("Add {{% end{} %}} at its end. Such blocks cannot be nested.", open.word));
}

/// The value of `adapter=` in a materialization's opening tag.
std::string_view adapter_of(std::string_view header) {
  for (std::size_t comma = header.find(','); comma != kNone; comma = header.find(',', comma + 1)) {
    if (!trim(header.substr(comma + 1)).starts_with("adapter")) continue;
    const std::size_t quote = header.find_first_of("'\"", comma);
    if (quote != kNone) return header.substr(quote + 1, header.find(header[quote], quote + 1) - quote - 1);
  }
  return "default";
}

std::string macro_name(std::string_view text, const Block& block) {
  if (block.tag == "macro") return std::string(block.name);
  if (block.tag != "materialization") return fmt::format("test_{}", block.name);
  return fmt::format("materialization_{}_{}", block.name,
                     adapter_of(text.substr(block.begin, block.body_begin - block.begin)));
}

}  // namespace

std::vector<Block> find_blocks(const Source& source, std::span<const std::string_view> tags) {
  std::vector<Block> blocks;
  TagScanner scanner(source);
  std::optional<Tag> open;
  int control_depth = 0;
  while (const std::optional<Tag> tag = scanner.next()) {
    if (std::ranges::find(tags, tag->word) != tags.end()) {
      if (open) throw missing_end(source, *open);
      if (control_depth > 0 || tag->name.empty()) {
        throw compilation_error("A {} needs a name, and cannot be inside an 'if' or a 'for'.", tag->word)
            .at(source.place_at(tag->begin))
            .hint(fmt::format("Write {{% {} name ... %}} at the top level of the file.", tag->word));
      }
      open = tag;
    } else if (open) {
      if (!tag->word.starts_with("end") || tag->word.substr(3) != open->word) continue;
      blocks.push_back(make_block(source.text, *open, *tag));
      open.reset();
    } else if (tag->word == "if" || tag->word == "for") {
      ++control_depth;
    } else if (control_depth > 0 && (tag->word == "endif" || tag->word == "endfor")) {
      --control_depth;
    }
  }
  if (open) throw missing_end(source, *open);
  return blocks;
}

void add_macros(std::deque<Macro>& macros, const SourcePtr& source, std::string_view package_name,
                std::string_view original_file_path) {
  static constexpr std::array<std::string_view, 4> kTags{"macro", "materialization", "test", "data_test"};
  for (const Block& block : find_blocks(*source, kTags)) {
    Macro& macro = macros.emplace_back();
    macro.name = macro_name(source->text, block);
    macro.package_name = package_name;
    macro.original_file_path = original_file_path;
    macro.source = source;
    macro.begin = block.begin;
    macro.end = block.end;
  }
}

void add_builtin_macros(std::deque<Macro>& macros, std::string_view engine_type) {
  for (const EmbeddedFile& file : builtin_macro_files()) {
    const std::string_view folder = file.path.substr(0, file.path.find('/'));
    if (!file.path.ends_with(".sql") || (folder != "common" && folder != engine_type)) continue;
    const std::string path = fmt::format("macros/{}", file.path);
    add_macros(macros, make_source("<built-in>/" + path, std::string(file.text)), kBuiltinPackage, path);
  }
}

}  // namespace flowstone
