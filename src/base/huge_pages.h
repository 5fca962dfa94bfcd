#pragma once

namespace flowstone {

/// Sets whether the heaps of new threads, and the growth of existing heaps, use huge pages. A huge page saves hundreds
/// of page faults, but a thread then holds megabytes from its start and never frees them, so turn this on only for the
/// few threads that parse. It does nothing in a program that is not linked with mimalloc.
void use_huge_pages(bool on);

}  // namespace flowstone
