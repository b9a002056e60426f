#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "engine/support/json.h"

namespace headcheck {

/// The keys that lead to a value; "" stands for a place in an array.
using JsonPath = std::span<const std::string>;
/// Sees each finished value, the inner ones first. True takes it out of the result.
using JsonTaker = std::function<bool(JsonPath path, Json& value)>;

inline constexpr int kMaxKeptJsonValues = 200'000;

/// For JSON with one huge table, such as a vocabulary: `take` consumes the entries as they are read, so memory is
/// bounded. Throws InputError as parseJson does, and if `take` leaves more than kMaxKeptJsonValues. With an empty
/// `take`, this is parseJson.
Json parseJsonTaking(std::string_view text, std::string_view source, const JsonTaker& take);

}  // namespace headcheck
