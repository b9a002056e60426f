#include <fmt/format.h>
#include <fmt/ranges.h>

#include <QTest>
#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "app/catalog/catalog.h"
#include "app/setup/read.h"
#include "app/verdict/judge.h"
#include "engine/support/files.h"
#include "engine/support/text.h"
#include "tests/support/test.h"

namespace headcheck {
namespace {

/// Further on, vLLM's messages hold its objects' reprs.
constexpr std::size_t kComparedErrorLength = 160;

Deployment deploymentOfCase(const Json& recorded, const Catalog& catalog) {
    std::string text;
    const Json variables = recorded.value("env", Json::object());
    for (const auto& [name, value] : variables.items()) {
        text += fmt::format("{}={} ", name, value.get<std::string>());
    }
    Overrides overrides;
    overrides.vllm = recorded.at("vllm");
    overrides.gpu = recorded.at("gpu");
    overrides.gpus = recorded.at("gpus").get<int>();
    overrides.packages = {{"transformers", recorded.at("packages").at("transformers")}};
    return resolve(readSetup(text + recorded.at("command").get<std::string>(), catalog.flagSource(), overrides),
                   catalog);
}

/// Headcheck's answer in the form of a recording, as far as `expect` goes. A recording sees neither real memory nor
/// kernels, so only recorded blockers count.
Json answerLike(const Json& expect, const Verdict& verdict) {
    const auto first = std::ranges::find_if(verdict.findings, [](const Finding& finding) {
        return finding.severity == Severity::Blocker && finding.evidence == Evidence::Recorded;
    });
    if (verdict.outcome == Outcome::Unknown && verdict.unknownBecause != std::vector<std::string>{"memory"}) {
        return {{"unknown", verdict.headline}};
    }
    if (first != verdict.findings.end()) {
        Json answer = {{"starts", false},
                       {"stage", nameOf(first->stage)},
                       {"error", first->error.substr(0, kComparedErrorLength)}};
        if (const LayerVerdict* row = verdict.layer(first->layer); row != nullptr && !first->reasons.empty()) {
            answer["reasons"] =
                row->cell(row->forced)->reasons == first->reasons ? Json(first->reasons) : Json("not the matrix's");
        }
        return answer;
    }
    Json answer = {{"starts", true}, {"backends", Json::object()}};
    for (const LayerVerdict& row : verdict.layers) {
        const Cell* cell = row.cell(row.backend);
        answer["backends"][row.kind.key] =
            cell != nullptr && cell->reasons.empty() ? row.backendLabel() : "not the matrix's";
        if (row.flashAttnVersion > 0 && row.backendLabel().starts_with("FLASH_ATTN")) {
            answer["flash_attn_version"][row.kind.key] = row.flashAttnVersion;
        }
    }
    if (expect.contains("kv") && verdict.memory) {
        const double logged = expect["kv"]["concurrency"];  // With two decimals.
        const double concurrency =
            std::abs(verdict.memory->concurrency - logged) <= 0.011 ? logged : verdict.memory->concurrency;
        answer["kv"] = {{"tokens", verdict.memory->loggedTokens}, {"concurrency", concurrency}};
    }
    return answer;
}

}  // namespace

/// Each file of tests/data/vllm, or the one in HEADCHECK_CASES, holds answers of real vLLM from tools/vllm/ask.
/// tests/data/vllm-models has made-up configs of families that the bundled catalog lacks.
class RecordedCasesTest : public QObject {
    Q_OBJECT

private slots:
    void verdictsEqualVllms_data() {
        QTest::addColumn<QString>("path");
        if (const char* path = std::getenv("HEADCHECK_CASES")) {
            QTest::newRow("given") << QString(path);
            return;
        }
        for (const auto& entry : std::filesystem::directory_iterator(test::dataPath("vllm"))) {
            QTest::newRow(entry.path().filename().c_str()) << QString(entry.path().c_str());
        }
    }

    void verdictsEqualVllms() {
        QFETCH(QString, path);
        const Catalog catalog(
            {.modelFolders = {test::dataPath("vllm-models")}, .offline = true, .askLocalGpus = false});
        const std::string lines = readFile(path.toStdString());
        int cases = 0;
        int misses = 0;
        for (const std::string_view line : splitAt(trimmed(lines), '\n')) {
            const Json recorded = parseJson(line, path.toStdString());
            Json expect = recorded.at("expect");
            if (expect.contains("error")) {
                expect["error"] = expect["error"].get<std::string>().substr(0, kComparedErrorLength);
            }
            const Json answer = answerLike(expect, judge(deploymentOfCase(recorded, catalog)));
            ++cases;
            if (nlohmann::json(answer) != nlohmann::json(expect)) {
                ++misses;
                fmt::print("{} on {}: {} {}\n    vLLM {}\n    ours {}\n", recorded.at("id").get<std::string>(),
                           recorded.at("gpu").get<std::string>(), dumpJson(recorded.value("env", Json::object())),
                           recorded.at("command").get<std::string>(), dumpJson(expect), dumpJson(answer));
            }
        }
        fmt::print("{} of {} right\n", cases - misses, cases);
        QCOMPARE(misses, 0);
    }
};

HEADCHECK_TEST(RecordedCasesTest)

}  // namespace headcheck

#include "recorded_cases_test.moc"
