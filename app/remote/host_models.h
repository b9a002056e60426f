#pragma once

#include <string>

#include "app/catalog/catalog.h"
#include "app/setup/setup.h"

namespace headcheck {

/// Gives the set-up the configs of its model and drafter that lie in a folder or the Hugging Face cache of `host`,
/// unless it has them or the catalog knows them by their ids. A host that is not reached changes nothing.
void takeModelsOfHost(Setup& setup, const std::string& host, const Catalog& catalog);

}  // namespace headcheck
