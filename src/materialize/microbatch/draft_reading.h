#pragma once

#include "context/session.h"

namespace flowstone::microbatch {

/// Renders a batch of a full refresh so that it reads the draft, which has the earlier batches, wherever it reads the
/// model's table. Where it writes the table's name as text, as in `'{{ this.name }}'`, that is still the model's.
void render_reading_draft(Session& session, Node& batch, const Relation& draft);

}  // namespace flowstone::microbatch
