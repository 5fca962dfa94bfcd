#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>

#include "base/error.h"
#include "base/huge_pages.h"
#include "base/interrupt.h"
#include "base/threads.h"
#include "cli/program.h"

namespace {

/// A standard stream that the caller closed would lend its number to the next file opened: the database, for one.
/// Standard output stays unwritable, so that a command knows that its answer is lost.
void fill_standard_streams() {
  for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; ++stream) {
    if (fcntl(stream, F_GETFD) < 0) open("/dev/null", stream == STDOUT_FILENO ? O_RDONLY : O_RDWR);
  }
}

}  // namespace

int main(int argc, char** argv) {
  using namespace flowstone;
  fill_standard_streams();
  std::signal(SIGPIPE, SIG_IGN);  // `flowstone run | head` must still finish the run.
  catch_interrupts();
  use_huge_pages(true);  // Until the project is loaded.
  try {
    const Thread thread([&] {
      pthread_setname_np(pthread_self(), "MainThread");
      // Files and the database are closed by then. Freeing the rest, or this thread's heap, would only take time.
      std::_Exit(static_cast<int>(run_program(argv[0], {argv + 1, argv + argc})));
    });
  } catch (const Error& error) {
    std::puts(("Encountered an error:\n" + error.render()).c_str());
    std::fflush(stdout);
  }
  std::_Exit(static_cast<int>(Exit::kFatal));
}
