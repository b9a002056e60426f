#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/setup/text/page.h"
#include "app/setup/text/traced.h"
#include "engine/support/json.h"

namespace headcheck::pasted {

/// A value in YAML, JSON or Python, with the place of each of its parts.
struct Node {
    enum class Kind { Null, Boolean, Number, Text, List, Map };
    /// Keywords are those of a Python call.
    enum class Style { Block, Flow, Keywords };

    Kind kind = Kind::Null;
    Style style = Style::Flow;
    Traced scalar;
    Span span;
    Layers layers;
    std::vector<Node> keys;  ///< Of a map, one for each item. A call's positional arguments have null keys.
    std::vector<Node> items;
    bool cutShort = false;  ///< The text broke off inside this list or map.

    explicit operator bool() const { return kind != Kind::Null; }
    const std::string& text() const { return scalar.text; }
    std::optional<std::size_t> indexOf(std::string_view key) const;
    /// A null node if there is no such key.
    const Node& operator[](std::string_view key) const;
    /// From the key to the end of its value.
    Span entry(std::size_t index) const { return {keys[index].span.begin, items[index].span.end}; }

    Json toJson() const;
    /// What a copy costs a Budget.
    std::size_t weight() const;
};

/// The text is not YAML.
struct YamlError {
    std::size_t offset;
    std::string cause;
};

/// The documents in a part of the page, with aliases and merge keys expanded, and scalars typed as PyYAML does.
std::vector<Node> readYaml(const Page& page, Span span, Budget& budget);

/// The value of a Python name such as "MODEL" or "os.environ.HF_HOME", if it has one.
using PythonNames = std::function<std::optional<Node>(const std::string& name)>;

/// The Python expression, repr or JSON at the start of `source`. Nothing is run: a value that is neither a literal
/// nor a known name becomes a placeholder, and a call becomes the map of its arguments.
Node readLiteral(const TracedView& source, Budget& budget, const PythonNames& names = {}, int depth = 0);

}  // namespace headcheck::pasted
