#include "engine/support/python_json.h"

#include <string>

#include "engine/support/text.h"

namespace headcheck {

Json parsePythonJson(std::string_view text, std::string_view source) {
    if (!containsText(text, "Infinity") && !containsText(text, "NaN")) {
        return parseJson(text, source);
    }
    std::string strict;
    bool inString = false;
    while (!text.empty()) {
        std::string_view piece = text.substr(0, inString && text.front() == '\\' ? 2 : 1);
        inString = inString != (piece == "\"");
        for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
            piece = !inString && text.starts_with(word) ? word : piece;
        }
        strict += piece.size() > 2 ? "null" : piece;
        text.remove_prefix(piece.size());
    }
    return parseJson(strict, source);
}

}  // namespace headcheck
