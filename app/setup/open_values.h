#pragma once

#include <map>
#include <string>

#include "app/setup/readers/scan.h"

namespace headcheck::pasted {

/// Puts the values from --env in the place of their variables' placeholders. Outside a container, those that vLLM
/// reads join its environment.
void fillInGivenValues(Launch& launch, const std::map<std::string, std::string>& values);

/// The guess for the placeholder "<unset:`name`>" in the value of `flag`: a long flag, "model", a variable, or "" where
/// it may hold any flags.
Problem openValue(const std::string& name, const std::string& flag);

}  // namespace headcheck::pasted
