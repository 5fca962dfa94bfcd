#include "base/huge_pages.h"

#include <mimalloc.h>

#pragma weak mi_option_set

namespace flowstone {

void use_huge_pages(bool on) {
  if (mi_option_set == nullptr) return;
  mi_option_set(mi_option_large_os_pages, on ? 1 : 0);
  // A thread's first 32 MB are otherwise committed piece by piece, which rules huge pages out.
  mi_option_set(mi_option_eager_commit_delay, on ? 0 : 1);
}

}  // namespace flowstone
