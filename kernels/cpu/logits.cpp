// Logits that leave tokens out.

#include <algorithm>
#include <numeric>
#include <span>

#include "kernels/cpu/cpu.h"
#include "kernels/formulas.h"

namespace headcheck::kernels::cpu {

void run(const ClusteredHead& head) {
    const int64_t size = head.weight.rows / head.clusterScores.columns;
    for (int64_t row = 0; row < head.input.rows; ++row) {
        std::vector<int> clusters(head.clusterScores.columns);
        std::iota(clusters.begin(), clusters.end(), 0);
        std::ranges::partial_sort(clusters, clusters.begin() + head.chosenClusters, [&](int one, int other) {
            return outranks(head.clusterScores.row<float>(row), one, other);
        });
        const std::vector<float> input = loadRow(head.input, row);
        auto* logits = head.logits.row<float>(row);
        std::fill_n(logits, head.logits.columns, -INFINITY);
        for (const int cluster : std::span(clusters).first(head.chosenClusters)) {
            for (const int32_t token : std::span(head.tokensByCluster.row<int32_t>() + cluster * size, size)) {
                logits[token] =
                    std::inner_product(input.begin(), input.end(), loadRow(head.weight, token).begin(), 0.0F);
            }
        }
    }
}

void run(const Suppress& suppress) {
    for (const int32_t column : std::span(suppress.columns.row<int32_t>(), suppress.columns.count())) {
        for (int64_t row = 0; row < suppress.logits.rows && column >= 0 && column < suppress.logits.columns; ++row) {
            suppress.logits.row<float>(row)[column] = -INFINITY;
        }
    }
}

}  // namespace headcheck::kernels::cpu
