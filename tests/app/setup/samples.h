#pragma once

#include <string>
#include <vector>

#include "app/setup/setup.h"

namespace headcheck::test {

struct Sample {
    std::string title;
    Json expected;
    std::string text;
};

/// The sections of a file in tests/data/setups/.
std::vector<Sample> samplesIn(const std::string& file);
/// Adds the column "index", with a row for each sample.
void addSampleRows(const std::vector<Sample>& samples);
/// Those of pastes.jsonl and variations.txt that name a model.
const std::vector<Sample>& readableSamples();

/// With the recorded flag tables.
Setup readText(const std::string& text, const Overrides& overrides = {});
Setup readInput(const Input& input);

/// With the keys in order, so that equal values give equal text.
std::string sortedJson(const Json& value);
/// All that a paste settles, as text to compare.
std::string essenceOf(const Setup& setup);

}  // namespace headcheck::test
