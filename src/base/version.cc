#include "base/version.h"

namespace flowstone {

std::string_view flowstone_version() { return FLOWSTONE_VERSION; }

}  // namespace flowstone
