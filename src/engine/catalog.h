#pragma once
#include "manifest/relation.h"
namespace flowstone {
class Catalog {};
}  // namespace flowstone
