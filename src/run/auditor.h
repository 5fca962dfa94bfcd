#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <vector>

#include "context/session.h"
#include "manifest/events.h"
#include "run/options.h"
#include "testing/data_test.h"

namespace flowstone {

class Preview;

/// Builds one node, with its data tests run before it is published.
class Auditor {
 public:
  struct Test {
    Node* node = nullptr;
    std::vector<Node*> between;       ///< As AuditedTest::between.
    std::vector<const Node*> failed;  ///< The other nodes that the test reads, and that this run did not build.
  };
  /// Is given each test and the function that runs it, so that it can tell the user of its start and its end.
  using Announce = std::function<NodeResult(const Node&, const std::function<NodeResult()>&)>;

  Auditor(Session& session, Node& node, const RunOptions& options, Announce announce);

  /// The node's result, then those of the tests that ran. The other tests are still the caller's to run or to skip.
  std::vector<NodeResult> run(const std::vector<Test>& tests);

 private:
  /// A test that has run on the preview.
  struct Trial {
    const Test* test = nullptr;
    Node bound;  ///< A copy of the test, whose compiled code names the preview.
    NodeResult result;
    std::optional<CarriedFailures> carried;
  };

  void audit(const Relation& relation, const std::vector<Test>& tests);
  bool is_ready(const Test& test);
  bool bind(Preview& preview, const Test& test);
  void try_test(Preview& preview, const Test& test);
  void carry_failures(Trial& trial);
  void check_transaction();
  Error held_back() const;
  void finish(Trial& trial, bool published);

  Session& session_;
  Node& node_;
  const RunOptions& options_;
  const Announce announce_;
  std::deque<Trial> trials_;
  Strings failures_;              ///< The names of the tests that failed.
  bool own_test_failed_ = false;  ///< Whether one of them reads the node through no view that is still to be built.
  bool was_called_ = false;       ///< Whether the materialization asked for the audit.
  bool in_transaction_ = false;   ///< Whether the tests ran inside the node's transaction.
  bool is_broken_ = false;        ///< Whether an error has ended that transaction.
  bool is_held_ = false;
};

}  // namespace flowstone
