#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace headcheck {

/// A tokenizer.json with a BPE model: with byte fallback (Gemma) or byte-level (Llama, Qwen). Cheap to copy.
class Tokenizer {
public:
    /// Throws InputError, which names `source`, for a broken file or a step that is not implemented.
    Tokenizer(std::string_view json, std::string_view source);
    static Tokenizer fromFile(const std::filesystem::path& path);

    /// Special tokens written in the text are recognised. Bytes that are not UTF-8 count as U+FFFD.
    std::vector<std::int32_t> encode(std::string_view text) const;
    /// With the tokens that the file puts around a plain text, such as <bos>.
    std::vector<std::int32_t> encodeFramed(std::string_view text) const;

    /// Valid UTF-8, without special tokens.
    std::string decode(std::span<const std::int32_t> ids) const;
    /// What a token adds to the text: maybe part of a character, and nothing if it is special or unknown.
    std::string bytesOf(std::int32_t id) const;

    std::optional<std::int32_t> idOf(std::string_view token) const;
    /// One more than the highest id.
    std::int32_t size() const;

private:
    struct Parts;
    std::shared_ptr<const Parts> parts_;
};

}  // namespace headcheck
