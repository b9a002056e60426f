#include <fmt/format.h>

#include <numeric>
#include <utility>

#include "kernels/devices/devices.h"
#include "tests/kernels/attention/attention_rig.h"
#include "tests/support/test.h"

namespace headcheck::kernels {

/// Each GPU backend against the CPU's reference, row by row.
class GpuBackendsTest : public QObject {
    Q_OBJECT

    void compare(const AttentionCase& given, int shortenBy = 0,
                 const std::vector<AttentionBackend>& backends = {AttentionBackend::Hopper, AttentionBackend::Portable,
                                                                  AttentionBackend::Reference}) {
        const AttentionRig rig(given);
        const std::vector<float> wanted = rig.run(*cpu_, AttentionBackend::Reference).output;
        for (const AttentionBackend backend : backends) {
            if (const auto reasons = supports(backend, rig.problem(), gpu_->attentionDevice()); !reasons.empty()) {
                if (backend != AttentionBackend::Hopper) {
                    failures_ += fmt::format("\n{} refuses {}: {}", nameOf(backend), given.name(), reasons.front());
                }
                continue;
            }
            const AttentionRig::Result result = rig.run(*gpu_, backend, shortenBy);
            const double error = worstRowError(result.output, wanted, given.headSize);
            if (!(error <= 1e-4 && result.reported.nmse <= 1e-4 && result.guardsIntact)) {
                failures_ +=
                    fmt::format("\n{} on {}: error {:.2g}, reported {:.2g}, guards intact: {}", nameOf(backend),
                                given.name(), error, result.reported.nmse, result.guardsIntact);
            }
        }
    }

    static constexpr int kHeadSizes[] = {64, 128, 256, 512};

    std::unique_ptr<Device> cpu_;
    std::unique_ptr<Device> gpu_;
    std::string failures_;

private slots:
    void initTestCase() {
        if (surveyGpus().gpus.empty()) {
            QSKIP("no GPU");
        }
        cpu_ = openDevice(DeviceKind::Cpu);
        gpu_ = openDevice(DeviceKind::Cuda);
    }

    void cleanup() {
        gpu_->limit({});
        const std::string failures = std::exchange(failures_, {});
        QVERIFY2(failures.empty(), failures.c_str());
    }

    /// Small enough for compute-sanitizer, and long enough for every ring to wrap.
    void everyKernel() {
        for (const int size : kHeadSizes) {
            for (const AttentionType cache : {AttentionType::Bfloat16, AttentionType::Fp8}) {
                compare({3, 1, size, 7, {131}, {.window = 90}, 16, cache});
                compare({3, 1, size, 45, {77}, {}, 32, cache});
                compare({.headSize = size, .queries = 65, .lengths = {601}, .cache = cache, .multiprocessors = 2});
            }
        }
    }

    /// As small, in the form that vLLM calls with.
    void everyKernelOnARaggedBatch() {
        for (const int size : kHeadSizes) {
            for (const AttentionType type : {AttentionType::Bfloat16, AttentionType::Float16}) {
                for (const AttentionType cache : {type, AttentionType::Fp8}) {
                    compare({.queryHeads = 8,
                             .headSize = size,
                             .queries = 70,
                             .lengths = {300, 70, 0, 211, 140, 9},
                             .mask = {.window = 150, .images = 1},
                             .cache = cache,
                             .activations = type,
                             .ragged = {1, 70, 0, 8, 9, 2},
                             .interleaved = true});
                }
            }
        }
    }

    void mixesPrefillsDraftsAndDecodes() {
        for (const int size : kHeadSizes) {
            AttentionCase given{
                .queryHeads = 16, .headSize = size, .queries = 333, .pageSize = 32, .interleaved = true};
            for (int sequence = 0; sequence < 41; ++sequence) {
                given.ragged.push_back(sequence == 17      ? 333
                                       : sequence % 9 == 0 ? 16
                                       : sequence % 7 == 0 ? 0
                                                           : 1 + sequence % 2 * 4);
                given.lengths.push_back(given.ragged.back() + sequence * 37 % 500);
            }
            compare(given);
            given.multiprocessors = 6;
            given.mask.window = 100;
            compare(given);
            // A short prompt after a long cached prefix has its keys split, as do the decodes beside it.
            compare({.queryHeads = 16,
                     .headSize = size,
                     .queries = 40,
                     .lengths = {50, 2500, 1900, 3},
                     .ragged = {1, 40, 1, 1},
                     .interleaved = true});
        }
    }

    void replaysAPaddedGraph() {
        for (const int size : kHeadSizes) {
            for (const int rows : {1, 16}) {
                compare({.queryHeads = 16,
                         .headSize = size,
                         .queries = rows,
                         .lengths = {900, 601, 0, 0},
                         .mask = {.causal = rows == 1},
                         .maxKeys = 20'000,
                         .ragged = {rows, rows, 0, 0},
                         .interleaved = true},
                        600);
            }
        }
    }

    void decodesUnequalLengths() {
        for (const int size : kHeadSizes) {
            compare({8, 1, size, 1, {1, 0, 17, 2047, 64, 333}, {}, 32});
            compare({4, 2, size, 1, {1025, 511, 512, 513}, {.window = 512}, 64});
            compare({14, 2, size, 1, {1000, 3}, {}, 128, AttentionType::Fp8});
        }
    }

    void prefillsInChunks() {
        for (const int size : kHeadSizes) {
            compare({8, 1, size, 333, {333}, {}, 64});
            compare({5, 1, size, 129, {1001, 129, 100}, {}, 16});
            compare({2, 2, size, 257, {700}, {}, 256, AttentionType::Fp8});
        }
    }

    void givesABlockManyItems() {
        for (const int size : kHeadSizes) {
            compare({32, 2, size, 531, {601, 200, 531}, {.window = 200}, 16});
        }
    }

    void slidesAcrossEveryEdgeOfAPiece() {
        for (const int size : {256, 512}) {
            std::vector<int> lengths(18);
            std::iota(lengths.begin(), lengths.end(), 300);
            for (const int window : {1, 5, 16, 100}) {
                compare({8, 1, size, 5, lengths, {.window = window}, 16});
            }
        }
    }

    void drafts() {
        for (const int size : kHeadSizes) {
            compare({16, 2, size, 16, {1500, 16}, {.causal = false}, 64});
            compare({4, 2, size, 8, {777}, {.causal = false}, 16});
            compare({8, 1, size, 16, {901, 40}, {.causal = false, .window = 128}, 16});
            compare({8, 1, size, 9, {901, 40}, {.causal = false, .window = 128, .windowFromFirstQuery = true}, 16});
            compare({2, 1, size, 200, {200}, {.causal = false, .window = 33}, 16});
        }
    }

    void opensImageBlocks() {
        for (const int size : kHeadSizes) {
            compare({4, 2, size, 230, {230, 425}, {.window = 64, .images = 1}, 16});
        }
    }

    void followsScoresFarApart() {
        for (const int size : kHeadSizes) {
            compare({.headSize = size, .queries = 1, .lengths = {3000}, .scoreDeviation = 60});
            compare({.queryHeads = 16, .headSize = size, .queries = 600, .lengths = {700}, .scoreDeviation = 60});
        }
    }

    void oneGraphServesAGrowingContext() {
        for (const int size : kHeadSizes) {
            compare({.headSize = size, .queries = 1, .lengths = {900, 601}, .maxKeys = 20'000}, 600);
            compare({.queryHeads = 16, .headSize = size, .queries = 16, .lengths = {650}, .maxKeys = 20'000}, 600);
        }
    }

    /// Here `hopper` takes its own kernels for few rows too.
    void decodesALongCache() {
        for (const int size : kHeadSizes) {
            compare({.headSize = size, .lengths = {3000, 0, 1, 15}, .pageSize = 64, .multiprocessors = 16});
            compare({.headSize = size, .queries = 3, .lengths = {3000, 2, 77}, .multiprocessors = 4});
        }
    }

    void keepsToASmallerCard() {
        gpu_->limit({.capability = 86, .sharedMemoryBytes = 99 * 1024});
        compare({8, 1, 512, 1, {999}, {}, 64});
        compare({4, 2, 256, 150, {300}, {.window = 128}, 64});
    }

    void referenceTakesAnyHead() {
        compare({6, 2, 80, 9, {700, 9}, {}, 16, AttentionType::Float32, AttentionType::Float32}, 0,
                {AttentionBackend::Reference});
    }

    void cudnnAgrees() {
        const auto refusals =
            supports(AttentionBackend::Cudnn, AttentionRig({.lengths = {9}}).problem(), gpu_->attentionDevice());
        if (!refusals.empty() &&
            (refusals[0].starts_with("cuDNN 9 is not installed") || refusals[0].starts_with("this build"))) {
            QSKIP(refusals[0].c_str());
        }
        for (AttentionCase given : {AttentionCase{8, 2, 128, 1, {777, 301}, {}, 64},
                                    AttentionCase{8, 2, 128, 1, {777, 301}, {.window = 100}, 64},
                                    AttentionCase{4, 2, 128, 150, {451, 300}, {.window = 100}, 16},
                                    AttentionCase{8, 1, 128, 16, {901, 340}, {.causal = false}, 64},
                                    AttentionCase{8, 1, 128, 16, {901}, {.causal = false, .window = 9}, 64}}) {
            given.scaled = false;
            compare(given, 100, {AttentionBackend::Cudnn});
        }
    }
};
HEADCHECK_TEST(GpuBackendsTest)

}  // namespace headcheck::kernels

#include "gpu_backends_test.moc"
