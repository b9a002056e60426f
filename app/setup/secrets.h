#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace headcheck {

/// Whether a variable, a flag or a key of this name holds a token, a key or a password.
bool isSecretName(std::string_view name);

/// Whether a variable's value is known to be no secret: a number, a switch, an address, a path, or a setting of a
/// variable that vLLM and its libraries define. Only such a value is shown.
bool isHarmlessValue(std::string_view name, std::string_view value);
/// Whether the name or the value hints at a secret. Such a value is not exported.
bool mayBeSecret(std::string_view name, std::string_view value);

struct FoundSecret {
    std::size_t begin = 0;
    std::size_t end = 0;
    std::string name;
};

/// Values under secret names, passwords in URLs, and tokens of well-known shapes; in order, and apart.
std::vector<FoundSecret> findSecrets(std::string_view text);
/// Long runs of mixed letters and digits, as keys and hashes are; in order, and apart.
std::vector<FoundSecret> findRandomWords(std::string_view text);

/// The text with what findSecrets() finds replaced by "<secret:NAME>", wherever else it stands too. Lines keep their
/// numbers.
std::string redacted(std::string_view text);

}  // namespace headcheck
