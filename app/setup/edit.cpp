#include "app/setup/edit.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "app/setup/arguments/values.h"
#include "app/setup/diff.h"
#include "app/setup/edits/flag_edits.h"
#include "app/setup/edits/layout.h"
#include "app/setup/origin.h"
#include "app/setup/read.h"
#include "app/setup/readers/versions.h"
#include "app/setup/secrets.h"
#include "app/setup/write.h"
#include "engine/support/error.h"
#include "engine/support/text.h"

// Each change is tried in several ways, the least intrusive first. The first whose text reads back as the changed
// set-up is taken, so an edit is never wrong, whatever quoting it lands in.

namespace headcheck {

using namespace pasted;

namespace {

/// Where the `# headcheck:` comment states the release, the GPU or a package.
void stateChange(Overrides& stated, const Change& change) {
    if (change.kind == Change::Kind::Release || change.kind == Change::Kind::Gpu) {
        (change.kind == Change::Kind::Gpu ? stated.gpu : stated.vllm) =
            change.value.is_null() ? "" : change.value.get<std::string>();
    } else if (change.kind == Change::Kind::GpuCount) {
        stated.gpus = change.value.is_null() ? std::nullopt : std::optional(change.value.get<int>());
    } else if (change.kind == Change::Kind::Package && change.value.is_null()) {
        stated.packages.erase(change.name);
    } else if (change.kind == Change::Kind::Package) {
        stated.packages[change.name] = change.value.get<std::string>();
    }
}

TextEdits statementEdits(const Origin& origin, const Change& change) {
    Overrides stated = origin.surroundings.stated;
    stateChange(stated, change);
    const std::string line = statementOf(stated);
    if (const Span span = origin.surroundings.statement) {
        return line.empty() ? removal(origin.page, span) : TextEdits{{span, line}};
    }
    const Span source = origin.page.sources()[origin.page.placeOf(origin.launch.offset).source];
    const std::string_view text = origin.page.text(source);
    const bool afterFirstLine =
        (text.starts_with("#!") || text.starts_with("# syntax=") || text.starts_with("%%")) && containsText(text, "\n");
    const std::size_t offset = source.begin + (afterFirstLine ? text.find('\n') + 1 : 0);
    return line.empty() ? TextEdits{} : TextEdits{{{offset, offset}, line + "\n"}};
}

TextEdit devicesEdit(const Origin& origin, int count) {
    constexpr std::string_view kOption = "device=";
    const Fact& old = origin.launch.devices;
    const std::string devices = withDeviceCount(old.value, count);
    if (origin.launch.form == Form::Compose) {
        return {old.span, yamlValue(splitAt(devices, ','))};
    }
    // docker takes a list only inside a second pair of quotes, which a single device need not have.
    const Span whole{old.span.begin - std::min(old.span.begin, kOption.size()), old.span.end};
    const bool bare = !containsText(old.value, ",") && count > 1 && origin.page.text(whole).starts_with(kOption);
    return bare ? TextEdit{whole, "count=" + std::to_string(count)} : TextEdit{old.span, devices};
}

/// Rewrites every pin of the release, the GPU, the count or a package.
TextEdits pinEdits(const Origin& origin, const Change& change, const Setup& wanted) {
    TextEdits edits;
    const auto rewrite = [&](const Fact& fact, const std::string& text) {
        if (fact.editable && fact.span && isPlain(text) &&
            (edits.empty() || !edits.back().span.holds(fact.span.begin))) {
            edits.push_back({fact.span, text});
        }
    };
    const Launch& launch = origin.launch;
    if (change.kind == Change::Kind::Release && !wanted.vllm.empty()) {
        rewrite(releaseOfImage(launch.image), "v" + wanted.vllm);
        rewrite(origin.surroundings.pinnedRelease, wanted.vllm);
    } else if (change.kind == Change::Kind::Gpu) {
        rewrite(launch.gpu, replaceAll(wanted.gpu, " ", "-"));
    } else if (change.kind == Change::Kind::GpuCount) {
        rewrite(launch.gpuCount, std::to_string(*wanted.gpus));
        edits = launch.devices.span ? TextEdits{devicesEdit(origin, *wanted.gpus)} : edits;
        if (const auto visible = launch.environment.find(kVisibleDevices);
            visible != launch.environment.end() && wanted.environment.contains(kVisibleDevices)) {
            rewrite({"", visible->second.value.span(), true}, wanted.environment.at(kVisibleDevices));
        }
    } else if (const auto pin = origin.surroundings.packages.find(change.name);
               pin != origin.surroundings.packages.end() && change.value.is_string()) {
        rewrite(pin->second, change.value.get<std::string>());
    }
    return edits;
}

std::vector<TextEdits> variableEdits(const Origin& origin, const Change& change) {
    const Launch& launch = origin.launch;
    const auto old = launch.environment.find(change.name);
    const bool exists = old != launch.environment.end() && old->second.definition;
    TextEdits edits = exists ? removal(origin.page, old->second.definition) : TextEdits{};
    if (change.value.is_null()) {
        return {edits};
    }
    const std::string value = change.value.get<std::string>();
    if (!launch.addVariable) {
        const std::size_t offset = origin.page.lineAt(launch.offset).begin;
        return {{{{offset, offset},
                  fmt::format("# Start with: {}={} vllm serve --config config.yaml\n", change.name,
                              quoteWord(value, Syntax::Shell))}}};
    }
    const TextEdits added = launch.addVariable(origin.page, change.name, value);
    edits.insert(edits.end(), added.begin(), added.end());
    return {exists ? retyping(origin.page, old->second.value, value) : TextEdits{}, edits, added};
}

std::vector<TextEdits> waysToEdit(const Setup& setup, const Change& change, const Setup& wanted) {
    using Kind = Change::Kind;
    const Origin& origin = *setup.origin;
    if (change.kind == Kind::Release || change.kind == Kind::Gpu || change.kind == Kind::GpuCount ||
        change.kind == Kind::Package) {
        const TextEdits pins = pinEdits(origin, change, wanted);
        TextEdits stated = statementEdits(origin, change);
        stated.insert(stated.end(), pins.begin(), pins.end());
        return {pins, stated};
    }
    const bool fragment = setup.form == Form::Serve && !origin.launch.addVariable && change.kind == Kind::Variable;
    if (setup.form == Form::Log || setup.form == Form::None || fragment) {
        const std::size_t end = origin.page.sources().back().end;
        return {{{{end, end}, (origin.page.lineAt(end).size() > 0 ? "\n\n" : "\n") + serveCommand(wanted) + "\n"}}};
    }
    return change.kind == Kind::Variable ? variableEdits(origin, change) : argumentEdits(setup, change, wanted);
}

bool isInEffect(const Setup& read, const Change& change, const Setup& wanted) {
    const auto complaints = [](const Setup& setup) {
        return std::ranges::count_if(setup.problems,
                                     [](const Problem& problem) { return problem.severity != Severity::Note; });
    };
    const auto cardOf = [](const Setup& setup) { return replaceAll(setup.gpu, " ", "-"); };
    switch (change.kind) {
    case Change::Kind::Release:
        return read.vllm == wanted.vllm;
    case Change::Kind::Gpu:
        return cardOf(read) == cardOf(wanted);
    case Change::Kind::GpuCount:
        return read.gpus == wanted.gpus;
    case Change::Kind::Package:
        return read.packages == wanted.packages;
    default:
        return read.model == wanted.model && withSortedKeys(read.args) == withSortedKeys(wanted.args) &&
               read.environment == wanted.environment && read.unknownWords.size() == wanted.unknownWords.size() &&
               complaints(read) <= complaints(wanted);
    }
}

Setup withChangeWritten(const Setup& setup, const Change& change) {
    const Setup wanted = applyChange(setup, change);
    if (isInEffect(setup, change, wanted)) {
        return setup;
    }
    Input input = setup.input();
    Change dropped = change;
    dropped.value = nullptr;
    stateChange(input.overrides, dropped);
    if (!input.overrides.service.empty()) {
        input.overrides.service =
            std::to_string(std::ranges::find(setup.services, setup.service) - setup.services.begin() + 1);
    }
    std::vector<TextEdits> ways = waysToEdit(setup, change, wanted);
    std::erase_if(ways, [](const TextEdits& edits) { return edits.empty(); });
    ways.emplace_back();
    for (const TextEdits& edits : ways) {
        Input edited = input;
        setup.origin->page.edit(edited.sources, edits);
        try {
            if (Setup read = readSetup(std::move(edited), setup.origin->flags); isInEffect(read, change, wanted)) {
                return read;
            }
        } catch (const InputError&) {
            continue;  // This way broke the text; the next may not.
        }
    }
    throw InputError(setup.origin->page.errorAt(
        setup.origin->launch.offset,
        fmt::format("cannot {} in this text; export it in another form instead", change.describe())));
}

}  // namespace

Input editedInput(const Setup& setup) {
    Setup current = setup.asRead();
    for (const Change& change : setup.changes) {
        current = withChangeWritten(current, change);
    }
    return current.input();
}

std::string editedText(const Setup& setup) {
    const Input edited = editedInput(setup);
    std::string text;
    for (std::size_t index = 0; index < edited.sources.size(); ++index) {
        text += edited.sources[index] == setup.input().sources[index] ? "" : edited.sources[index].bytes;
    }
    return text.empty() ? edited.sources[setup.origin->page.placeOf(setup.origin->launch.offset).source].bytes : text;
}

std::string editDiff(const Setup& setup) {
    const Input before = redactedInput(setup.input());
    const Input after = redactedInput(editedInput(setup));
    std::string diff;
    for (std::size_t index = 0; index < before.sources.size(); ++index) {
        diff += lineDiff(before.sources[index].bytes, after.sources[index].bytes);
    }
    return diff;
}

}  // namespace headcheck
