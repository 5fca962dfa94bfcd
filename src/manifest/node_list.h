#pragma once

#include <cstddef>
#include <iterator>
#include <memory>
#include <vector>

#include "manifest/node.h"

namespace flowstone {

/// A list of nodes in which no node ever moves in memory, so any thread can make a node and add it later.
class NodeList {
  using Pointers = std::vector<std::unique_ptr<Node>>;

 public:
  template <typename Item>
  struct Walker {
    using iterator_category = std::forward_iterator_tag;
    using value_type = Node;
    using difference_type = std::ptrdiff_t;
    using pointer = Item*;
    using reference = Item&;

    Item& operator*() const { return **at; }
    Item* operator->() const { return at->get(); }
    Walker& operator++() {
      ++at;
      return *this;
    }
    Walker operator++(int) { return {at++}; }
    bool operator==(const Walker&) const = default;

    Pointers::const_iterator at;
  };

  Node& add(std::unique_ptr<Node> node) { return *nodes_.emplace_back(std::move(node)); }

  std::size_t size() const { return nodes_.size(); }
  bool empty() const { return nodes_.empty(); }
  Node& operator[](std::size_t position) { return *nodes_[position]; }
  const Node& operator[](std::size_t position) const { return *nodes_[position]; }
  Node& back() { return *nodes_.back(); }
  Walker<Node> begin() { return {nodes_.begin()}; }
  Walker<Node> end() { return {nodes_.end()}; }
  Walker<const Node> begin() const { return {nodes_.begin()}; }
  Walker<const Node> end() const { return {nodes_.end()}; }

 private:
  Pointers nodes_;
};

}  // namespace flowstone
