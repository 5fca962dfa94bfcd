#pragma once
namespace flowstone {
class Dialect;
}
