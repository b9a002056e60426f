#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace headcheck::pasted {

// How the writers spell texts that may hold placeholders. Each becomes a reference that stops the start while it is
// unset or empty, since an empty key turns authentication off.

/// Joins the pieces of a text, each passed through `literal` or, for a placeholder's name, `reference`.
std::string spellPieces(const std::string& text, const std::function<std::string(const std::string&)>& literal,
                        const std::function<std::string(const std::string&)>& reference);

bool hasPlaceholder(const std::string& text);
/// Whether the text is nothing but a reference to the variable of this name.
bool isReferenceTo(const std::string& text, const std::string& name);

/// "${NAME:?}", for a shell and for Compose.
std::string requiredVariable(const std::string& name);

/// Where the home folder stands in a word: first, or after NAME=. Else npos.
std::size_t homeFolderIn(const std::string& word);

/// One word for a POSIX shell.
std::string shellWord(const std::string& text);
std::string shellWords(const std::vector<std::string>& words);
/// "NAME=value " for each variable.
std::string shellAssignments(const std::map<std::string, std::string>& environment);

/// Each sentence as a comment line, which nothing in it can end or continue.
std::string commentLines(const std::vector<std::string>& sentences);

/// The line of a systemd unit that stops its start while one of these variables is unset or empty.
std::string unitGuard(const std::vector<std::string>& names);
inline constexpr const char* kUnitVariables = "/etc/default/vllm";

}  // namespace headcheck::pasted
