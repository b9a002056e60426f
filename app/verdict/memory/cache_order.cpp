#include "app/verdict/memory/cache_order.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "app/verdict/backend_facts.h"
#include "app/verdict/stages/refusal.h"
#include "engine/support/text.h"

namespace headcheck {

std::optional<Finding> checkCacheOrder(const Deployment& deployment, const Verdict& verdict) {
    std::vector<std::string> backends;
    std::vector<std::string> lists;
    std::vector<std::string> common;
    const auto add = [&](const std::string& backend) {
        Facts facts;
        facts.setNumber("capability", recordedCapability(deployment.gpu.capability));
        const std::string& answer = deployment.release->answer("cache_layouts." + backend, facts);
        if (answer.empty() || std::ranges::count(backends, backend) > 0) {
            return;
        }
        const std::vector<std::string_view> words = splitAt(answer, ' ');
        const std::vector<std::string> orders(words.begin(), words.end());
        common = backends.empty() ? orders : common;
        std::erase_if(common, [&](const std::string& order) { return std::ranges::count(orders, order) == 0; });
        backends.push_back(backend);
        lists.push_back(pythonList(orders));
    };
    for (const LayerVerdict& row : verdict.layers) {
        const bool plainFirst =
            !row.plainCacheBackend.empty() && row.kind.plainCacheLayers.front() == row.kind.layers.front();
        add(plainFirst ? row.plainCacheBackend : row.backend);
        add(plainFirst ? row.backend : row.plainCacheBackend);
    }
    if (backends.empty() || !common.empty()) {
        return std::nullopt;
    }
    return blockerOf(
        {"no-common-cache-layout",
         inProse(backends) + " cannot share a cache",
         "All layers keep their cache in one pool, and on this GPU these backends want its dimensions in different "
         "orders.",
         {"attention-backend", "kv-cache-dtype", "speculative-config.attention_backend"}},
        Stage::Memory,
        deployment.release->message("no_common_layout", {fmt::format("[{}]", fmt::join(lists, ", "))}).value_or(""));
}

}  // namespace headcheck
