#pragma once

#include <string>
#include <string_view>

#include "app/setup/input.h"

namespace headcheck {

/// Whether a variable, a flag or a key of this name holds a token, a key or a password.
bool isSecretName(std::string_view name);

/// The text with each secret replaced by "<secret:NAME>": values under secret names, passwords in URLs, and tokens of
/// well-known shapes, wherever else they stand too. Lines keep their numbers.
std::string redacted(std::string_view text);

/// The texts as decodedText gives them, redacted. They are read for this, so a secret is also found where it reaches
/// its flag through a variable with a harmless name.
Input redactedInput(const Input& input);

}  // namespace headcheck
