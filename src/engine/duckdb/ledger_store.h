#pragma once

#include "engine/ledger_store.h"

namespace flowstone::duckdb {

const LedgerStore& ledger_store();

}  // namespace flowstone::duckdb
