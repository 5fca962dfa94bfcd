#pragma once

namespace flowstone {

/// Makes SIGINT and SIGTERM set the flag that interrupted() reads. A second signal ends the process at once.
void catch_interrupts();
bool interrupted();
/// Throws an Error of kind kInterrupted if interrupted() is true. It is cheap enough for any loop that could run long.
void check_interrupt();

}  // namespace flowstone
