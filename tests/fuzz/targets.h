#pragma once

// Each target puts any bytes through one of our readers, and through what works on its result. It returns or throws
// InputError; anything else is a fault.

#include <array>
#include <string_view>

namespace headcheck::fuzz {

void paste(std::string_view bytes);
void config(std::string_view bytes);
void saved(std::string_view bytes);
void safetensors(std::string_view bytes);
void tokenizer(std::string_view bytes);
void protocol(std::string_view bytes);

struct Target {
    std::string_view name;
    void (*run)(std::string_view bytes);
};

inline constexpr std::array<Target, 6> kTargets{{{"paste", paste},
                                                 {"config", config},
                                                 {"saved", saved},
                                                 {"safetensors", safetensors},
                                                 {"tokenizer", tokenizer},
                                                 {"protocol", protocol}}};

/// Throws std::logic_error unless `holds`.
void expect(bool holds, const char* what);

}  // namespace headcheck::fuzz
