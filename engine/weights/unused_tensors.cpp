#include "engine/weights/unused_tensors.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr std::size_t kMostNamedGroups = 6;

/// It repeats the config or another tensor, or is all zeros where zeros change nothing.
bool saysNothing(std::string_view last, const StoredTensor& tensor) {
    if (last == "bias" || last.ends_with("zero_point")) {
        return tensor.bytes.find_first_not_of('\0') == std::string_view::npos;
    }
    return last.ends_with("_shape") || last == "t2d" || last == "inv_freq";
}

/// The scales of activations and of attention's inner values, which the engine keeps in bf16.
bool scalesActivations(std::string_view last) {
    constexpr std::string_view kEndings[] = {"input_scale", "input_global_scale", "input_scale_ub", "input_zero_point",
                                             "output_scale"};
    return last == "q_scale" || last == "prob_scale" ||
           std::ranges::any_of(kEndings, [&](std::string_view ending) { return last.ends_with(ending); });
}

/// Whether the config makes the layer do without this part of its attention.
bool isLeftOver(const LayerSpec& layer, bool sharesCache, std::string_view part) {
    const bool ofValues = part.starts_with("v_");
    return (sharesCache && (ofValues || part.starts_with("k_"))) || (layer.keysAreValues && ofValues);
}

}  // namespace

std::string describeUnusedTensors(const CheckpointFiles& files, const ModelSpec& spec) {
    const bool assistant = spec.drafter && spec.drafter->format == DrafterFormat::Assistant;
    std::map<std::string, int> groups;
    for (const auto& [name, tensor] : files.untouched()) {
        const std::vector<std::string_view> words = splitAt(name, '.');
        if (saysNothing(words.back(), *tensor)) {
            continue;
        }
        const std::int64_t index = words.size() > 2 && words[0] == "layers" ? parseInteger(words[1]).value_or(-1) : -1;
        if (index < 0 || index >= std::ssize(spec.layers)) {
            // speculators keeps the target's head for training.
            const bool spare = words[0] == "lm_head" || words[0] == "embed_tokens" ||
                               words[0].starts_with("verifier_") || words[0] == "masked_embedding";
            if (spec.drafter && !spare && !scalesActivations(words.back())) {
                tensor->refuse("is not part of any drafter that the engine runs");
            }
            ++groups[index >= 0 ? "further layers"
                                : std::string(words[words[0] == "model" && words.size() > 1 ? 1 : 0].substr(0, 60))];
        } else if (scalesActivations(words.back())) {
            ++groups["scales of activations"];
        } else if (const LayerSpec& layer = spec.layers[index];
                   words.size() > 3 && words[2] == "self_attn" &&
                   isLeftOver(layer, assistant || !layer.ownsCache(), words[3])) {
            ++groups["key and value weights that the config leaves out"];
        } else {
            tensor->refuse(
                "is not part of the layer that config.json describes, and running without it could give wrong results");
        }
    }
    std::vector<std::string> named;
    for (const auto& [group, count] : groups) {
        named.push_back(named.size() < kMostNamedGroups ? fmt::format("{} ({})", group, withThousands(count))
                                                        : "and others");
    }
    named.resize(std::min(named.size(), kMostNamedGroups + 1));
    return named.empty() ? ""
                         : fmt::format("The run does not use these tensors of the {}: {}.",
                                       spec.drafter ? "drafter" : "checkpoint", fmt::join(named, ", "));
}

}  // namespace headcheck
