#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/support/json.h"

namespace headcheck {

/// The inputs of one of vLLM's functions, by name. Numbers are decimal, truth is "1" or "0", and None is "".
class Facts {
public:
    Facts& set(std::string_view name, std::string value);
    Facts& setNumber(std::string_view name, std::int64_t value);
    Facts& setTruth(std::string_view name, bool value);
    std::string_view get(std::string_view name) const;

private:
    std::vector<std::pair<std::string_view, std::string>> values_;  ///< The names are literals.
};

/// One of vLLM's functions, recorded as a tree of questions about its inputs.
class DecisionTable {
public:
    /// A node is an answer (a string), or [input, values, node, values, node, ..., node for all other values].
    explicit DecisionTable(const Json& tree);
    const std::string& answer(const Facts& facts) const;

private:
    struct Branch {
        std::vector<std::string> values;
        std::size_t node = 0;
    };
    struct Node {
        std::string text;              ///< The input's name, or the answer.
        std::vector<Branch> branches;  ///< None in an answer; the last one takes all other values.
    };
    std::size_t add(const Json& tree);

    std::vector<Node> nodes_;
};

}  // namespace headcheck
