#pragma once

#include <string>
#include <vector>

#include "app/catalog/catalog.h"
#include "app/setup/setup.h"
#include "app/verdict/deployment.h"
#include "app/verdict/fixes.h"
#include "app/verdict/verdict.h"
#include "engine/support/json.h"

namespace headcheck {

/// All that Headcheck has to say of one set-up. A plain value.
struct Check {
    Setup setup;
    Deployment deployment;
    Verdict verdict;
    std::vector<Fix> fixes;
    std::string advice;  ///< If it fails and no fix was found: what would help.
};

enum class WithFixes { No, Yes };

/// Resolves, judges and searches for fixes. Throws InputError. Of an unknown model, only the flags are judged.
Check check(const Setup& setup, const Catalog& catalog, WithFixes withFixes = WithFixes::Yes);

/// For a check that was made without them.
void addFixes(Check& check, const Catalog& catalog);

/// The object that `headcheck check --json` prints, without secrets.
Json checkToJson(const Check& check);

}  // namespace headcheck
