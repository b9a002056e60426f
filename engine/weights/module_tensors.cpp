#include "engine/weights/module_tensors.h"

#include <fmt/format.h>

#include "engine/support/text.h"

namespace headcheck {

bool ModuleTensors::exists(const CheckpointFiles& files, const std::string& module) {
    return files.find(module + ".weight") != nullptr || files.find(module + ".weight_packed") != nullptr ||
           files.find(module + ".qweight") != nullptr;
}

ModuleTensors::ModuleTensors(const CheckpointFiles& files, const MatrixPart& part, std::int64_t experts)
    : files_(files), name_(part.module), experts_(experts) {
    const std::vector<std::string_view> words = splitAt(part.module, '.');  // layers.3.experts.17.up_proj
    if (words.size() != 5 || words[2] != "experts") {
        return;
    }
    for (const char* holder : {"experts", "moe.experts", "moe"}) {
        const std::string start = fmt::format("layers.{}.{}.", words[1], holder);
        if (const std::string own = fmt::format("{}{}.{}", start, words[3], words[4]); exists(files, own)) {
            name_ = own;
            return;
        }
        const bool down = words[4] == "down_proj";
        if (const std::string all = start + (down ? "down_proj" : "gate_up_proj");
            files.find(all) != nullptr || files.find(all + "_packed") != nullptr || exists(files, all)) {
            name_ = all;
            expert_ = parseInteger(words[3]);
            half_ = down ? std::nullopt : std::optional<std::int64_t>(words[4] == "up_proj");
            return;
        }
    }
}

std::optional<StoredTensor> ModuleTensors::find(const std::string& suffix) const {
    const StoredTensor* found = files_.find(name_ + "." + suffix);
    if (found == nullptr && expert_ && suffix.starts_with("weight")) {
        found = files_.find(name_ + replaceAll(suffix, "weight", ""));  // gate_up_proj, gate_up_proj_packed
    }
    if (found == nullptr) {
        return std::nullopt;
    }
    return expert_ ? cutFromAllExperts(*found) : *found;
}

StoredTensor ModuleTensors::get(const std::string& suffix) const {
    if (auto found = find(suffix)) {
        return *found;
    }
    files_.refuseMissing(name_ + "." + suffix);
}

StoredTensor ModuleTensors::cutFromAllExperts(const StoredTensor& all) const {
    if (all.count() == 1) {
        return all;
    }
    if (all.shape.front() != experts_) {
        all.refuse(
            fmt::format("has the shape {}, but config.json calls for {} experts", describeShape(all.shape), experts_));
    }
    StoredTensor one = all.rows(*expert_, 1);
    one.shape.erase(one.shape.begin());
    one.name += fmt::format(" (expert {}{})", *expert_, !half_ ? "" : *half_ == 0 ? ", gate" : ", up");
    if (!half_ || one.count() <= 1) {
        return one;
    }
    if (one.shape.front() % 2 != 0) {
        all.refuse(fmt::format("has the shape {}, which cannot be halved into gate and up", describeShape(all.shape)));
    }
    return one.rows(*half_ * one.shape.front() / 2, one.shape.front() / 2);
}

}  // namespace headcheck
