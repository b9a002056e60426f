#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "engine/support/json.h"

namespace headcheck::pasted {

/// One layer of quotes or escapes between the pasted text and the value that it stands for.
enum class Quoting : std::uint8_t {
    None,
    ShellBare,
    ShellSingle,
    ShellDouble,
    DoubledSingle,  ///< '...' in YAML and PowerShell.
    Backslashed,    ///< "..." in JSON, YAML, Python and systemd.
    BackslashedSingle,
    Dollars,  ///< Compose, Kubernetes and systemd take $$ for $.
    Percents,
    Native,  ///< A Windows program takes \" for ".
};

/// A stack of Quoting, such as a shell's double quotes inside a compose file's single ones.
class Layers {
public:
    Layers with(Quoting inner) const;
    /// Spells `text` so that it comes out whole from under the layers.
    std::string escape(std::string text) const;

    bool operator==(const Layers&) const = default;

private:
    std::uint32_t stack_ = 0;  ///< Four bits a layer, the innermost lowest.
};

/// How a word is written. A bare one cannot be quoted: it is a piece of a variable that a shell splits.
/// Nor can a line of `kubectl describe`.
enum class Syntax : std::uint8_t { Bare, Shell, Systemd, PowerShell, Batch, BlockItem, FlowItem, Line };

/// Whether the text needs no quotes in any form.
bool isPlain(std::string_view text);

/// `text` as one word, on one line.
std::string quoteWord(std::string_view text, Syntax syntax);

/// In double quotes with backslash escapes, as JSON, YAML, Python and systemd all read it.
std::string doubleQuoted(std::string_view text);

/// A YAML scalar that every YAML version reads as this string.
std::string yamlString(std::string_view text);

/// On one line.
std::string yamlValue(const Json& value);
std::string pythonValue(const Json& value);

}  // namespace headcheck::pasted
