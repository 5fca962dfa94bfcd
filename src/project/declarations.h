#pragma once

#include <vector>

#include "project/properties.h"

// What exists only in YAML, apart from sources and generic tests.
namespace flowstone {

void add_exposure(Worker& worker, const Entry& entry, Drafts& drafts);
void add_group(Manifest& manifest, const Entry& entry);
/// Adds the needs of text such as `ref('orders')`, which may hold any expression.
void add_needs(Worker& worker, Draft& draft, const YamlNode& call);

void add_semantic_model(Worker& worker, const Entry& entry, Drafts& drafts);
/// The semantic model and the metrics that an entry under `models:` declares, if it does.
void add_model_semantics(Worker& worker, const Entry& entry, Drafts& drafts);
/// `semantic_model` is that of the model whose entry holds the metric, or None.
void add_metric(Worker& worker, const Entry& entry, const Value& semantic_model, Drafts& drafts);
void add_saved_query(Worker& worker, const Entry& entry, Drafts& drafts);
/// Makes each metric depend on the semantic models of its measures. Its other needs must be resolved.
void link_metrics(Manifest& manifest);

/// One for each version of its model. The models must be in the manifest.
void add_unit_tests(Worker& worker, const Entry& entry, const std::vector<ProjectFile>& fixtures, Drafts& drafts);

/// Reads the root project's selectors.yml into the manifest.
void read_selectors(Worker& worker);

}  // namespace flowstone
