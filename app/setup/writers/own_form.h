#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/setup/write.h"

namespace headcheck::pasted {

/// The operator's own file with the changes made, if it is of this form, holds the whole launch and can take them.
std::optional<Export> editInOwnForm(const Setup& setup, Form form);

/// A file with a required variable in the place of each "<secret:NAME>", and notes on where to set those. Nothing if
/// one stands where the form has no variables.
std::optional<Export> withRequiredVariables(const std::string& text, Form form);

}  // namespace headcheck::pasted
