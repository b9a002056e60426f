#include "app/catalog/release_table.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr std::string_view kNoneFact = "-";

// The fix search walks some hundred thousand nodes, so names and values are compared by their hashes.
std::size_t factHash(std::string_view text) {
    return std::hash<std::string_view>{}(text);
}

std::size_t indexBelow(std::string_view number, std::size_t limit) {
    const auto index = parseInteger(number);
    if (!index || *index < 0 || std::cmp_greater_equal(*index, limit)) {
        throw InputError("a table refers to an entry that is not there");
    }
    return *index;
}

}  // namespace

Facts& Facts::set(std::string_view name, std::string value) {
    if (value.empty()) {
        value = kNoneFact;
    }
    constexpr std::size_t kUsualCount = 24;
    facts_.reserve(kUsualCount);
    Fact fact{factHash(name), factHash(value), name, std::move(value)};
    const auto known = std::ranges::find(facts_, fact.nameHash, &Fact::nameHash);
    (known == facts_.end() ? facts_.emplace_back() : *known) = std::move(fact);
    return *this;
}

Facts& Facts::setNumber(std::string_view name, std::int64_t value) {
    return set(name, std::to_string(value));
}

Facts& Facts::setTruth(std::string_view name, bool value) {
    return set(name, value ? "1" : "0");
}

std::string_view Facts::get(std::string_view name) const {
    const auto known = std::ranges::find(facts_, name, &Fact::name);
    return known == facts_.end() ? kNoneFact : std::string_view(known->value);
}

std::string Facts::fill(std::string text) const {
    for (std::size_t open = text.find('{'); open != std::string::npos; open = text.find('{', open + 1)) {
        const std::size_t close = text.find('}', open);
        const auto fact =
            std::ranges::find(facts_, std::string_view(text).substr(open + 1, close - open - 1), &Fact::name);
        if (close != std::string::npos && fact != facts_.end()) {
            text.replace(open, close - open + 1, fact->value);
        }
    }
    return text;
}

DecisionNodes::DecisionNodes(std::vector<std::string> texts, std::string_view nodes) : texts_(std::move(texts)) {
    const std::vector<std::string_view> all = splitAt(nodes, ',');
    nodes_.reserve(all.size());
    for (const std::string_view numbers : all) {
        nodes_.push_back(readNode(numbers));
    }
}

DecisionNodes::Node DecisionNodes::readNode(std::string_view numbers) const {
    const std::vector<std::string_view> parts = splitAt(numbers, ' ');
    Node node;
    node.text = indexBelow(parts.front(), texts_.size());
    if (parts.size() > 1) {
        node.nameHash = factHash(texts_[node.text]);
        node.otherwise = indexBelow(parts.back(), nodes_.size());
    }
    for (std::size_t part = 1; part + 2 < parts.size(); part += 2) {
        const std::size_t next = indexBelow(parts[part + 1], nodes_.size());
        const std::string_view values = texts_[indexBelow(parts[part], texts_.size())];
        for (std::size_t start = 0, end = 0; end != std::string_view::npos; start = end + 1) {
            end = values.find(' ', start);
            node.branches.push_back({factHash(values.substr(start, end - start)), next});
        }
    }
    return node;
}

const std::string& DecisionNodes::answer(std::size_t node, const Facts& facts) const {
    static const std::size_t none = factHash(kNoneFact);
    while (!nodes_[node].branches.empty()) {
        const Node& question = nodes_[node];
        const auto fact = std::ranges::find(facts.facts_, question.nameHash, &Facts::Fact::nameHash);
        const std::size_t value = fact == facts.facts_.end() ? none : fact->valueHash;
        const auto branch = std::ranges::find(question.branches, value, &Branch::valueHash);
        node = branch == question.branches.end() ? question.otherwise : branch->node;
    }
    return texts_[nodes_[node].text];
}

DecisionTable::DecisionTable(std::shared_ptr<const DecisionNodes> nodes, std::string_view roots)
    : nodes_(std::move(nodes)) {
    if (!roots.empty()) {
        for (const std::string_view root : splitAt(roots, ' ')) {
            roots_.push_back(indexBelow(root, nodes_->size()));
        }
    }
}

const std::string& DecisionTable::answer(const Facts& facts) const {
    static const std::string none;
    return roots_.empty() ? none : nodes_->answer(roots_.front(), facts);
}

std::vector<std::string> DecisionTable::answers(const Facts& facts) const {
    std::vector<std::string> given;
    for (const std::size_t root : roots_) {
        if (const std::string& text = nodes_->answer(root, facts); !text.empty()) {
            given.push_back(facts.fill(text));
        }
    }
    return given;
}

}  // namespace headcheck
