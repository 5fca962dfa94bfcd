#pragma once

#include <cstdint>

namespace flowstone::jinja {

/// Each comment gives the node's children in order. "Named" means that Node::index is the constant with its name.
enum class Syntax : std::uint8_t {
  kConstant,  ///< Node::index is the constant.
  kName,      ///< Named.
  kList,      ///< items
  kTuple,     ///< items; also a target, of targets
  kDict,      ///< key, value, key, value...
  kMember,    ///< Named: value
  kItem,      ///< value, key
  kSlice,     ///< value, start, stop, step
  kNot,       ///< value
  kUnary,     ///< value; the mode is a UnaryOp
  kBinary,    ///< left, right; the mode is a BinaryOp
  kAnd,       ///< left, right
  kOr,        ///< left, right
  kConcat,    ///< parts
  kCompare,   ///< value, one or more kOperand
  kOperand,   ///< value; the mode is a Comparison
  kChoice,    ///< condition, then, otherwise
  kCall,      ///< callee, arguments
  kFilter,    ///< Named: value, arguments
  kTest,      ///< Named: value, arguments
  kKeyword,   ///< Named argument: value
  kStar,      ///< The argument `*value`: value
  kStarStar,  ///< The argument `**value`: value
  kCaptured,  ///< The text of the block that a filter applies to.

  kTarget,     ///< Named: a variable that is assigned to.
  kField,      ///< Named target: the kName of a namespace
  kSignature,  ///< kParameter...; the mode is the Special names that the body reads
  kParameter,  ///< Named: its default, if it has one

  kBody,         ///< statements
  kText,         ///< Node::index is the text.
  kOutput,       ///< value
  kDo,           ///< value
  kSet,          ///< value, target
  kSetBlock,     ///< target, filters over kCaptured, kBody
  kFilterBlock,  ///< filters over kCaptured, kBody
  kIf,           ///< pairs of condition and kBody, then the kBody of `else` if there is one
  kFor,          ///< iterable, target, kBody, kBody of `else`, condition if there is one; the mode says `recursive`
  kBreak,
  kContinue,
  kWith,        ///< pairs of value and target, then kBody
  kMacro,       ///< Named: kSignature, kBody
  kCallBlock,   ///< kCall, kSignature, kBody
  kBlock,       ///< Named: kBody; the mode says `scoped`
  kAutoescape,  ///< setting, kBody
  kRefusal,     ///< Fails if it is reached. Node::index is as for Op::kFail.
};

/// The names that a macro receives only if it reads them.
enum Special : std::uint8_t { kCallerName = 1, kKwargsName = 2, kVarargsName = 4 };

/// Nodes live in the parser's arena, and own nothing.
struct Node {
  struct Iterator {
    const Node* node;
    const Node& operator*() const { return *node; }
    void operator++() { node = node->next; }
    bool operator==(const Iterator&) const = default;
  };

  Iterator begin() const { return {first}; }
  static Iterator end() { return {nullptr}; }
  const Node& operator[](std::uint32_t position) const {
    const Node* child = first;
    for (; position > 0; --position) child = child->next;
    return *child;
  }

  Syntax kind;
  std::uint8_t mode = 0;
  std::uint16_t height = 0;
  std::uint32_t offset = 0;
  std::uint32_t index = 0;
  std::uint32_t size = 0;
  Node* first = nullptr;
  Node* last = nullptr;
  Node* next = nullptr;
};

}  // namespace flowstone::jinja
