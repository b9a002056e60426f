#include "app/verdict/stages/refusal.h"

#include <fmt/ranges.h>

#include <utility>

#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr std::string_view kValueError = "ValueError: ";

}  // namespace

void Refuser::withError(Refusal refusal, std::string_view error) const {
    constexpr std::string_view kAssertion = "AssertionError: ";
    const bool asserted = error.starts_with(kAssertion);
    const bool wrapped = !configClass_.empty() && (asserted || error.starts_with(kValueError));
    const std::string complaint = asserted ? replaceAll(error, kAssertion, "Assertion failed, ")
                                           : replaceAll(error, kValueError, "Value error, ");
    verdict_.add(blockerOf(std::move(refusal), stage_,
                           wrapped ? validationError(configClass_, {complaint}) : std::string(error)));
}

Finding blockerOf(Refusal refusal, Stage stage, std::string error) {
    return {.id = std::move(refusal.id),
            .stage = stage,
            .title = std::move(refusal.title),
            .explanation = std::move(refusal.explanation),
            .error = std::move(error),
            .flags = std::move(refusal.flags)};
}

std::string validationError(std::string_view configClass, const std::vector<std::string>& complaints) {
    return fmt::format("ValidationError: {} validation error{} for {} {}", complaints.size(),
                       complaints.size() == 1 ? "" : "s", configClass, fmt::join(complaints, " "));
}

std::string unknownBackendError(const Release& release, const std::string& name) {
    return release.message("unknown_backend", {name, fmt::format("{}", fmt::join(release.list("backends"), ", "))})
        .value_or("");
}

std::string unknownBackendComplaint(const Release& release, std::string_view field, const std::string& name) {
    return fmt::format("{} {}", field, replaceAll(unknownBackendError(release, name), kValueError, "Value error, "));
}

std::string pythonList(const std::vector<std::string>& items) {
    std::string text = "[";
    for (const std::string& item : items) {
        text += fmt::format("{0}{1}{2}{1}", text.size() > 1 ? ", " : "", containsText(item, "'") ? '"' : '\'', item);
    }
    return text + "]";
}

std::string inProse(const std::vector<std::string>& items, std::string_view last) {
    if (items.size() < 2) {
        return items.empty() ? "" : items.front();
    }
    return fmt::format("{} {} {}", fmt::join(items.begin(), std::prev(items.end()), ", "), last, items.back());
}

std::string capitalised(std::string text) {
    return text.replace(0, 1, upperCase(text.substr(0, 1)));
}

}  // namespace headcheck
