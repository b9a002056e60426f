#pragma once

#include <fmt/format.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "app/catalog/release.h"
#include "app/verdict/verdict.h"

namespace headcheck {

/// A blocker as a stage words it.
struct Refusal {
    std::string id;
    std::string title;
    std::string explanation;
    std::vector<std::string> flags;
};

/// Adds the blockers of one stage, with their errors as vLLM prints them.
class Refuser {
public:
    /// An error inside a config class reaches the operator wrapped by pydantic: `configClass` names it.
    Refuser(const Release& release, Verdict& verdict, Stage stage, std::string_view configClass = "")
        : release_(release), verdict_(verdict), stage_(stage), configClass_(configClass) {}

    /// With a recorded message. A release that lacks the message lacks the check: then nothing is added.
    template <typename... Values>
    bool operator()(Refusal refusal, std::string_view message, const Values&... values) const {
        const std::optional<std::string> error = release_.message(message, {fmt::format("{}", values)...});
        if (error) {
            withError(std::move(refusal), *error);
        }
        return error.has_value();
    }

    void withError(Refusal refusal, std::string_view error) const;

private:
    const Release& release_;
    Verdict& verdict_;
    Stage stage_;
    std::string_view configClass_;
};

Finding blockerOf(Refusal refusal, Stage stage, std::string error);

/// Pydantic's error for bad fields. A complaint is a field's name and what is wrong with it.
std::string validationError(std::string_view configClass, const std::vector<std::string>& complaints);

/// Pydantic's complaint about a field that names an unknown backend.
std::string unknownBackendComplaint(const Release& release, std::string_view field, const std::string& name);
std::string unknownBackendError(const Release& release, const std::string& name);

/// "['a', 'b']".
std::string pythonList(const std::vector<std::string>& items);

/// "a", "a and b", "a, b and c".
std::string inProse(const std::vector<std::string>& items, std::string_view last = "and");

/// With a capital at its start.
std::string capitalised(std::string text);

}  // namespace headcheck
