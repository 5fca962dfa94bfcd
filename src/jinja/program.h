#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/source.h"
#include "jinja/object.h"

// What the compiler makes and the machine runs. Nothing outside jinja/ needs it.
namespace flowstone::jinja {

/// Operands are on a stack, shown as [before -> after]. `index`, `count` and `mode` are those of the Instruction.
enum class Op : std::uint8_t {
  kConstant,    ///< [-> constants[index]]
  kGlobal,      ///< [-> the global called constants[index]]
  kLoad,        ///< [-> slot `index` of the routine `count` levels out], with an Unset as mode
  kStore,       ///< [value ->] into slot `index`
  kShare,       ///< [value -> value], and into slot `index`
  kClear,       ///< Unsets slot `index`.
  kStoreField,  ///< [value, namespace ->] under the name constants[index]
  kUnpack,      ///< [iterable -> its `index` items, the first on top]
  kPop,         ///< [value ->]

  kMember,  ///< [value -> its attribute constants[index]]
  kItem,    ///< [value, key -> item]
  kSlice,   ///< [value, start, stop, step -> slice]

  kNewList,      ///< [-> list] with room for `index` items; a tuple if `mode`
  kAppend,       ///< [list, item -> list]
  kExtend,       ///< [list, iterable -> list]
  kNewDict,      ///< [-> dict] with room for `index` entries
  kInsert,       ///< [dict, key, value -> dict]
  kAddKeywords,  ///< [dict, mapping -> dict]

  kNot,      ///< [value -> bool]
  kUnary,    ///< [value -> result], with a UnaryOp as mode
  kBinary,   ///< [a, b -> result], with a BinaryOp as mode
  kCompare,  ///< [a, b -> bool], with a Comparison as mode
  kChain,    ///< [a, b -> b] if the comparison holds, else [a, b -> false] and a jump to `index`
  kConcat,   ///< [`index` values -> string]; `mode` if inside an autoescape block

  // The arguments are `count` values and then `mode` pairs of name and value; or, if `count` is kSpread, a list and a
  // dict.
  kCall,        ///< [callable, arguments -> result]
  kCallMember,  ///< [value, arguments -> result] of calling the attribute constants[index]
  kApply,       ///< [value, arguments -> result] of the filter or test methods[index]
  kClosure,     ///< [-> macro] for routines[index]

  kJump,        ///< Jumps to `index`.
  kJumpUnless,  ///< [condition ->]
  kJumpIfSet,   ///< Jumps to `index` if parameter `count` has a value.
  kAnd,         ///< Jumps and keeps the value if it is false, else pops it.
  kOr,          ///< Jumps and keeps the value if it is true, else pops it.
  kLoop,        ///< [iterable, filter or None -> loop]; `mode` if the routine is a recursive loop
  kNext,        ///< [loop -> loop, item], or [loop -> loop] and a jump to `index` at the end

  kText,          ///< Writes texts[index].
  kWrite,         ///< [value ->], with a Native as mode
  kEscape,        ///< [value -> value], escaped if autoescape is on
  kAutoescape,    ///< [new setting -> old setting]
  kBeginCapture,  ///< [-> mark]
  kEndCapture,    ///< [mark -> what was written since]

  kReturn,  ///< [value ->] as the result of the routine `count` levels out
  kEnd,     ///< The result is what the routine wrote.
  kFail,    ///< Throws with the cause constants[index] and the next step constants[index + 1].
};

/// What kLoad gives for a slot that has no value.
enum class Unset : std::uint8_t { kUndefined, kGlobal, kAbsent };

/// What Vm::render_native makes of a value that is written alone.
enum class Native : std::uint8_t { kIgnored, kText, kValue, kLiteral, kBool, kNumber };

inline constexpr std::uint16_t kSpread = 0xFFFF;

struct Instruction {
  Op op;
  std::uint8_t mode;
  std::uint16_t count;
  std::uint32_t index;
};

enum class Role : std::uint8_t { kTemplate, kMacro, kCallBlock, kRecursiveLoop, kLoopFilter };

/// Code with a frame of its own. Its first slots are the parameters, then those of `caller`, `kwargs` and `varargs`
/// that it takes.
struct Routine {
  Role role = Role::kTemplate;
  Value name;  ///< The macro's name; None if the routine is not a macro.
  std::uint32_t parameter_count = 0;
  bool takes_caller = false;
  bool takes_kwargs = false;
  bool takes_varargs = false;
  bool has_closures = false;  ///< If true, the slots are on the heap, since a closure may outlive the call.
  std::uint32_t stack_size = 0;
  Values slot_names;
  std::vector<Instruction> code;
  std::vector<std::uint32_t> offsets;  ///< The offset of each instruction in the source.
};

struct Program {
  SourcePtr source;
  Values constants;                     ///< Immutable values only.
  std::vector<std::string_view> texts;  ///< Each is a view of the source or of a constant.
  std::vector<Method> methods;
  std::vector<Routine> routines;  ///< The outermost routine is the last.
};

}  // namespace flowstone::jinja
