#include "engine/duckdb/python/process.h"

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>

#include "base/embedded.h"
#include "base/files.h"
#include "base/interrupt.h"
#include "jinja/json.h"
#include "jinja/ops.h"

namespace flowstone {
std::span<const EmbeddedFile> runner_files();
}

namespace flowstone::duckdb {
namespace {

using jinja::Value;

constexpr int kPollMilliseconds = 20;
constexpr double kSecondsToEnd = 10;
/// The descriptor on which the process has its requests. They may hold secrets, and so are in no file or argument.
constexpr int kLine = 3;

/// The environment that is active, or else the one into which the wheel was installed.
std::string find_python() {
  if (const char* named = std::getenv("FLOWSTONE_PYTHON"); named != nullptr && *named != '\0') return named;
  if (const char* active = std::getenv("VIRTUAL_ENV"); active != nullptr && is_file(join_path(active, "bin/python")))
    return join_path(active, "bin/python");
  std::error_code ignored;
  const std::string beside = std::filesystem::read_symlink("/proc/self/exe", ignored).replace_filename("python3");
  return is_file(beside) ? beside : "python3";
}

Error system_error(std::string_view what, int number) {
  return runtime_error("Cannot {}: {}.", what, std::generic_category().message(number));
}

Error reported(const Value& fault) {
  Error error(ErrorKind::kRuntime, jinja::to_string(fault["message"]));
  if (fault["hint"].truthy()) error.next_step = jinja::to_string(fault["hint"]);
  if (fault["line"].is_int()) {
    error.place = {jinja::to_string(fault["path"]), static_cast<int>(fault["line"].as_int())};
    error.place.excerpt = jinja::to_string(fault["excerpt"]);
  }
  return error;
}

}  // namespace

PythonProcess::PythonProcess(Events& events) : events_(events), python_(find_python()) {}

PythonProcess::~PythonProcess() {
  end();
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

std::string PythonProcess::scratch_path(std::string_view name) const { return join_path(folder_, name); }

void PythonProcess::clear_scratch() const {
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (entry.path().extension() != ".py") std::filesystem::remove_all(entry);
  }
}

bool PythonProcess::is_running() {
  if (pid_ != 0 && waitpid(pid_, &status_, WNOHANG) != 0) pid_ = 0;
  return pid_ != 0;
}

void PythonProcess::start() {
  const char* temporary = std::getenv("TMPDIR");
  std::string folder =
      absolute_path(join_path(temporary != nullptr && *temporary != '\0' ? temporary : "/tmp", "flowstone-XXXXXX"));
  if (mkdtemp(folder.data()) == nullptr) throw system_error("make a folder in TMPDIR", errno);
  folder_ = folder;
  for (const EmbeddedFile& file : runner_files()) write_file(scratch_path(file.path), file.text);

  std::array<int, 2> line{-1, -1};
  std::array<int, 2> output{-1, -1};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line.data()) != 0 || pipe2(output.data(), O_CLOEXEC) != 0)
    throw system_error("start Python", errno);
  line_ = line[0];
  output_ = output[0];
  posix_spawn_file_actions_t files{};
  posix_spawn_file_actions_init(&files);
  posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) posix_spawn_file_actions_adddup2(&files, output[1], stream);
  posix_spawn_file_actions_adddup2(&files, line[1], kLine);
  std::string unbuffered = "-u";
  std::string script = scratch_path("_flowstone_main.py");
  const std::array<char*, 4> words = {python_.data(), unbuffered.data(), script.data(), nullptr};
  const int failure = posix_spawnp(&pid_, python_.c_str(), &files, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&files);
  close(line[1]);
  close(output[1]);
  if (failure == 0) return;
  pid_ = 0;
  throw system_error(fmt::format("run Python as `{}`", python_), failure)
      .hint("Activate the environment that has the packages, or name its `python` in FLOWSTONE_PYTHON.");
}

void PythonProcess::pass_on_output(bool is_last) {
  const std::size_t end = is_last ? printed_.size() : printed_.rfind('\n') + 1;
  if (end == 0) return;
  // All at once, so that a secret of several lines is found.
  const std::string text = printed_.substr(0, end - (printed_[end - 1] == '\n' ? 1 : 0));
  printed_.erase(0, end);
  events_.emit({"PrintEvent", Level::kInfo, text});
}

bool PythonProcess::receive() {
  std::array<pollfd, 2> ends = {{{line_, POLLIN, 0}, {output_, POLLIN, 0}}};
  poll(ends.data(), ends.size(), kPollMilliseconds);
  std::array<char, 65'536> buffer{};
  if ((ends[1].revents & POLLIN) != 0) {
    printed_.append(buffer.data(), std::max<ssize_t>(read(output_, buffer.data(), buffer.size()), 0));
    pass_on_output(false);
    return true;
  }
  // A process that the script has started may keep the line open.
  if (ends[0].revents == 0) return is_running();
  const ssize_t count = read(line_, buffer.data(), buffer.size());
  received_.append(buffer.data(), std::max<ssize_t>(count, 0));
  return count > 0;
}

Error PythonProcess::death() {
  end();
  check_interrupt();
  if (!WIFSIGNALED(status_))
    return runtime_error("Python ended with the code {}, and gave no result.", WEXITSTATUS(status_));
  Error error = runtime_error("Python was ended by signal {} ({}).", WTERMSIG(status_), strsignal(WTERMSIG(status_)));
  if (WTERMSIG(status_) == SIGKILL) error.next_step = "The system does that to a process when memory runs out.";
  return error;
}

Value PythonProcess::ask(const Value& request) {
  if (folder_.empty()) start();
  if (line_ < 0 || pid_ == 0) throw death();
  const std::string text = jinja::to_json(request, {.compact = true, .lenient = true}) + "\n";
  std::string_view unsent = text;
  for (std::size_t seen = 0; received_.find('\n', seen) == std::string::npos;) {
    seen = received_.size();
    const ssize_t sent = unsent.empty() ? 0 : send(line_, unsent.data(), unsent.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
    unsent.remove_prefix(std::max<ssize_t>(sent, 0));
    if (sent > 0 && !unsent.empty()) continue;
    if (interrupted() || !receive()) throw death();
  }
  pass_on_output(true);
  Value answer = jinja::from_json(std::exchange(received_, ""));
  if (answer["error"].is_dict()) throw reported(answer["error"]);
  return answer;
}

void PythonProcess::end() noexcept {
  if (line_ < 0) return;
  shutdown(line_, SHUT_WR);
  try {
    const Instant start = now();
    bool is_open = pid_ != 0;
    while (is_open && !interrupted() && seconds_since(start) < kSecondsToEnd) is_open = receive();
    pass_on_output(true);
  } catch (const std::exception&) {
    printed_.clear();  // The log could not take it.
  }
  // A process that has closed its side is about to end by itself, and its status is then its own.
  for (int tries = 0; pid_ != 0 && waitpid(pid_, &status_, WNOHANG) == 0; ++tries) {
    if (interrupted() || tries > 1000) kill(pid_, SIGKILL);
    usleep(1000);
  }
  pid_ = 0;
  close(std::exchange(line_, -1));
  close(std::exchange(output_, -1));
}

}  // namespace flowstone::duckdb
