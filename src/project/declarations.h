#pragma once

#include <vector>

#include "project/properties.h"

// Parses the nodes that are declared only in YAML, apart from sources and generic tests.
namespace flowstone {

void add_exposure(Worker& worker, const Entry& entry, Drafts& drafts);
void add_group(Manifest& manifest, const Entry& entry);
/// Adds to the draft's needs the nodes that text such as `ref('orders')` refers to. The text may hold any expression.
void add_needs(Worker& worker, Draft& draft, const YamlNode& call);

void add_semantic_model(Worker& worker, const Entry& entry, Drafts& drafts);
/// Adds the semantic model and the metrics that an entry under `models:` declares, if it declares any.
void add_model_semantics(Worker& worker, const Entry& entry, Drafts& drafts);
/// Adds a metric. `semantic_model` is the semantic model of the model whose entry holds the metric, or None.
void add_metric(Worker& worker, const Entry& entry, const Value& semantic_model, Drafts& drafts);
void add_saved_query(Worker& worker, const Entry& entry, Drafts& drafts);
/// Makes each metric depend on the semantic models of its measures. The metrics' other needs must already be resolved.
void link_metrics(Manifest& manifest);

/// Adds a unit test for each version of the entry's model. The models must already be in the manifest.
void add_unit_tests(Worker& worker, const Entry& entry, const std::vector<ProjectFile>& fixtures, Drafts& drafts);

/// Reads the root project's selectors.yml into the manifest.
void read_selectors(Worker& worker);

}  // namespace flowstone
