#pragma once

#include <string>
#include <string_view>

#include "engine/support/json.h"

namespace headcheck {

/// Walks once through one of the catalog's own files, and builds no tree. A fix search reads over a megabyte of them,
/// which takes the JSON library longer than all its judging. Every function throws InputError on other JSON than it
/// expects.
class JsonCursor {
public:
    explicit JsonCursor(std::string_view json) : rest_(json) {}

    /// `take` gets each key, and must read or skip its value.
    template <typename Take>
    void object(const Take& take) {
        for (bool more = open('{', '}'); more; more = goOn('}')) {
            const std::string key = text();
            expect(':');
            take(std::string_view(key));
        }
    }

    /// `take` is called for each item, and must read or skip it.
    template <typename Take>
    void array(const Take& take) {
        for (bool more = open('[', ']'); more; more = goOn(']')) {
            take();
        }
    }

    std::string text();
    /// Any value.
    Json value();
    /// The next value as it is written, unchecked.
    std::string_view skip();

private:
    char peek();
    void expect(char mark);
    bool open(char opening, char closing);
    bool goOn(char closing);

    std::string_view rest_;
};

}  // namespace headcheck
