#include "app/cli/run_output.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "app/live/published_gains.h"
#include "engine/protocol/wire.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

using SpanRows = std::vector<std::vector<Span>>;

SpanRows headedRows(const std::vector<std::string>& headings) {
    SpanRows rows(1);
    for (const std::string& heading : headings) {
        rows.front().push_back({heading, Style::Bold});
    }
    return rows;
}

Span figureSpan(const std::optional<double>& value, std::string_view form) {
    return {value ? fmt::format(fmt::runtime(form), *value) : ""};
}

void describeTiming(Page& page, const RunResult& result) {
    const Timing& timing = result.timing;
    const RunInfo& info = result.info;
    SpanRows rows = headedRows({"Step", info.extrapolated ? "Extrapolated" : "Median",
                                result.spreads.empty() ? "" : "Middle half", result.limits ? "Limit" : "", ""});
    const auto add = [&](Phase phase, const std::optional<double>& ms, int tokens) {
        if (!ms) {
            return;
        }
        std::optional<double> limit;
        for (const PhaseLimit& known : result.limits ? result.limits->phases : std::vector<PhaseLimit>{}) {
            limit = known.phase == phase ? known.ms : limit;
        }
        const auto spread = std::ranges::find(result.spreads, phase, &PhaseSpread::phase);
        const std::string rate = tokens > 0 ? fmt::format("{:.1f} tokens/s", 1000 * tokens / *ms) : "";
        rows.push_back({{phase == Phase::Prefill ? fmt::format("prefill of {}", withThousands(tokens))
                                                 : std::string(nameOf(phase))},
                        figureSpan(ms, "{:9.2f} ms"),
                        {spread == result.spreads.end()
                             ? ""
                             : fmt::format("{:.2f} to {:.2f}, of {}", spread->lowMs, spread->highMs, spread->samples),
                         Style::Dim},
                        figureSpan(limit, "{:.2f} ms"),
                        {rate, Style::Dim}});
    };
    add(Phase::Prefill, timing.prefillMs, info.promptTokens);
    add(Phase::Decode, timing.decodeMs, info.batch);
    add(Phase::Draft, timing.draftMs, 0);
    add(Phase::Verify, timing.verifyMs, 0);
    if (rows.size() > 1) {
        page.line();
        page.table(rows);
    }
    if (result.limits) {
        page.paragraph(
            {{fmt::format("Limits are for the {:.0f} GB/s and {:.3g} TFLOP/s that were measured on this device.",
                          result.limits->gigabytesPerSecond, result.limits->teraflops),
              Style::Dim}});
    }
}

void describePublishedGains(Page& page, const RunResult& result) {
    const std::vector<PublishedGain> gains = publishedGains(result);
    if (gains.empty()) {
        return;
    }
    page.paragraph(
        {{fmt::format("This run has no acceptance of its own; --acceptance assumes one. At those published for {}:",
                      publishedDrafters(result.info))}});
    SpanRows rows = headedRows({"Workload", "Length", "Speed-up", "Source"});
    for (const PublishedGain& gain : gains) {
        rows.push_back({{std::string(gain.workload)},
                        figureSpan(gain.meanLength, "{:.2f}"),
                        figureSpan(gain.speedUp, "{:.2f}"),
                        {std::string(gain.source), Style::Dim}});
    }
    page.table(rows, 2);
}

void describeDrafting(Page& page, const RunResult& result) {
    if (!result.speculation) {
        return;
    }
    const DraftGain& gain = *result.speculation;
    page.line();
    if (result.acceptance) {
        std::vector<double> percents = result.acceptance->byPosition;
        std::ranges::for_each(percents, [](double& share) { share *= 100; });
        page.paragraph({{fmt::format("Mean accepted length {:.2f}", result.acceptance->meanLength), Style::Bold},
                        {fmt::format(" over {} rounds; by position {:.0f}%.", result.acceptance->rounds,
                                     fmt::join(percents, "%, "))}});
    }
    // The interval of the break-even length, or of the speed-up at a mean accepted length.
    const auto interval = [&](std::optional<double> length) {
        if (!gain.breakEvenLow || !gain.breakEvenHigh) {
            return std::string();
        }
        return fmt::format(" ({:.2f} to {:.2f})", length ? *length / *gain.breakEvenHigh : *gain.breakEvenLow,
                           length ? *length / *gain.breakEvenLow : *gain.breakEvenHigh);
    };
    std::string sentence = fmt::format("With {} drafts, drafting breaks even at a mean accepted length of {:.2f}{}.",
                                       result.info.draftTokens, gain.breakEvenLength, interval({}));
    if (gain.speedUp) {
        const double length = *gain.speedUp * gain.breakEvenLength;
        sentence += fmt::format(" {} it is {:.2f} times as fast as plain decoding{}.",
                                gain.assumed ? fmt::format("At an assumed {:.2f},", length) : "Here", *gain.speedUp,
                                interval(length));
    }
    page.paragraph({{sentence}});
    if (gain.noisy) {
        page.paragraph(
            {{"The steps were too few, or their times too uneven, to tell the gain. Run it again on an idle machine, "
              "or with more --new-tokens.",
              Style::Warning}});
    }
    describePublishedGains(page, result);
}

void describeBackends(Page& page, const RunResult& result) {
    const bool compared = std::ranges::any_of(
        result.backends, [](const BackendResult& backend) { return backend.us || !backend.refusals.empty(); });
    SpanRows rows = compared ? headedRows({"Attention", "Step", "Backend", "One layer", "NMSE", ""})
                             : headedRows({"Attention", "Backend", "NMSE", "Largest error"});
    for (const BackendResult& backend : compared ? result.backends : std::vector<BackendResult>{}) {
        rows.push_back({{backend.kind},
                        {std::string(nameOf(backend.phase))},
                        {backend.backend, backend.chosen ? Style::Bold : Style::Plain},
                        figureSpan(backend.us, "{:9.1f} µs"),
                        figureSpan(backend.nmse, "{:.1e}"),
                        {backend.refusals.empty() ? std::string(backend.chosen ? "chosen" : "")
                                                  : fmt::format("{}", fmt::join(backend.refusals, "; ")),
                         Style::Dim}});
    }
    for (const KindError& error : compared ? std::vector<KindError>{} : result.errors) {
        rows.push_back(
            {{error.kind}, {error.backend}, figureSpan(error.nmse, "{:.1e}"), figureSpan(error.maxAbs, "{:.1e}")});
    }
    if (rows.size() > 1) {
        page.line();
        page.table(rows);
    }
    for (const KindError& error : result.errors) {
        if (error.cacheNmse) {
            page.paragraph({{fmt::format("The FP8 cache itself adds an NMSE of {:.1e} in the worst {} layer.",
                                         *error.cacheNmse, error.kind)}});
        }
    }
}

void describeSweep(Page& page, const std::vector<SweepPoint>& points) {
    SpanRows rows = headedRows({"Value", "Prefill", "Decode", "Draft", "Verify", ""});
    for (const SweepPoint& point : points) {
        const Timing& timing = point.timing;
        rows.push_back({{withThousands(point.value)},
                        figureSpan(timing.prefillMs, "{:9.2f} ms"),
                        figureSpan(timing.decodeMs, "{:.2f} ms"),
                        figureSpan(timing.draftMs, "{:.2f} ms"),
                        figureSpan(timing.verifyMs, "{:.2f} ms"),
                        {point.refusal, Style::Dim}});
    }
    if (!points.empty()) {
        page.line();
        page.table(rows);
    }
}

}  // namespace

Json runToJson(const RunResult& result) {
    const Json wire = toJson(result);
    const Json first = result.sequences.empty()
                           ? Json{{"tokens", Json::array()}, {"text", ""}, {"logprobs", Json::array()}}
                           : wire["sequences"][0];
    Json json = {{"format", 1},
                 {"device", result.info.device},
                 {"weights", result.info.weights},
                 {"tokens", first["tokens"]},
                 {"text", first["text"]},
                 {"logprobs", first["logprobs"]},
                 {"timing", wire["timing"]},
                 {"acceptance", wire["acceptance"]},
                 {"errors", Json::object()},
                 {"extrapolated", result.info.extrapolated}};
    for (const KindError& error : result.errors) {
        json["errors"][error.kind] = {{"backend", error.backend}, {"nmse", error.nmse}, {"max_abs", error.maxAbs}};
        if (error.cacheNmse) {
            json["errors"][error.kind]["cache_nmse"] = *error.cacheNmse;
        }
    }
    for (const char* key : {"speculation", "info", "sequences", "backends", "profiles", "limits", "sweep", "spreads"}) {
        json[key] = wire[key];
    }
    if (!result.info.drafterWeights.empty()) {
        json["drafts"] = wire["drafts"];
    }
    if (result.speculation) {
        Json& published = json["speculation"]["published"] = Json::array();
        for (const PublishedGain& gain : publishedGains(result)) {
            published.push_back({{"workload", gain.workload},
                                 {"source", gain.source},
                                 {"mean_length", gain.meanLength},
                                 {"speed_up", gain.speedUp}});
        }
    }
    return json;
}

void describeRunInfo(Page& page, const RunInfo& info) {
    std::string weights =
        fmt::format("{}{}{} weights", info.weights, info.weightFormat.empty() ? "" : " ", info.weightFormat);
    if (!info.drafterWeights.empty()) {
        weights +=
            fmt::format(", {} {}", info.drafterWeights, info.drafterKind == "assistant" ? "assistant" : "drafter");
    }
    page.paragraph({{fmt::format("Headcheck's engine on {}", info.device), Style::Bold}, {", " + weights}});
    if (info.weightBytes > 0) {
        const auto size = [](std::int64_t bytes) {
            const double mib = static_cast<double>(bytes) / (1 << 20);
            return mib < 100 ? fmt::format("{:.1f} MiB", mib) : fmt::format("{:.2f} GiB", mib / 1024);
        };
        page.paragraph({{fmt::format("Weights {}, cache {}, work {}{}; ready in {:.1f} s", size(info.weightBytes),
                                     size(info.cacheBytes), size(info.workBytes),
                                     info.ranks > 1 ? " for each rank" : "", info.loadSeconds),
                         Style::Dim}});
    }
    for (const std::string& note : info.notes) {
        page.paragraph({{note, Style::Warning}});
    }
}

void describeProfile(Page& page, const Profile& profile) {
    std::vector<std::string> kinds = {fmt::format("{}, ms", nameOf(profile.phase))};
    std::vector<std::string> operations;
    std::map<std::pair<std::string, std::string>, double> sums;
    for (const OperationTime& time : profile.operations) {
        if (std::ranges::find(kinds, time.kind) == kinds.end()) {
            kinds.push_back(time.kind);
        }
        if (std::ranges::find(operations, time.operation) == operations.end()) {
            operations.push_back(time.operation);
        }
        sums[{time.operation, time.kind}] += time.ms;
    }
    SpanRows rows = headedRows(kinds);
    for (const std::string& operation : operations) {
        std::vector<Span>& row = rows.emplace_back(1, Span{operation});
        for (std::size_t column = 1; column < kinds.size(); ++column) {
            const auto sum = sums.find({operation, kinds[column]});
            row.push_back({sum == sums.end() ? "" : fmt::format("{:9.3f}", sum->second)});
        }
    }
    page.line();
    page.table(rows);
}

void describeRunFigures(Page& page, const RunResult& result) {
    describeTiming(page, result);
    describeDrafting(page, result);
    describeBackends(page, result);
    describeSweep(page, result.sweep);
    for (const Profile& profile : result.profiles) {
        describeProfile(page, profile);
    }
}

}  // namespace headcheck
