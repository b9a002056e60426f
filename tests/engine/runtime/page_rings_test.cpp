#include "engine/runtime/page_rings.h"

#include <map>

#include "tests/support/test.h"

namespace headcheck {

class PageRingsTest : public QObject {
    Q_OBJECT

    /// Plays prefill with a pool that notes whose position each slot holds, and counts the keys that were lost.
    static int lostKeys(int window, int chunk, int length) {
        constexpr int kRings = 3;
        constexpr int kStepRows = 16;
        PageRings rings(kRings, length + kStepRows, window, kStepRows, chunk);
        std::vector<int> pool(static_cast<std::size_t>(rings.poolPages()) * kPageTokens, -1);
        int lost = 0;
        const auto pass = [&](std::span<const std::int32_t> table, int ring, int start, int end) {
            const auto slot = [&](int position) -> int& {
                return pool.at(table[position / kPageTokens % table.size()] * kPageTokens + position % kPageTokens);
            };
            for (int position = start; position < end; ++position) {
                slot(position) = position * kRings + ring;
            }
            for (int position = window > 0 ? std::max(start - window, 0) : 0; position < end; ++position) {
                lost += slot(position) != position * kRings + ring ? 1 : 0;
            }
        };
        for (int start = 0; start < length; start += chunk) {
            for (int ring = 0; ring < kRings; ++ring) {
                const int end = std::min(start + chunk, length);
                pass(rings.tableForChunk(ring, start, end), ring, start, end);
            }
        }
        for (int ring = 0; ring < kRings; ++ring) {
            pass(rings.table().subspan(ring * rings.pagesPerRing(), rings.pagesPerRing()), ring, length,
                 length + kStepRows);
        }
        return lost;
    }

private slots:
    void keepsEveryKeyInTheWindow() {
        for (const int window : {0, 1, 24, 48, 64, 113, 256}) {
            for (const int chunk : {7, 63, 64, 65, 300, 1000}) {
                for (const int length : {1, 64, 129, 700}) {
                    QCOMPARE(lostKeys(window, chunk, length), 0);
                }
            }
        }
    }

    void aLongContextTakesNoMorePages() { QCOMPARE(PageRings(50, 131072, 1024, 16, 4096).poolPages(), 50 * 18 + 64); }
};
HEADCHECK_TEST(PageRingsTest)

}  // namespace headcheck

#include "page_rings_test.moc"
