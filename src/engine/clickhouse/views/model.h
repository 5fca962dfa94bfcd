#pragma once

#include <vector>

#include "engine/clickhouse/views/ownership.h"
#include "engine/clickhouse/views/server.h"

namespace flowstone::clickhouse::views {

/// What a rendered `materialized_view` model asks for.
struct Model {
  bool implicit = false;  ///< Whether it makes its own target.
  TableName target;
  std::vector<View> views;
  Strings unknown_parents;  ///< The entries of `depends_on` that name no refreshable view.

  TableNames names() const;
};

Model read_model(Server& server, const Node& node, const Deployment& deployment);

/// The assignments for the `settings` of the model's views. They are a part of each query, so that its history and its
/// live rows are computed alike.
std::string view_settings(const Server& server, const Node& node);

bool catches_up(const Node& node);

/// A view of the node that is to be created, with the node's configs. Refuses one that would never fire, or not for
/// all its tables.
Feed make_feed(Server& server, const Node& node, const View& view, bool history);

IsModel project_names(const Server& server);

}  // namespace flowstone::clickhouse::views
