#include "ui/report/report.h"

#include "app/catalog/release.h"
#include "app/setup/diff.h"
#include "engine/support/installation.h"
#include "ui/content/matrix_content.h"
#include "ui/content/memory_content.h"
#include "ui/content/run_content.h"
#include "ui/content/timing_grids.h"
#include "ui/content/wording.h"

namespace headcheck::ui {
namespace {

constexpr int kMostFindings = 8;

template <typename... Texts>
void makePublic(Texts&... texts) {
    ((texts = publicText(texts)), ...);
}

// Every text of a block that the operator, a model's config or the engine may have had a hand in.
struct Censor {
    void operator()(Report::Heading& heading) const { makePublic(heading.note); }
    void operator()(Report::Paragraph& paragraph) const { makePublic(paragraph.text); }
    void operator()(Banner& banner) const { makePublic(banner.sentence, banner.detail); }
    void operator()(CodeBlock& code) const { makePublic(code.text); }
    void operator()(LayerStrip& /*strip*/) const {}
    void operator()(Note& note) const { makePublic(note.title, note.code.text, note.text, note.footnote); }
    void operator()(StackedBar& bar) const { makePublic(bar.wholeLabel); }
    void operator()(Tiles& /*tiles*/) const {}
    void operator()(Facts& facts) const {
        for (auto& fact : facts) {
            makePublic(fact.second);
        }
    }
    void operator()(Grid& grid) const {
        for (std::vector<GridCell>& row : grid.rows) {
            for (GridCell& cell : row) {
                makePublic(cell.title, cell.detail, cell.explanation);
            }
        }
    }
};

void addFindings(Report& report, const Check& check) {
    int count = 0;
    for (const Finding& finding : listedFindings(check.verdict)) {
        if (finding.severity == Severity::Note) {
            continue;
        }
        if (count == 0) {
            report.blocks.emplace_back(Report::Heading{"Findings", findingCounts(check.verdict)});
        }
        if (++count <= kMostFindings) {
            report.blocks.emplace_back(noteOf(finding, check.deployment));
        }
    }
    if (count > kMostFindings) {
        report.blocks.emplace_back(Report::Paragraph{QString("And %1 more.").arg(count - kMostFindings)});
    }
}

void addFixes(Report& report, const Check& check) {
    if (check.fixes.empty()) {
        if (!check.advice.empty()) {
            report.blocks.emplace_back(Report::Heading{"What would help"});
            report.blocks.emplace_back(Report::Paragraph{qtText(check.advice)});
        }
        return;
    }
    const Fix& fix = check.fixes.front();
    const auto linesOf = [](const Setup& setup) {
        QString lines = flagsOnLines(setup).remove(" \\") + "\n";
        for (const auto& [name, version] : setup.packages) {
            lines += QString("# %1 %2\n").arg(qtText(name), qtText(version));
        }
        lines += setup.vllm.empty() ? "" : "# vLLM " + qtText(setup.vllm) + "\n";
        return lines.toStdString();
    };
    Note note = noteOf(fix);
    note.text = qtText(fix.effect + " " + fix.cost).trimmed();
    note.code = CodeBlock(qtText(lineDiff(linesOf(check.setup), linesOf(fix.setup), 0)).trimmed(), true);
    QStringList others;
    for (std::size_t index = 1; index < check.fixes.size(); ++index) {
        others << qtText(check.fixes[index].summary);
    }
    note.footnote = others.isEmpty() ? "" : "Other ways: " + others.join(". ") + ".";
    report.blocks.emplace_back(Report::Heading{"The fix", "checked again through every stage"});
    report.blocks.emplace_back(std::move(note));
}

// A cell has room for only the start of a failure.
void addTimings(Report& report, const Grid& grid) {
    QStringList failures;
    for (const std::vector<GridCell>& row : grid.rows) {
        for (const GridCell& cell : row) {
            if (cell.detail.endsWith("…") && !failures.contains(cell.explanation)) {
                failures << cell.explanation;
            }
        }
    }
    report.blocks.emplace_back(grid);
    if (!failures.isEmpty()) {
        report.blocks.emplace_back(CodeBlock(failures.join('\n')));
    }
}

void addRun(Report& report, const RunRecord& run) {
    report.blocks.emplace_back(Report::Heading{"Measured", run.date.left(10)});
    RunRecord anonymous = run;
    anonymous.host.clear();
    report.blocks.emplace_back(Report::Paragraph{provenanceOf(anonymous)});
    report.blocks.emplace_back(tilesOf(run));
    if (const std::vector<Phase> phases = comparedPhases(run.result.backends); !phases.empty()) {
        report.blocks.emplace_back(Report::Paragraph{
            "One layer's attention on each of our backends, against fp32. The run used the ticked one."});
        addTimings(report, backendGridOf(run.result.backends, phases.back()));
    }
    QStringList remarks = remarksOn(run);
    if (run.error) {
        // Other messages may name a host.
        const bool told = run.error->kind == ErrorKind::NotFinite || run.error->kind == ErrorKind::OutOfMemory;
        remarks.prepend("The run ended early." + (told ? " " + qtText(run.error->message) : QString()));
    }
    if (!remarks.isEmpty()) {
        report.blocks.emplace_back(Report::Paragraph{remarks.join(' ')});
    }
}

void addKernels(Report& report, const KernelRecord& record, const Check& check) {
    const std::vector<Phase> phases = comparedPhases(record.times);
    if (phases.empty()) {
        return;
    }
    const bool decodes = !check.deployment.speculation && std::ranges::count(phases, Phase::Decode) > 0;
    report.blocks.emplace_back(Report::Heading{"Attention kernels", record.date.left(10)});
    report.blocks.emplace_back(Report::Paragraph{"The installed vLLM's beside ours · " + provenanceOf(record) +
                                                 ". This set-up uses the ticked one."});
    addTimings(report, kernelGridOf(record.times, decodes ? Phase::Decode : phases.back(), check.verdict));
}

}  // namespace

Report reportOf(const Check& check, const Records& records, const QDate& date) {
    const Deployment& deployment = check.deployment;
    const Verdict& verdict = check.verdict;
    Report report{QString("%1 on %2")
                      .arg(shortModelName(publicText(qtText(deployment.modelName)).toStdString()), gpuText(deployment)),
                  date.toString(Qt::ISODate)};
    report.blocks = {bannerOf(verdict), Report::Heading{"Set-up"}, mainFacts(deployment),
                     CodeBlock(flagsOnLines(check.setup))};
    if (!verdict.layers.empty()) {
        report.blocks.emplace_back(Report::Heading{"Attention backends"});
        report.blocks.emplace_back(stripOf(check));
        report.blocks.emplace_back(matrixOf(verdict));
    }
    addFindings(report, check);
    addFixes(report, check);
    if (verdict.memory) {
        report.blocks.emplace_back(Report::Heading{"Memory", "≈ marks an estimate"});
        report.blocks.emplace_back(memoryBarOf(*verdict.memory, deployment));
        report.blocks.emplace_back(Report::Paragraph{memorySummary(*verdict.memory)});
    }
    if (const RunRecord* run = records.lastRunOf(deployment.modelName)) {
        addRun(report, *run);
    }
    if (const KernelRecord* kernels = records.lastKernelsOf(deployment.modelName)) {
        addKernels(report, *kernels, check);
    }
    QStringList notes;
    for (const Finding& finding : verdict.findings) {
        if (finding.severity == Severity::Note) {
            const Note note = noteOf(finding, deployment);
            notes << (note.text.isEmpty() ? note.title : note.title + ". " + note.text);
        }
    }
    if (!notes.isEmpty()) {
        report.blocks.emplace_back(Report::Heading{"Notes"});
        report.blocks.emplace_back(Report::Paragraph{notes.join('\n')});
    }
    report.footer = QString("Headcheck %1 · rules recorded from vLLM %2 · transformers %3 · %4")
                        .arg(qtText(headcheckVersion()), qtText(deployment.release->version),
                             qtText(deployment.transformers), report.date);
    makePublic(report.title, report.footer);
    for (Report::Block& block : report.blocks) {
        std::visit(Censor{}, block);
    }
    return report;
}

}  // namespace headcheck::ui
