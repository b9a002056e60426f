#include "engine/support/json.h"

#include <fmt/format.h>

#include "engine/support/error.h"
#include "engine/support/files.h"

namespace headcheck {
namespace {

// Copying and printing a value recurse, so depth is checked before the value exists.
bool nestsTooDeeply(std::string_view text) {
    int depth = 0;
    bool inString = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const char next = text[at];
        if (next == '"') {
            inString = !inString;
        } else if (inString) {
            at += next == '\\' ? 1 : 0;
        } else if (next == ']' || next == '}') {
            --depth;
        } else if (next == '[' || next == '{') {
            if (++depth > kMaxNesting) {
                return true;
            }
        }
    }
    return false;
}

// The library's message without its id and without the text last read, which may be a secret.
std::string causeOf(const Json::exception& error) {
    std::string_view message = error.what();
    message.remove_prefix(message.find("] ") + 2);
    return std::string(message.substr(0, message.find("; last read")));
}

}  // namespace

Json parseJson(std::string_view text, std::string_view source) {
    if (nestsTooDeeply(text)) {
        throw InputError(fmt::format("{} nests deeper than the limit of {} levels", source, kMaxNesting));
    }
    try {
        return Json::parse(text);
    } catch (const Json::exception& error) {
        throw InputError(fmt::format("{} is not valid JSON: {}", source, causeOf(error)));
    }
}

Json readJsonFile(const std::filesystem::path& path) {
    return parseJson(readFile(path), path.string());
}

std::string dumpJson(const Json& value, int indent) {
    return value.dump(indent, ' ', false, Json::error_handler_t::replace);
}

}  // namespace headcheck
