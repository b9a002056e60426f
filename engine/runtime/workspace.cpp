#include "engine/runtime/workspace.h"

namespace headcheck {

Workspace::Workspace(const Ranks& ranks, const DecoderPlan& target, const DecoderPlan* drafter, const BatchShape& shape,
                     Arena::Mode mode)
    : ranks_(&ranks), shape_(shape) {
    for (int rank = 0; rank < ranks.size(); ++rank) {
        kernels::Device& device = ranks.device(rank);
        Arena work(device, mode);
        Arena cache(device, mode);
        const Activations activations(target, drafter, shape, ranks.size(), work);
        const SequenceState sequences{.lengths = work.integers(shape.sequences),
                                      .anchors = work.integers(shape.sequences),
                                      .limits = work.integers(shape.sequences),
                                      .outcome = work.integers(shape.sequences * (1 + shape.stepRows))};
        std::vector<KvCache> caches = {KvCache(target, shape, cache)};
        Activations assistant;
        if (drafter && drafter->isAssistant()) {
            assistant = activations.forAssistant(*drafter, shape.sequences, work);
        } else if (drafter) {
            caches.emplace_back(*drafter, shape, cache);
        }
        if (activations.attentionWorkspace) {
            device.fillBytes(activations.attentionWorkspace.data, 0, activations.attentionWorkspace.count());
        }
        // A slice lacks the tapped layers, so its drafter reads made-up values.
        if (activations.taps && target.sliced) {
            device.run(kernels::Fill{.target = activations.taps, .low = -1, .high = 1});
        }
        memory_.push_back(
            {device, std::move(work), std::move(cache), activations, assistant, sequences, std::move(caches)});
    }
}

void Workspace::queue(const WorkLabel& label, const std::function<void(int, RankMemory&)>& queue) {
    if (checkCancelled && !ranks_->onGpu()) {
        checkCancelled();
    }
    if (observer_) {
        observer_->before(label);
    }
    for (int rank = 0; rank < ranks_->size(); ++rank) {
        queue(rank, memory_[rank]);
    }
}

void Workspace::observe(PassObserver* observer, const std::function<void()>& work) {
    observer_ = observer;
    if (observer) {
        observer->begin();
    }
    work();
    if (observer) {
        observer->end();
    }
    observer_ = nullptr;
}

}  // namespace headcheck
