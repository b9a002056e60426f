#pragma once

#include <string>

#include "app/setup/flags.h"
#include "app/setup/input.h"
#include "app/setup/setup.h"
#include "engine/support/error.h"

namespace headcheck {

/// The texts hold nothing that starts vLLM, as opposed to a launch that cannot be read.
class NoLaunch : public InputError {
public:
    using InputError::InputError;
};

/// Finds the form of each text from its content, and adds the texts up. Nothing is run, and no file is opened.
/// Throws InputError if a text is past a limit, and NoLaunch if they hold neither a launch, a model nor a logged error.
Setup readSetup(Input input, FlagSource flags);

/// The same for one text.
Setup readSetup(std::string text, FlagSource flags, Overrides overrides = {});

}  // namespace headcheck
