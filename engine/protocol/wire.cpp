#include "engine/protocol/wire.h"

#include <fmt/format.h>

#include <array>
#include <cmath>
#include <limits>
#include <type_traits>

#include "engine/protocol/fields.h"
#include "engine/support/error.h"

namespace headcheck {
namespace {

constexpr std::array<std::string_view, std::variant_size_v<RunEvent>> kEventTypes = {
    "progress", "info",        "step",      "tokens", "backend", "profile",
    "limits",   "sweep_point", "bench_row", "result", "error"};

template <typename T>
constexpr bool kIsList = false;
template <typename T>
constexpr bool kIsList<std::vector<T>> = true;
template <typename T>
constexpr bool kIsOptional = false;
template <typename T>
constexpr bool kIsOptional<std::optional<T>> = true;

template <typename T>
Json encode(const T& value) {
    if constexpr (std::is_enum_v<T>) {
        return wireNames(value)[static_cast<int>(value)];
    } else if constexpr (kIsOptional<T>) {
        return value ? encode(*value) : Json();
    } else if constexpr (kIsList<T>) {
        Json list = Json::array();
        for (const auto& item : value) {
            list.push_back(encode(item));
        }
        return list;
    } else if constexpr (std::is_aggregate_v<T>) {
        Json object = Json::object();
        // The field lists serve reading too, so they take a mutable value; this visitor only reads it.
        visitFields(const_cast<T&>(value), [&](const char* key, const auto& field) { object[key] = encode(field); });
        return object;
    } else {
        return value;
    }
}

void requireType(bool holds, std::string_view key, std::string_view type) {
    if (!holds) {
        throw InputError(fmt::format("\"{}\" must be {}", key, type));
    }
}

int indexOfName(const Json& json, std::span<const std::string_view> names, std::string_view key) {
    for (int index = 0; json.is_string() && index < std::ssize(names); ++index) {
        if (names[index] == json.get_ref<const std::string&>()) {
            return index;
        }
    }
    throw InputError(fmt::format("\"{}\" must be one of {}", key, fmt::join(names, ", ")));
}

template <typename T>
void decode(const Json& json, T& value, std::string_view key) {
    if constexpr (std::is_same_v<T, Json>) {
        value = json;
    } else if constexpr (std::is_enum_v<T>) {
        value = static_cast<T>(indexOfName(json, wireNames(value), key));
    } else if constexpr (kIsOptional<T>) {
        decode(json, value.emplace(), key);
    } else if constexpr (kIsList<T>) {
        requireType(json.is_array(), key, "a list");
        value.clear();
        for (const Json& item : json) {
            decode(item, value.emplace_back(), key);
        }
    } else if constexpr (std::is_aggregate_v<T>) {
        requireType(json.is_object(), key, "an object");
        visitFields(value, [&](const char* name, auto& field) {
            if (const auto found = json.find(name); found != json.end() && !found->is_null()) {
                decode(*found, field, name);
            }
        });
    } else {
        if constexpr (std::is_same_v<T, std::string>) {
            requireType(json.is_string(), key, "text");
        } else if constexpr (std::is_same_v<T, bool>) {
            requireType(json.is_boolean(), key, "true or false");
        } else if constexpr (std::is_integral_v<T>) {
            requireType(json.is_number_integer() &&
                            std::abs(json.get<double>()) <= static_cast<double>(std::numeric_limits<T>::max()),
                        key, "a whole number in range");
        } else {
            requireType(json.is_number(), key, "a number");
        }
        value = json.get<T>();
    }
}

template <typename T>
T decoded(const Json& json, std::string_view key) {
    T value{};
    decode(json, value, key);
    return value;
}

template <std::size_t Index = 0>
std::optional<RunEvent> decodeEvent(const Json& json, std::string_view type) {
    if constexpr (Index == kEventTypes.size()) {
        return std::nullopt;
    } else if (type == kEventTypes[Index]) {
        return decoded<std::variant_alternative_t<Index, RunEvent>>(json, type);
    } else {
        return decodeEvent<Index + 1>(json, type);
    }
}

Json withType(std::string_view type, const Json& fields) {
    Json json = {{"type", type}};
    json.update(fields);
    return json;
}

}  // namespace

std::string_view nameOf(Phase phase) {
    return wireNames(phase)[static_cast<int>(phase)];
}

std::string_view nameOf(ErrorKind kind) {
    return wireNames(kind)[static_cast<int>(kind)];
}

Json toJson(const RunRequest& request) {
    return withType("request", encode(request));
}

Json toJson(const RunEvent& event) {
    return withType(kEventTypes[event.index()], std::visit([](const auto& value) { return encode(value); }, event));
}

Json toJson(const Hello& hello) {
    return withType("hello", encode(hello));
}

RunRequest requestFromJson(const Json& json) {
    return decoded<RunRequest>(json, "request");
}

Hello helloFromJson(const Json& json) {
    return decoded<Hello>(json, "hello");
}

std::optional<RunEvent> eventFromJson(const Json& json) {
    const auto type = json.find("type");
    requireType(type != json.end() && type->is_string(), "type", "text");
    return decodeEvent(json, type->get_ref<const std::string&>());
}

}  // namespace headcheck
