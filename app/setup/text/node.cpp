#include "app/setup/text/node.h"

#include "engine/support/text.h"

namespace headcheck::pasted {

std::optional<std::size_t> Node::indexOf(std::string_view key) const {
    for (std::size_t index = keys.size(); index-- > 0;) {
        if (keys[index].text() == key) {
            return index;
        }
    }
    return std::nullopt;
}

const Node& Node::operator[](std::string_view key) const {
    static const Node none;
    const auto index = indexOf(key);
    return index ? items[*index] : none;
}

Json Node::toJson() const {
    switch (kind) {
    case Kind::Null:
        return nullptr;
    case Kind::Boolean: {
        const std::string word = lowerCase(text());
        return word == "true" || word == "yes" || word == "on";
    }
    case Kind::Number: {
        const std::string digits = replaceAll(text().substr(text().starts_with('+') ? 1 : 0), "_", "");
        if (const auto integer = parseInteger(digits)) {
            return *integer;
        }
        const auto number = parseNumber(digits);
        return number ? Json(*number) : Json(text());
    }
    case Kind::Text:
        return text();
    default:
        break;
    }
    Json out = kind == Kind::Map ? Json::object() : Json::array();
    for (std::size_t index = 0; index < items.size(); ++index) {
        if (kind == Kind::List) {
            out.push_back(items[index].toJson());
        } else if (keys[index]) {
            out[keys[index].text()] = items[index].toJson();
        }
    }
    return out;
}

std::size_t Node::weight() const {
    std::size_t total = Budget::kItem + text().size();
    for (const std::vector<Node>* children : {&keys, &items}) {
        for (const Node& child : *children) {
            total += child.weight();
        }
    }
    return total;
}

}  // namespace headcheck::pasted
