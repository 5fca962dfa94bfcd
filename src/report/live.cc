#include "report/live.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/interrupt.h"
#include "base/secrets.h"
#include "report/colour.h"
#include "report/lineage.h"

namespace flowstone {
namespace {

constexpr std::size_t kMostRunningShown = 8;
// In columns of the window.
constexpr std::size_t kWidestName = 68;
constexpr std::size_t kMarkAndTime = 11;
constexpr std::size_t kOutcome = 24;
constexpr std::size_t kWidestBar = 40;
/// A narrower window does without the column that says "incremental" or "test".
constexpr std::size_t kWideWindow = 72;

struct Look {
  std::string_view mark;
  Colour colour;
  std::size_t Tally::*count;
  std::string_view word;
};

constexpr Look kFailed{"✗", Colour::kRed, &Tally::failed, "failed"};
constexpr Look kCancelled{"✗", Colour::kYellow, &Tally::cancelled, "cancelled"};
constexpr Look kWarned{"!", Colour::kYellow, &Tally::warned, "warned"};
constexpr Look kSkipped{"-", Colour::kDim, &Tally::skipped, "skipped"};
constexpr Look kPassed{"✓", Colour::kGreen, &Tally::passed, "succeeded"};

const Look& look_of(const NodeResult& result) {
  if (result.cancelled()) return kCancelled;
  if (result.failed()) return kFailed;
  if (result.status == NodeStatus::kWarn) return kWarned;
  return result.status == NodeStatus::kSkipped ? kSkipped : kPassed;
}

std::string duration(double seconds) {
  const auto whole = static_cast<std::int64_t>(seconds);
  if (seconds < 1) return fmt::format("{}ms", static_cast<int>(seconds * 1000));
  if (seconds < 60) return fmt::format("{:.1f}s", seconds);
  if (seconds < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

/// Scrubbed now, as a secret could not be found once it is cut.
std::string printable(std::string_view text) {
  std::string line = scrub_secrets(text);
  std::ranges::replace_if(
      line, [](unsigned char c) { return c < ' ' || c == 0x7F; }, ' ');
  return line;
}

/// The name, form and time of a node, in columns. With `cut`, a long name does not push the others aside.
std::string columns_of(const Node& node, std::string_view time, std::size_t columns, bool cut) {
  const bool wide = columns >= kWideWindow;
  const std::string form = wide ? " " + printable(form_of(node)) : "";
  const std::size_t others = kMarkAndTime + (wide ? kOutcome : cut ? 0 : kOutcome / 2);
  const std::size_t room = std::min(kWidestName, columns - std::min(columns - 1, others));
  const std::size_t width = room - std::min(room - 1, form.size());
  std::string name = printable(display_name(node));
  if (cut) name = fmt::format("{:.{}}", name, width);
  return fmt::format("{:<{}}{}", name, width, paint(fmt::format("{} {:>6}", form, time), Colour::kDim));
}

std::string outcome_of(const NodeResult& result, const Look& look) {
  if (const std::int64_t rows = result.failures.value_or(0); rows > 0 && !result.error) {
    return paint(count_of(rows, "row"), look.colour);
  }
  if (result.held_back && result.node->is_refable()) return paint("held back", look.colour);
  if (&look != &kPassed) return paint(look.word, look.colour);
  if (!result.node->is_refable()) return "";
  if (!result.message.starts_with("OK")) return printable(result.message);
  const Value& rows = result.response["rows_affected"];
  return rows.is_int() ? count_of(rows.as_int(), "row") : "";
}

std::string repeated(std::string_view text, std::size_t count) {
  std::string out;
  while (count-- > 0) out += text;
  return out;
}

}  // namespace

void Tally::add(const NodeResult& result) { ++(this->*look_of(result).count); }

std::string Tally::text() const {
  Strings parts;
  for (const Look& look : {kFailed, kCancelled, kWarned, kSkipped, kPassed}) {
    if (this->*look.count > 0) parts.push_back(paint(fmt::format("{} {}", this->*look.count, look.word), look.colour));
  }
  return join(parts, ", ");
}

LiveRun::LiveRun(Log& log, bool each_node) : log_(log), each_node_(each_node) {
  log_.set_footer([this](WindowSize window) { return footer(window); });
}

LiveRun::~LiveRun() { log_.set_footer(nullptr); }

void LiveRun::started(const Node& node, Ordinal ordinal) {
  if (!log_.is_live()) return;
  const std::lock_guard lock(mutex_);
  running_.push_back({&node, now()});
  if (node.type != ResourceType::kOperation) done_.total = ordinal.total;
}

void LiveRun::finished(const NodeResult& result, Ordinal ordinal) {
  if (!log_.is_live() || ordinal.index == 0) return;
  {
    const std::lock_guard lock(mutex_);
    std::erase_if(running_, [&](const Running& running) { return running.node == result.node; });
    if (result.node->type != ResourceType::kOperation) done_ = {done_.index + 1, ordinal.total};
    tally_.add(result);
  }
  if (!each_node_) return;
  const Look& look = look_of(result);
  const std::string time = result.timing.empty() ? "" : duration(result.seconds());
  const std::string outcome = outcome_of(result, look);
  log_.show(fmt::format(" {} {}{}{}", paint(look.mark, look.colour),
                        columns_of(*result.node, time, log_.window().columns, false), outcome.empty() ? "" : "  ",
                        outcome));
}

std::string LiveRun::bar(std::size_t columns) const {
  const std::size_t width = columns < 40 ? 0 : std::min(kWidestBar, columns / 4);
  const std::size_t full = std::min(width, width * done_.index / std::max<std::size_t>(done_.total, 1));
  std::string line = " ";
  if (width > 0) {
    line += paint(repeated("━", full), tally_.failed > 0 ? Colour::kRed : Colour::kCyan) +
            paint(repeated("─", width - full), Colour::kDim) + " ";
  }
  if (done_.total > 0) line += fmt::format("{} of {}  ", done_.index, done_.total);
  line += paint(duration(seconds_since(since_)), Colour::kDim);
  const std::string trouble = Tally{.failed = tally_.failed, .warned = tally_.warned}.text();
  return trouble.empty() ? line : line + "  " + trouble;
}

Strings LiveRun::footer(WindowSize window) {
  static constexpr std::array kSpinner = {"⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"};
  // A second Ctrl-C ends the process at once, and would leave the footer standing.
  if (interrupted()) return {};
  const std::lock_guard lock(mutex_);
  const std::size_t room = std::min(kMostRunningShown, std::max<std::size_t>(window.rows, 3) - 3);
  const std::string spinner = paint(kSpinner[now() / 100'000 % kSpinner.size()], Colour::kCyan);
  Strings lines;
  for (const Running& running : std::span(running_).first(std::min(room, running_.size()))) {
    const std::string time = duration(seconds_since(running.since));
    lines.push_back(fmt::format(" {} {}", spinner, columns_of(*running.node, time, window.columns, true)));
  }
  if (room > 0 && running_.size() > room) {
    lines.push_back(paint(fmt::format("   and {} more", running_.size() - room), Colour::kDim));
  }
  lines.push_back(bar(window.columns));
  return lines;
}

std::string closing_line(std::span<const NodeResult> results, double seconds, bool interrupted) {
  Tally tally;
  for (const NodeResult& result : results) tally.add(result);
  return fmt::format("{} {}: {}", paint(interrupted ? "Interrupted after" : "Done in", Colour::kBold),
                     duration(seconds), tally.text());
}

}  // namespace flowstone
