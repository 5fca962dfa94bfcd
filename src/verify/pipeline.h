#pragma once

#include <string>
#include <vector>

#include "materialize/materialized_view/model.h"
#include "verify/verified_model.h"

namespace flowstone::verify {

/// A table that materialized views write to, and all that the project says should be in it.
struct Pipeline {
  struct Writer {
    const Node* node;
    views::View view;  ///< With the model's query.
    views::TableNames sources;
  };

  Pipeline(VerifiedModel& verified, views::Server& server);

  /// Why the target cannot be compared at all; "" if it can.
  std::string obstacle() const;
  /// Why the target may differ from the queries with nothing wrong; "" if it may not.
  std::string excuse(const Store& store) const;
  /// Why a repair may not fill the target again, and what to do instead; "" if it may.
  std::string refusal() const;
  bool is_refreshed() const;
  Strings queries() const;
  /// The tables whose running inserts may be on their way to the target.
  Strings entrances() const;

  views::Server& server;
  views::TableName target;
  views::Deployment deployment;
  std::vector<Writer> writers;
  std::string own_rows;  ///< The query of the target's `table` model, if it has one.

 private:
  std::string history_excuse(const Writer& writer, const Store& store) const;
  std::string refresh_excuse(const Writer& writer) const;
};

}  // namespace flowstone::verify
