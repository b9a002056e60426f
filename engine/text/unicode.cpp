#include "engine/text/unicode.h"

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <memory>
#include <new>

namespace headcheck {
namespace {

// 0 for a byte that starts no character.
std::size_t lengthFromLead(std::uint8_t lead) {
    if (lead < 0xC2) {
        return lead < 0x80 ? 1 : 0;
    }
    return lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : lead < 0xF5 ? 4 : 0;
}

// The second byte's narrower ranges rule out overlong forms, surrogates and what lies past U+10FFFF.
bool continues(std::uint8_t lead, std::size_t index, std::uint8_t next) {
    const int low = index == 1 && lead == 0xE0 ? 0xA0 : index == 1 && lead == 0xF0 ? 0x90 : 0x80;
    const int high = index == 1 && lead == 0xED ? 0x9F : index == 1 && lead == 0xF4 ? 0x8F : 0xBF;
    return next >= low && next <= high;
}

const utf8proc_uint8_t* unsignedBytes(std::string_view text) {
    return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

std::int32_t firstCodePoint(std::string_view text) {
    utf8proc_int32_t code = -1;
    utf8proc_iterate(unsignedBytes(text), static_cast<utf8proc_ssize_t>(text.size()), &code);
    return code;
}

bool startsWithSpace(std::string_view text) {
    const std::int32_t code = firstCodePoint(text);
    const utf8proc_category_t category = utf8proc_category(code);
    return (code >= '\t' && code <= '\r') || code == 0x85 || category == UTF8PROC_CATEGORY_ZS ||
           category == UTF8PROC_CATEGORY_ZL || category == UTF8PROC_CATEGORY_ZP;
}

struct ByteAlphabet {
    std::array<std::int32_t, 256> codeOfByte{};
    std::array<int, 512> byteOfCode{};

    constexpr ByteAlphabet() {
        byteOfCode.fill(-1);
        int spare = 256;
        for (int byte = 0; byte < 256; ++byte) {
            const bool printable = (byte > ' ' && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
            codeOfByte[byte] = printable ? byte : spare++;
            byteOfCode[codeOfByte[byte]] = byte;
        }
    }
};
constexpr ByteAlphabet kByteAlphabet;

}  // namespace

std::string takeWholeCharacters(std::string& bytes) {
    std::string text;
    std::size_t at = 0;
    while (at < bytes.size()) {
        const std::size_t length = lengthFromLead(bytes[at]);
        std::size_t good = 1;
        while (good < length && at + good < bytes.size() && continues(bytes[at], good, bytes[at + good])) {
            ++good;
        }
        if (good < length && at + good == bytes.size()) {
            break;
        }
        text += good == length ? std::string_view(bytes).substr(at, length) : kReplacementCharacter;
        at += good;
    }
    bytes.erase(0, at);
    return text;
}

std::string asValidUtf8(std::string bytes) {
    std::string text = takeWholeCharacters(bytes);
    if (!bytes.empty()) {
        text += kReplacementCharacter;
    }
    return text;
}

std::string_view firstCharacter(std::string_view text) {
    return text.empty() ? text : text.substr(0, std::max<std::size_t>(1, lengthFromLead(text.front())));
}

std::string_view withoutLeadingSpace(std::string_view text) {
    while (!text.empty() && startsWithSpace(text)) {
        text.remove_prefix(firstCharacter(text).size());
    }
    return text;
}

std::string_view withoutTrailingSpace(std::string_view text) {
    while (!text.empty()) {
        std::size_t last = text.size() - 1;
        while (last > 0 && lengthFromLead(text[last]) == 0) {
            --last;
        }
        if (!startsWithSpace(text.substr(last))) {
            break;
        }
        text = text.substr(0, last);
    }
    return text;
}

std::string normalForm(std::string_view text, bool composed, bool compatible) {
    const auto options = static_cast<utf8proc_option_t>(
        UTF8PROC_STABLE | (composed ? UTF8PROC_COMPOSE : UTF8PROC_DECOMPOSE) | (compatible ? UTF8PROC_COMPAT : 0));
    utf8proc_uint8_t* mapped = nullptr;
    const auto length = utf8proc_map(unsignedBytes(text), static_cast<utf8proc_ssize_t>(text.size()), &mapped, options);
    const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(mapped, std::free);
    if (length < 0) {
        throw std::bad_alloc();
    }
    return {reinterpret_cast<const char*>(mapped), static_cast<std::size_t>(length)};
}

std::string spellBytes(std::string_view bytes) {
    std::string text;
    for (const std::uint8_t byte : bytes) {
        std::array<utf8proc_uint8_t, 4> character{};
        const auto length = utf8proc_encode_char(kByteAlphabet.codeOfByte[byte], character.data());
        text.append(character.begin(), character.begin() + length);
    }
    return text;
}

std::string unspellBytes(std::string_view text) {
    std::string bytes;
    for (std::string_view rest = text; !rest.empty(); rest.remove_prefix(firstCharacter(rest).size())) {
        const auto code = static_cast<std::size_t>(firstCodePoint(rest));
        if (code >= kByteAlphabet.byteOfCode.size() || kByteAlphabet.byteOfCode[code] < 0) {
            return std::string(text);
        }
        bytes += static_cast<char>(kByteAlphabet.byteOfCode[code]);
    }
    return bytes;
}

}  // namespace headcheck
