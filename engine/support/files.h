#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace headcheck {

inline constexpr std::size_t kMaxTextBytes = std::size_t{64} << 20;

/// The bytes of a file or pipe. Throws InputError if it cannot be read or holds more than `maxBytes`.
std::string readFile(const std::filesystem::path& path, std::size_t maxBytes = kMaxTextBytes);
std::string readStandardInput(std::size_t maxBytes = kMaxTextBytes);

enum class Readers { AsBefore, OwnerOnly };

/// Replaces a file in one step, so that a full disk or a kill leaves the old one whole. Throws InputError.
void writeFileAtomically(const std::filesystem::path& path, std::string_view bytes,
                         Readers readers = Readers::AsBefore);

}  // namespace headcheck
