#pragma once

#include <fmt/core.h>

#include "manifest/events.h"
#include "manifest/manifest.h"

namespace flowstone {

/// Builds a manifest in which a node's unique id is its name.
struct Sketch {
  Sketch() { manifest.packages.push_back({.name = "shop", .root = "/shop"}); }

  Node& add(const std::string& name, const Strings& parents = {}, ResourceType type = ResourceType::kModel) {
    const std::string file = fmt::format("models/{}.sql", name);
    return manifest.nodes.add(std::make_unique<Node>(Node{.type = type,
                                                          .unique_id = name,
                                                          .name = name,
                                                          .package_name = "shop",
                                                          .original_file_path = file,
                                                          .fqn = {"shop", name},
                                                          .source = make_source(file, "select 1"),
                                                          .depends_on = parents}));
  }

  /// n0, n1 and so on, each the child of the one before.
  void add_chain(int length) {
    add("n0");
    for (int i = 1; i < length; ++i) add(fmt::format("n{}", i), {fmt::format("n{}", i - 1)});
  }

  Manifest manifest;
};

struct RecordedEvents : Events {
  void emit(const Event& /*event*/) override {}
  void warn(const Event& event) override { warnings.push_back(event.message); }
  void print(std::string_view /*line*/) override {}

  Strings warnings;
};

}  // namespace flowstone
