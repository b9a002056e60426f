#include "app/catalog/json_cursor.h"

#include <fmt/format.h>

#include "engine/support/error.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

/// The place after the string that opens at `start`.
std::size_t endOfJsonString(std::string_view json, std::size_t start) {
    for (std::size_t quote = json.find('"', start + 1); quote != std::string_view::npos;
         quote = json.find('"', quote + 1)) {
        const std::size_t backslashes = quote - 1 - json.find_last_not_of('\\', quote - 1);
        if (backslashes % 2 == 0) {
            return quote + 1;
        }
    }
    throw InputError("it ends inside a string");
}

}  // namespace

std::string JsonCursor::text() {
    const bool quoted = peek() == '"';
    const std::string_view written = skip();
    if (!quoted) {
        throw InputError("a string is missing");
    }
    return written.find('\\') == std::string_view::npos ? std::string(written.substr(1, written.size() - 2))
                                                        : parseJson(written, "a string").get<std::string>();
}

Json JsonCursor::value() {
    const std::string_view written = skip();
    if (const auto number = parseInteger(written)) {
        return *number;
    }
    if (written == "true" || written == "false") {
        return written == "true";
    }
    return written.starts_with('"') && !containsText(written, "\\") ? Json(JsonCursor(written).text())
                                                                    : parseJson(written, "a value");
}

std::string_view JsonCursor::skip() {
    peek();
    std::size_t end = 0;
    for (int depth = 0; end < rest_.size();) {
        const char next = rest_[end];
        const bool closes = next == '}' || next == ']';
        if (depth == 0 && (closes || next == ',' || next == ':' || next <= ' ')) {
            break;
        }
        depth += next == '{' || next == '[' ? 1 : closes ? -1 : 0;
        end = next == '"' ? endOfJsonString(rest_, end) : end + 1;
        if (depth == 0 && (closes || next == '"')) {
            break;
        }
    }
    const std::string_view written = rest_.substr(0, end);
    rest_.remove_prefix(end);
    return written;
}

char JsonCursor::peek() {
    while (!rest_.empty() && (rest_[0] == ' ' || rest_[0] == '\n' || rest_[0] == '\r' || rest_[0] == '\t')) {
        rest_.remove_prefix(1);
    }
    if (rest_.empty()) {
        throw InputError("it ends too early");
    }
    return rest_.front();
}

void JsonCursor::expect(char mark) {
    if (peek() != mark) {
        throw InputError(fmt::format("a '{}' is missing", mark));
    }
    rest_.remove_prefix(1);
}

bool JsonCursor::open(char opening, char closing) {
    expect(opening);
    const bool empty = peek() == closing;
    rest_.remove_prefix(empty ? 1 : 0);
    return !empty;
}

bool JsonCursor::goOn(char closing) {
    const bool more = peek() == ',';
    expect(more ? ',' : closing);
    return more;
}

}  // namespace headcheck
