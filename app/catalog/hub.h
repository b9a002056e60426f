#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace headcheck {

struct HubAnswer {
    enum class Status : std::uint8_t { Found, Missing, Refused, Unreachable };

    Status status = Status::Unreachable;
    std::string text;  ///< The file, or else a sentence that says what went wrong and what to do.
};

/// HF_HUB_OFFLINE.
bool hubIsOffline();

/// One small file of a repository, from HF_ENDPOINT or huggingface.co, within HF_HUB_DOWNLOAD_TIMEOUT seconds (10).
/// The token (HF_TOKEN, or the one that `hf auth login` stored) goes to the endpoint's own scheme, host and port alone.
HubAnswer fetchFromHub(std::string_view id, std::string_view file);

}  // namespace headcheck
