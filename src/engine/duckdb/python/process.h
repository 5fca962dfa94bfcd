#pragma once

#include <sys/types.h>

#include <string>

#include "manifest/events.h"

namespace flowstone::duckdb {

/// The user's Python, running the scripts of runner/. Each request and each answer is one line of JSON. What it prints
/// goes to the log.
class PythonProcess {
 public:
  explicit PythonProcess(Events& events);
  PythonProcess(const PythonProcess&) = delete;
  PythonProcess& operator=(const PythonProcess&) = delete;
  /// Ends the process, and deletes its folder.
  ~PythonProcess();

  /// Throws what the process reports, or that it has died. Ctrl-C kills it.
  jinja::Value ask(const jinja::Value& request);
  /// Waits for the process to end, and kills one that takes long.
  void end() noexcept;
  bool is_running();
  /// A path in a folder that only this user can read.
  std::string scratch_path(std::string_view name) const;
  /// Deletes all in that folder but the scripts.
  void clear_scratch() const;

 private:
  void start();
  /// Waits a moment for more of the answer or of the output. False once the process has closed its side.
  bool receive();
  void pass_on_output(bool is_last);
  Error death();

  Events& events_;
  std::string python_;
  std::string folder_;
  pid_t pid_ = 0;
  int status_ = 0;
  int line_ = -1;
  int output_ = -1;
  std::string received_;
  std::string printed_;
};

}  // namespace flowstone::duckdb
