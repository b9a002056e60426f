#include "ui/content/run_content.h"

#include <algorithm>

#include "app/verdict/memory_plan.h"
#include "app/verdict/speed_bound.h"
#include "engine/protocol/wire.h"
#include "ui/content/verdict_content.h"
#include "ui/content/wording.h"
#include "ui/kit/plot_data.h"

namespace headcheck::ui {
namespace {

QString figureOf(const std::optional<double>& value) {
    return value ? shortNumber(*value) : "–";
}

QString deviceOf(const RunRecord& run) {
    return shortDeviceName(run.result.info.device);
}

QString weightsOf(const RunRecord& run) {
    const std::string& weights = run.result.info.weights;
    return weights == "synthetic" ? "synthetic" : "real";
}

// Adds how near the step comes to the device's measured limit.
Tiles::Tile withLimit(Tiles::Tile tile, const std::optional<double>& ms, const std::optional<double>& limit) {
    if (ms && limit && *ms > 0) {
        tile.share = *limit / *ms;
        tile.detail +=
            tile.share > 1
                ? QString("\nfaster than the limit, %1 ms").arg(shortNumber(*limit))
                : QString("\n%1% of the limit, %2 ms").arg(qRound(100 * tile.share)).arg(shortNumber(*limit));
    }
    return tile;
}

// A large model on a CPU takes so long that milliseconds would not fit the tile.
Tiles::Tile timeTile(const QString& title, const std::vector<std::optional<double>>& times, const QString& per,
                     const QString& detail) {
    const bool slow = std::ranges::any_of(times, [](const std::optional<double>& ms) { return ms.value_or(0) >= 1e4; });
    QStringList figures;
    for (const std::optional<double>& ms : times) {
        figures << figureOf(slow && ms ? std::optional(*ms / 1000) : ms);
    }
    return {title, figures.join(" + "), (slow ? "s" : "ms") + per, detail};
}

Tiles::Tile speedUpTile(const RunRecord& run) {
    Tiles::Tile tile{"Speed-up", "–", "×", run.ended ? "not measured" : "after the run"};
    if (const auto breakEven = breakEvenOf(run)) {
        const auto& gain = run.result.speculation;
        tile.detail = QString("breaks even at %1 a round").arg(shortNumber(*breakEven));
        if (gain && gain->speedUp) {
            tile.figure = shortNumber(*gain->speedUp);
            tile.unit = gain->assumed ? "×, assumed" : "×";
            tile.tone = gain->assumed ? Tone::Neutral : *gain->speedUp >= 1 ? Tone::Good : Tone::Warning;
            tile.detail.prepend(QString(gain->assumed ? "if %1 tokens a round\n" : "%1 tokens a round\n")
                                    .arg(shortNumber(*gain->speedUp * *breakEven)));
        } else if (!run.realWeights()) {
            tile = {"Drafting breaks even at", shortNumber(*breakEven), "tokens a round",
                    "the speed-up needs real weights, or an assumed length"};
            if (const std::vector<PublishedGain> gains = publishedGains(run.result); !gains.empty()) {
                const auto [least, most] = std::ranges::minmax(gains, {}, &PublishedGain::speedUp);
                tile.detail = QString("%1× to %2× the speed\nat published acceptances")
                                  .arg(least.speedUp, 0, 'f', 1)
                                  .arg(most.speedUp, 0, 'f', 1);
            }
        }
    }
    return tile;
}

Tiles::Tile errorTile(const RunRecord& run) {
    if (run.result.errors.empty()) {
        return {"Attention error", "–", "NMSE", run.ended ? "not measured" : "after the run"};
    }
    const KindError& worst = *std::ranges::max_element(run.result.errors, {}, &KindError::nmse);
    return {"Attention error", shortNumber(worst.nmse), "NMSE",
            "against fp32\nworst: " + kindTitle(worst.kind).toLower()};
}

}  // namespace

QString titleOf(Phase phase) {
    return capitalized(qtText(nameOf(phase)));
}

QString shortDeviceName(const std::string& device) {
    return qtText(device).remove("NVIDIA ").remove("GeForce ");
}

QString titleOf(const RunRecord& run) {
    return QStringList{shortTime(run.date), shortModelName(run.model.toStdString()), deviceOf(run)}.join(" · ");
}

QString provenanceOf(const RunRecord& run) {
    const RunInfo& info = run.result.info;
    QStringList parts{"Headcheck's engine, not vLLM", (run.host.isEmpty() ? "" : run.host + ": ") + deviceOf(run)};
    if (!info.asGpu.empty()) {
        parts.back() += ", held to the limits of " + qtText(info.asGpu);
    }
    parts << QString("%1, %2 %3 weights")
                 .arg(shortModelName(run.model.toStdString()), weightsOf(run), qtText(info.weightFormat));
    if (run.drafts() && info.drafterWeights != info.weights) {
        parts << qtText(info.drafterWeights) + " drafter";
    }
    if (info.ranks > 1) {
        parts << counted(info.ranks, "rank");
    }
    if (info.attentionOnly) {
        parts << "attention alone";
    }
    if (info.extrapolated) {
        parts << QString("extrapolated from %1 of %2 layers").arg(info.layersRun).arg(info.layers);
    }
    return parts.join(" · ");
}

QString captionOf(const RunRecord& run) {
    return QString("%1 of %2%3 · %4")
        .arg(run.sweepAxis ? "Sweep" : "Run", shortTime(run.date), run.error ? ", ended early" : "", provenanceOf(run));
}

QString shortProvenanceOf(const RunRecord& run) {
    if (run.result.info.device.empty()) {
        return {};
    }
    const QString name = deviceOf(run);
    const QString device =
        run.result.info.device.starts_with("NVIDIA") ? name.section(' ', 0, name.startsWith("RTX") ? 2 : 0) : "CPU";
    return QString("our engine · %1 · %2 weights").arg(device, weightsOf(run));
}

Tiles tilesOf(const RunRecord& run) {
    const Timing timing = run.timing();
    const RunInfo& info = run.result.info;
    const QString mark = info.extrapolated ? ", extrapolated" : "";
    const QString pending = run.ended ? "not measured" : "waiting for the engine";
    const auto p99 = [&](Phase phase) { return figureOf(run.percentile(phase, 0.99)); };
    QString prompt = counted(info.promptTokens, "token");
    if (timing.prefillMs && *timing.prefillMs > 0) {
        prompt += QString(", %1 a second").arg(shortNumber(info.promptTokens * 1000 / *timing.prefillMs));
    }
    Tiles row;
    row.tiles.push_back(withLimit(timeTile("Prefill" + mark, {timing.prefillMs}, {}, prompt), timing.prefillMs,
                                  run.limit(Phase::Prefill)));
    row.tiles.push_back(withLimit(timeTile("Decode" + mark, {timing.decodeMs}, info.batch > 1 ? " / step" : " / token",
                                           timing.decodeMs ? "median; p99 " + p99(Phase::Decode) + " ms" : pending),
                                  timing.decodeMs, run.limit(Phase::Decode)));
    if (!run.drafts()) {
        row.tiles.push_back(errorTile(run));
        return row;
    }
    const auto sum = [](const std::optional<double>& draft, const std::optional<double>& verify) {
        return draft && verify ? std::optional(*draft + *verify) : std::nullopt;
    };
    row.tiles.push_back(withLimit(
        timeTile(
            "Draft + verify" + mark, {timing.draftMs, timing.verifyMs}, {},
            timing.verifyMs ? QString("medians; p99 %1 + %2 ms").arg(p99(Phase::Draft), p99(Phase::Verify)) : pending),
        sum(timing.draftMs, timing.verifyMs), sum(run.limit(Phase::Draft), run.limit(Phase::Verify))));
    row.tiles.push_back(speedUpTile(run));
    return row;
}

Tiles boundTilesOf(const Deployment& deployment, int promptTokens) {
    Tiles row;
    if (const std::optional<SpeedBound> bound = speedBoundOf(deployment, promptTokens)) {
        const QString gpus = gpuText(deployment);
        row.tiles = {
            {"Prefill on " + gpus + ": a bound, not a measurement", "≥ " + shortNumber(bound->prefillMs), "ms",
             QString("%1 at the data sheet's %2 TFLOP/s")
                 .arg(counted(promptTokens, "token"), shortNumber(deployment.gpu.tensorTflops))},
            {"Decode on " + gpus + ": a bound, not a measurement", "≥ " + shortNumber(bound->decodeMs), "ms / token",
             QString("%1 read by each GPU at the data sheet's %2 GB/s")
                 .arg(qtText(formatBytes(bound->bytesPerStep)), shortNumber(deployment.gpu.bandwidthGbPerS))}};
    }
    return row;
}

std::optional<double> breakEvenOf(const RunRecord& run) {
    if (run.result.speculation && run.result.speculation->breakEvenLength > 0) {
        return run.result.speculation->breakEvenLength;
    }
    const Timing timing = run.timing();
    if (timing.draftMs && timing.verifyMs && timing.decodeMs.value_or(0) > 0) {
        return (*timing.draftMs + *timing.verifyMs) / *timing.decodeMs;
    }
    return std::nullopt;
}

std::vector<PublishedGain> standInGainsOf(const RunRecord& run) {
    return run.realWeights() ? std::vector<PublishedGain>() : publishedGains(run.result);
}

QStringList remarksOn(const RunRecord& run) {
    QStringList remarks;
    for (const std::string& note : run.result.info.notes) {
        remarks << qtText(note);
    }
    QStringList published;
    for (const PublishedGain& gain : standInGainsOf(run)) {
        published << QString("%1 tokens a round on %2 (%3)")
                         .arg(shortNumber(gain.meanLength), qtText(gain.workload), qtText(gain.source));
    }
    if (!published.isEmpty()) {
        remarks << "Published for z-lab's Gemma-4 drafters: " + published.join(", and ") + ".";
    }
    return remarks;
}

Note noteOf(const RunError& error) {
    Note note;
    const bool stopped = error.kind == ErrorKind::Cancelled;
    note.tone = stopped ? Tone::Accent : Tone::Bad;
    note.title = stopped ? "Stopped. What was measured until then is kept." : qtText(error.message);
    note.text = stopped ? "" : inWindowTerms(error.advice);
    return note;
}

}  // namespace headcheck::ui
