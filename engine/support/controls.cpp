#include "engine/support/controls.h"

#include <array>
#include <bit>

namespace headcheck {

Character leadingCharacter(std::string_view text) {
    constexpr std::array<char32_t, 5> kLeast = {0, 0, 0x80, 0x800, 0x10000};
    const auto lead = static_cast<unsigned char>(text.front());
    const std::size_t bytes = std::countl_one(lead);
    if (bytes == 0) {
        return {lead, 1};
    }
    if (bytes == 1 || bytes > 4 || bytes > text.size()) {
        return {};
    }
    char32_t code = lead & (0x7F >> bytes);
    for (const char next : text.substr(1, bytes - 1)) {
        if ((next & 0xC0) != 0x80) {
            return {};
        }
        code = code << 6 | (next & 0x3F);
    }
    const bool valid = code >= kLeast[bytes] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF);
    return valid ? Character{code, bytes} : Character{};
}

bool isControl(char32_t code) {
    return (code < 0x20 && code != '\n' && code != '\t') || (code >= 0x7F && code <= 0x9F) || code == 0x061C ||
           code == 0x200E || code == 0x200F || (code >= 0x2028 && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
}

}  // namespace headcheck
