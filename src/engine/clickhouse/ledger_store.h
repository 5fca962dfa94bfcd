#pragma once

#include "engine/ledger_store.h"

namespace flowstone::clickhouse {

const LedgerStore& ledger_store();

}  // namespace flowstone::clickhouse
