#include "kernels/attention/c_interface.h"

#include <vector>

#include "kernels/attention.h"
#include "tests/support/test.h"

namespace headcheck::kernels {

class CInterfaceTest : public QObject {
    Q_OBJECT

private slots:
    /// Heads of one column, with each key beside its value. All keys are zero, so a query gives its values' mean.
    void takesARaggedBatchInAnInterleavedCache() {
        std::vector<float> cache(2 * 16 * 2);
        for (int slot = 0; slot < 32; ++slot) {
            cache[2 * slot + 1] = static_cast<float>(slot);
        }
        const std::vector<float> query(4, 1);
        std::vector<float> output(4, -1);
        const std::vector<std::int32_t> starts{0, 1, 3};
        const std::vector<std::int32_t> lengths{5, 2};
        const std::vector<std::int32_t> pages{1, 0};
        const float valueScale = 2;
        HeadcheckAttentionCall call{.backend = static_cast<int>(AttentionBackend::Reference),
                                    .queryHeads = 1,
                                    .kvHeads = 1,
                                    .headSize = 1,
                                    .scale = 1,
                                    .window = 3,
                                    .causal = 1,
                                    .query = query.data(),
                                    .output = output.data(),
                                    .rows = 4,
                                    .sequences = 2,
                                    .mostQueries = 2,
                                    .mostKeys = 5,
                                    .queryStarts = starts.data(),
                                    .lengths = lengths.data(),
                                    .keys = cache.data(),
                                    .values = &cache[1],
                                    .pages = 2,
                                    .pageSize = 16,
                                    .pageStride = 32,
                                    .headStride = 2,
                                    .tokenStride = 2,
                                    .pageTable = pages.data(),
                                    .pagesPerSequence = 1,
                                    .valueScales = &valueScale};
        QCOMPARE(headcheckAttend(&call), 0);
        QCOMPARE(output[0], 38.0F);
        QCOMPARE(output[1], 0.0F);
        QCOMPARE(output[2], 1.0F);
        QCOMPARE(output[3], -1.0F);

        call.pageSize = 48;
        QCOMPARE(headcheckAttend(&call), 1);
        VERIFY_CONTAINS(headcheckAttentionError(), "page size 48");
    }
};
HEADCHECK_TEST(CInterfaceTest)

}  // namespace headcheck::kernels

#include "c_interface_test.moc"
