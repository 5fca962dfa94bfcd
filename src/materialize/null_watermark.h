#pragma once

#include "materialize/build.h"

namespace flowstone {

/// For an increment that gave no row: warns if the table is empty and the query compares with a NULL that it reads from
/// it, as `where x > (select max(x) from this)` does. It tries parts of the query, so call it outside a transaction.
void report_null_watermark(Build& build);

}  // namespace flowstone
