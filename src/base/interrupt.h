#pragma once

namespace flowstone {

/// Makes SIGINT and SIGTERM set the flag below. A second signal ends the process at once.
void catch_interrupts();
bool interrupted();
/// Throws an Error of kind kInterrupted if the flag is set. Cheap enough for any loop that could run long.
void check_interrupt();

}  // namespace flowstone
