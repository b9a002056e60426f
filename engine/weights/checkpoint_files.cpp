#include "engine/weights/checkpoint_files.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/json_stream.h"
#include "engine/support/text.h"
#include "engine/weights/safetensors.h"
#include "engine/weights/weight_source.h"

namespace headcheck {
namespace {

constexpr const char* kSingleFile = "model.safetensors";
constexpr const char* kIndexFile = "model.safetensors.index.json";
constexpr std::size_t kMaxShards = 4096;

struct ShardList {
    std::set<std::string> files;
    std::map<std::string, std::string> fileOfTensor;  ///< Empty without an index.
};

// A link counts even if it leads nowhere, as those of an unfinished download do; opening it then says so.
bool isListed(const std::filesystem::path& path) {
    std::error_code error;
    return std::filesystem::exists(std::filesystem::symlink_status(path, error));
}

std::set<std::string> filesEndingIn(const std::filesystem::path& folder, std::string_view extension) {
    std::set<std::string> names;
    std::error_code error;
    for (const auto& entry : std::filesystem::directory_iterator(folder, error)) {
        if (entry.path().extension() == extension) {
            names.insert(entry.path().filename().string());
        }
    }
    return names;
}

// The name alone is judged. The folder's own links are followed: those of the Hugging Face cache lead to ../../blobs.
bool staysInFolder(const std::string& name) {
    const std::filesystem::path path(name);
    return !name.empty() && name.find('\0') == std::string::npos && path.is_relative() &&
           std::find(path.begin(), path.end(), "..") == path.end();
}

ShardList readShardIndex(const std::filesystem::path& path) {
    ShardList shards;
    parseJsonTaking(readFile(path), path.string(), [&](JsonPath place, const Json& file) {
        if (place.size() != 2 || place[0] != "weight_map") {
            return false;
        }
        if (!file.is_string() || !staysInFolder(file.get<std::string>())) {
            throw InputError(fmt::format("{} puts the tensor {:.200} in {:.200}, which is outside its folder",
                                         path.string(), place[1], dumpJson(file)));
        }
        shards.fileOfTensor[place[1]] = *shards.files.insert(file.get<std::string>()).first;
        if (shards.files.size() > kMaxShards || shards.fileOfTensor.size() > kMaxTensors) {
            throw InputError(fmt::format("{} is past the limits of {} shards and {} tensors", path.string(), kMaxShards,
                                         withThousands(kMaxTensors)));
        }
        return true;
    });
    if (shards.files.empty()) {
        throw InputError(fmt::format("{} has no \"weight_map\" that names the shards", path.string()));
    }
    return shards;
}

// "model-00002-of-00003.safetensors" tells the names of its fellows.
void addFellowShards(const std::string& name, std::set<std::string>& files) {
    constexpr std::size_t kTail = std::string_view("00002-of-00003.safetensors").size();
    if (name.size() < kTail || name.compare(name.size() - kTail + 5, 4, "-of-") != 0) {
        return;
    }
    const std::size_t tail = name.size() - kTail;
    const std::int64_t count = parseInteger(name.substr(tail + 9, 5)).value_or(0);
    for (std::int64_t shard = 1; shard <= std::min<std::int64_t>(count, kMaxShards); ++shard) {
        files.insert(fmt::format("{}{:05}{}", name.substr(0, tail), shard, name.substr(tail + 5)));
    }
}

ShardList listShards(const std::filesystem::path& folder) {
    if (isListed(folder / kSingleFile) && !isListed(folder / kIndexFile)) {
        return {.files = {kSingleFile}};
    }
    if (isListed(folder / kIndexFile)) {
        ShardList shards = readShardIndex(folder / kIndexFile);
        // Saving a model as one file leaves an older index behind.
        const bool stale = isListed(folder / kSingleFile) && !shards.files.contains(kSingleFile);
        return stale ? ShardList{.files = {kSingleFile}} : shards;
    }
    ShardList shards{.files = filesEndingIn(folder, ".safetensors")};
    if (shards.files.empty()) {
        const bool others = !filesEndingIn(folder, ".bin").empty() || !filesEndingIn(folder, ".gguf").empty();
        throw InputError(fmt::format("{} has no .safetensors file{}", folder.string(),
                                     others ? ", and the engine does not read .bin or .gguf weights" : ""));
    }
    addFellowShards(*shards.files.begin(), shards.files);
    return shards;
}

}  // namespace

bool holdsWeights(const std::filesystem::path& folder) {
    return !filesEndingIn(folder, ".safetensors").empty();
}

CheckpointFiles::CheckpointFiles(const std::filesystem::path& folder) : folder_(folder) {
    const ShardList shards = listShards(folder);
    for (const std::string& name : shards.files) {
        if (std::error_code error; !std::filesystem::exists(folder / name, error) && !error) {
            throw InputError(fmt::format("the shard {} is missing: finish the download", (folder / name).string()));
        }
    }
    for (const std::string& name : shards.files) {
        const MappedFile& file = files_.emplace_back(folder / name);
        for (const StoredTensor& tensor : readSafetensors(file.bytes(), (folder / name).string())) {
            const auto indexed = shards.fileOfTensor.find(tensor.name);
            if (indexed != shards.fileOfTensor.end() && indexed->second != name) {
                continue;
            }
            if (const auto [other, added] = tensors_.emplace(tensor.name, tensor); !added) {
                tensor.refuse(fmt::format("is also in {}", *other->second.file));
            }
        }
        if (tensors_.size() > kMaxTensors) {
            throw InputError(
                fmt::format("{} has more than the limit of {} tensors", folder.string(), withThousands(kMaxTensors)));
        }
    }
    for (const auto& [tensor, name] : shards.fileOfTensor) {
        if (!tensors_.contains(tensor)) {
            throw InputError(fmt::format("{} lacks the tensor {:.200}, which {} puts there", (folder / name).string(),
                                         tensor, kIndexFile));
        }
    }
    for (const char* prefix : {"model.language_model.", "language_model.model.", "language_model.", "model."}) {
        const std::string layers = std::string(prefix) + "layers.";
        if (const auto next = tensors_.lower_bound(layers); next != tensors_.end() && next->first.starts_with(layers)) {
            prefix_ = prefix;
            break;
        }
    }
}

const StoredTensor* CheckpointFiles::find(const std::string& name) const {
    // The head lies outside the decoder.
    for (const std::string& whole : {prefix_ + name, name, "language_model." + name}) {
        if (const auto found = tensors_.find(whole); found != tensors_.end()) {
            return *found_.insert(&found->second).first;
        }
    }
    return nullptr;
}

std::map<std::string, const StoredTensor*> CheckpointFiles::untouched() const {
    std::map<std::string, const StoredTensor*> left;
    for (const auto& [name, tensor] : tensors_) {
        if (!found_.contains(&tensor)) {
            left.emplace(name.substr(name.starts_with(prefix_) ? prefix_.size() : 0), &tensor);
        }
    }
    return left;
}

void CheckpointFiles::refuseMissing(const std::string& name) const {
    throw InputError(fmt::format("{} lacks the tensor {}{}, which config.json calls for", folder_.string(),
                                 name.starts_with("lm_head") ? "" : prefix_, name));
}

}  // namespace headcheck
