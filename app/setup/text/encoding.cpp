#include "app/setup/text/encoding.h"

#include <iconv.h>

#include <cerrno>
#include <cstdint>
#include <memory>

#include "engine/support/error.h"

namespace headcheck::pasted {
namespace {

/// Skips what is not valid, `unit` bytes at a time.
std::string convertEncoding(std::string_view bytes, const char* from, const char* to, std::size_t unit) {
    iconv_t opened = iconv_open(to, from);
    if (reinterpret_cast<std::intptr_t>(opened) == -1) {
        throw InputError("this system cannot convert UTF-16; save the text as UTF-8");
    }
    const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
    std::string out(2 * bytes.size(), '\0');
    char* input = const_cast<char*>(bytes.data());
    char* output = out.data();
    std::size_t inputLeft = bytes.size();
    std::size_t outputLeft = out.size();
    while (iconv(opened, &input, &inputLeft, &output, &outputLeft) == static_cast<std::size_t>(-1) && errno == EILSEQ &&
           inputLeft >= unit) {
        input += unit;
        inputLeft -= unit;
    }
    out.resize(out.size() - outputLeft);
    return out;
}

const char* iconvName(Encoding encoding) {
    return encoding == Encoding::Utf16Big ? "UTF-16BE" : "UTF-16LE";
}

}  // namespace

Encoding encodingOf(std::string_view bytes) {
    const auto zeros = [&](std::size_t at) {
        return bytes.size() >= 4 && bytes[at] == '\0' && bytes[at + 2] == '\0' && bytes[1 - at] != '\0';
    };
    if (bytes.starts_with("\xFF\xFE") || zeros(1)) {
        return Encoding::Utf16Little;
    }
    return bytes.starts_with("\xFE\xFF") || zeros(0) ? Encoding::Utf16Big : Encoding::Utf8;
}

std::string toUtf8(std::string_view bytes, Encoding encoding) {
    return encoding == Encoding::Utf8 ? std::string(bytes) : convertEncoding(bytes, iconvName(encoding), "UTF-8", 2);
}

std::string fromUtf8(std::string_view text, Encoding encoding) {
    return encoding == Encoding::Utf8 ? std::string(text) : convertEncoding(text, "UTF-8", iconvName(encoding), 1);
}

}  // namespace headcheck::pasted
