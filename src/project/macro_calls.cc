#include "project/macro_calls.h"

#include <algorithm>
#include <cctype>
#include <unordered_set>

#include "project/call_text.h"

namespace flowstone {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

bool in_dotted_name(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '.'; }

/// The argument, if it is a string literal; else "".
std::string_view literal_argument(const CallText& call, std::size_t position, std::string_view keyword) {
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    const CallText::Argument& argument = call.arguments[i];
    if (argument.keyword.empty() ? i != position : argument.keyword != keyword) continue;
    const std::string_view text = trim(argument.expression);
    if (text.size() >= 2 && (text[0] == '"' || text[0] == '\'') && text.back() == text[0]) {
      return text.substr(1, text.size() - 2);
    }
  }
  return "";
}

class CallFinder {
 public:
  CallFinder(const MacroIndex& index, const Macro& macro)
      : index_(index),
        macro_(macro),
        text_(std::string_view(macro.source->text).substr(macro.begin, macro.end - macro.begin)) {}

  Strings find() {
    for (at_ = text_.find('{'); at_ < text_.size(); at_ = text_.find('{', at_)) {
      const std::string_view opening = text_.substr(at_++, 2);
      if (opening == "{#") at_ = text_.find("#}", at_);
      if (opening == "{{" || opening == "{%") read_tag(opening == "{{" ? "}}" : "%}");
    }
    return std::move(ids_);
  }

 private:
  void read_tag(std::string_view closing) {
    std::string_view previous;
    int braces = 0;
    for (++at_; at_ < text_.size() && (braces > 0 || text_.substr(at_, 2) != closing);) {
      const std::size_t start = at_;
      const char c = text_[at_++];
      if (std::isspace(static_cast<unsigned char>(c)) != 0) continue;
      braces += static_cast<int>(c == '{') - static_cast<int>(c == '}');
      if (c == '"' || c == '\'') {
        at_ = skip_string(text_, start);
      } else if (in_dotted_name(c)) {
        while (at_ < text_.size() && in_dotted_name(text_[at_])) ++at_;
        const std::size_t next = text_.find_first_not_of(" \t\n", at_);
        const bool names_other = previous == "|" || previous == "is" || previous == "macro" || previous == "test";
        if (next != kNone && text_[next] == '(' && !names_other) note(start);
      }
      previous = text_.substr(start, at_ - start);
    }
  }

  const Macro* called(std::size_t start) const {
    const std::string_view name = text_.substr(start, at_ - start);
    const std::size_t dot = name.find('.');
    if (dot == kNone) return index_.find(name, macro_.package_name);
    if (name != "adapter.dispatch") return index_.in_package(name.substr(0, dot), name.substr(dot + 1));
    const std::optional<CallText> call = read_call(text_.substr(start + dot + 1));
    if (!call) return nullptr;
    return index_.dispatch(literal_argument(*call, 0, "macro_name"), literal_argument(*call, 1, "macro_namespace"),
                           macro_.package_name);
  }

  void note(std::size_t start) {
    const Macro* macro = called(start);
    if (macro != nullptr && macro != &macro_ && seen_.insert(macro).second) ids_.push_back(macro->unique_id());
  }

  const MacroIndex& index_;
  const Macro& macro_;
  std::string_view text_;
  std::size_t at_ = 0;
  std::unordered_set<const Macro*> seen_;
  Strings ids_;
};

}  // namespace

Strings macros_called(const MacroIndex& index, const Macro& macro) { return CallFinder(index, macro).find(); }

}  // namespace flowstone
