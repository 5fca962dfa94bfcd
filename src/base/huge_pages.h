#pragma once

namespace flowstone {

/// Whether the heaps of new threads, and the growth of others, take huge pages. Each saves hundreds of page faults, but
/// a thread then holds megabytes from its start and never gives them back, so this suits only the few that parse.
/// It does nothing in a program that is not linked with mimalloc.
void use_huge_pages(bool on);

}  // namespace flowstone
