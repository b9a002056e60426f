#include "engine/runtime/page_rings.h"

#include <algorithm>

#include "tests/support/test.h"

namespace headcheck {

class PageRingsTest : public QObject {
    Q_OBJECT

    /// Plays prefill with a pool that notes whose position each slot holds, and counts the keys that were lost.
    static int lostKeys(int window, int size, const std::vector<int>& lengths) {
        constexpr int kLayers = 3;
        constexpr int kStepRows = 16;
        const auto sequences = static_cast<int>(lengths.size());
        const int count = kLayers * sequences;
        std::vector<PromptTokens> prompts(sequences);
        std::ranges::transform(lengths, prompts.begin(),
                               [](int length) { return PromptTokens{std::vector<std::int32_t>(length)}; });
        PageRings rings(count, std::ranges::max(lengths) + kStepRows, window, kStepRows, size, sequences);
        std::vector<int> pool(static_cast<std::size_t>(rings.poolPages()) * kPageTokens, -1);
        int lost = 0;
        // As in a pass, all pieces are written before any is read.
        const auto pass = [&](std::span<const std::int32_t> tables, int firstRing, const Chunk& chunk) {
            const std::size_t pages = tables.size() / chunk.size();
            for (const bool reads : {false, true}) {
                for (std::size_t index = 0; index < chunk.size(); ++index) {
                    const PromptPiece& piece = chunk[index];
                    const int seen = window > 0 ? std::max(piece.start - window, 0) : 0;
                    for (int position = reads ? seen : piece.start; position < piece.end; ++position) {
                        int& slot = pool.at(tables[index * pages + position / kPageTokens % pages] * kPageTokens +
                                            position % kPageTokens);
                        const int key = position * count + firstRing + piece.sequence;
                        lost += reads && slot != key ? 1 : 0;
                        slot = key;
                    }
                }
            }
        };
        for (const Chunk& chunk : cutIntoChunks(prompts, size, sequences)) {
            for (int layer = 0; layer < kLayers; ++layer) {
                pass(rings.tableForChunk(layer * sequences, chunk), layer * sequences, chunk);
            }
        }
        for (int ring = 0; ring < count; ++ring) {
            const int length = lengths[ring % sequences];
            pass(rings.table().subspan(ring * rings.pagesPerRing(), rings.pagesPerRing()), ring,
                 {{nullptr, 0, length, length + kStepRows}});
        }
        return lost;
    }

private slots:
    void keepsEveryKeyInTheWindow() {
        for (const int window : {0, 1, 24, 48, 64, 113, 256}) {
            for (const int chunk : {7, 63, 64, 65, 300, 1000}) {
                for (const int length : {1, 64, 129, 700}) {
                    QCOMPARE(lostKeys(window, chunk, {length}), 0);
                    QCOMPARE(lostKeys(window, chunk, {length, 193, 1, 193, 257, length, 193}), 0);
                }
            }
        }
    }

    void chunksPackPromptsAndCutNoImage() {
        const std::vector<PromptTokens> prompts{{std::vector<std::int32_t>(3)},
                                                {std::vector<std::int32_t>(20), {{5, 4}}},
                                                {std::vector<std::int32_t>(6), {{0, 6}}},
                                                {std::vector<std::int32_t>(2)}};
        std::vector<std::vector<int>> found;
        for (const Chunk& chunk : cutIntoChunks(prompts, 10, 4)) {
            found.emplace_back();
            for (const PromptPiece& piece : chunk) {
                found.back().insert(found.back().end(), {piece.sequence, piece.start, piece.end});
            }
        }
        QCOMPARE(found,
                 (std::vector<std::vector<int>>{{0, 0, 3, 1, 0, 5}, {1, 5, 15}, {1, 15, 20}, {2, 0, 6, 3, 0, 2}}));
    }

    void aLongContextTakesNoMorePages() {
        QCOMPARE(PageRings(50, 131072, 1024, 16, 4096, 1).poolPages(), 50 * 18 + 64);
    }
};
HEADCHECK_TEST(PageRingsTest)

}  // namespace headcheck

#include "page_rings_test.moc"
