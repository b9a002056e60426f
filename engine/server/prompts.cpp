#include "engine/server/prompts.h"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "engine/runtime/run_failure.h"

namespace headcheck {
namespace {

constexpr std::string_view kDefaultQuestion = "Why is the sky blue?";
constexpr std::string_view kDefaultOpening = "It is a truth universally acknowledged, that";
constexpr int kDefaultGpuPromptTokens = 1024;
constexpr int kDefaultCpuPromptTokens = 16;
constexpr int kBytesPerToken = 4;

/// Low ids only, which a slice and a lone rank hold too.
std::vector<std::int32_t> madeUpTokens(int length, int vocabulary, int sequence) {
    std::mt19937 random(sequence);
    std::vector<std::int32_t> ids(length);
    std::ranges::generate(ids, [&] { return static_cast<std::int32_t>(random() % std::min(vocabulary, 4096)); });
    return ids;
}

void checkPrompt(const PromptTokens& prompt, const ModelSpec& model) {
    if (prompt.ids.empty()) {
        throw RunFailure(ErrorKind::BadRequest, "The prompt has no tokens.");
    }
    for (const std::int32_t id : prompt.ids) {
        if (id < 0 || id >= model.vocabulary) {
            throw RunFailure(ErrorKind::BadRequest,
                             fmt::format("Token {} is outside the model's vocabulary of {}.", id, model.vocabulary));
        }
    }
    int free = 0;
    for (const ImageSpan& image : prompt.images) {
        if (image.start < free || image.length < 1 || image.length > prompt.length() - image.start) {
            throw RunFailure(
                ErrorKind::BadRequest,
                fmt::format(
                    "An image of {} tokens at position {} overlaps the one before it or leaves the prompt of {}.",
                    image.length, image.start, prompt.length()));
        }
        free = image.start + image.length;
    }
}

void addSequence(PromptBatch& batch, Prompt prompt, const RunRequest& request, const ChosenModel& model,
                 const TextFormat* text, bool onGpu) {
    const int sequence = static_cast<int>(batch.sequences.size());
    const bool chat = text && request.chat && text->hasChatTurns();
    if (prompt.tokenIds.empty() && prompt.text.empty() && prompt.length == 0) {
        prompt.text = !text ? "" : chat ? kDefaultQuestion : kDefaultOpening;
        prompt.length = onGpu ? kDefaultGpuPromptTokens : kDefaultCpuPromptTokens;
    }
    const bool isText = prompt.tokenIds.empty() && !prompt.text.empty();
    if (isText && text) {
        prompt.tokenIds = chat ? text->chatPrompt(prompt.text) : text->plainPrompt(prompt.text);
        if (std::ranges::any_of(prompt.tokenIds, [&](std::int32_t id) { return id >= model.spec.vocabulary; })) {
            throw RunFailure(ErrorKind::BadCheckpoint,
                             fmt::format("{}: it gives tokens outside the model's vocabulary of {}.",
                                         (model.folder / "tokenizer.json").string(), model.spec.vocabulary));
        }
        batch.firstText = sequence == 0 ? prompt.text : batch.firstText;
    } else if (isText && !model.synthetic()) {
        throw RunFailure(ErrorKind::BadRequest, fmt::format("{} has no tokenizer.json.", model.folder.string()),
                         "Give the prompt as token ids or as a length.");
    } else if (prompt.tokenIds.empty()) {
        const int length = isText ? static_cast<int>(prompt.text.size() / kBytesPerToken) + 1 : prompt.length;
        prompt.tokenIds = madeUpTokens(length, model.spec.vocabulary, sequence);
        if (isText && batch.notes.empty()) {
            batch.notes.push_back(
                fmt::format("Synthetic weights have no tokenizer, so {} made-up tokens stand for the prompt.", length));
        }
    }
    std::ranges::sort(prompt.images, {}, &ImageSpan::start);
    batch.stops.push_back(isText && text);
    checkPrompt(batch.sequences.emplace_back(PromptTokens{std::move(prompt.tokenIds), std::move(prompt.images)}),
                model.spec);
}

}  // namespace

int PromptBatch::longest() const {
    return std::ranges::max_element(sequences, {}, &PromptTokens::length)->length();
}

int PromptBatch::tokens() const {
    int count = 0;
    for (const PromptTokens& prompt : sequences) {
        count += prompt.length();
    }
    return count;
}

int PromptBatch::mostImages() const {
    std::size_t count = 0;
    for (const PromptTokens& prompt : sequences) {
        count = std::max(count, prompt.images.size());
    }
    return static_cast<int>(count);
}

int PromptBatch::longestImage() const {
    int length = 0;
    for (const PromptTokens& prompt : sequences) {
        for (const ImageSpan& image : prompt.images) {
            length = std::max(length, image.length);
        }
    }
    return length;
}

bool needsTokenizer(const RunRequest& request) {
    return request.prompts.empty() || std::ranges::any_of(request.prompts, [](const Prompt& prompt) {
               return prompt.tokenIds.empty() && (!prompt.text.empty() || prompt.length == 0);
           });
}

PromptBatch makePrompts(const RunRequest& request, const ChosenModel& model, const TextFormat* text, bool onGpu) {
    const std::vector<Prompt> given = request.prompts.empty() ? std::vector<Prompt>(1) : request.prompts;
    PromptBatch batch;
    for (std::size_t sequence = 0; sequence < std::max<std::size_t>(request.batch, given.size()); ++sequence) {
        addSequence(batch, given[sequence % given.size()], request, model, text, onGpu);
    }
    if (batch.longestImage() > 0 && model.spec.imageAttention != ImageAttention::Blocks) {
        batch.notes.emplace_back("This model reads an image's tokens causally, like text.");
    }
    return batch;
}

}  // namespace headcheck
