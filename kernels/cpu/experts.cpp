#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/cpu/cpu.h"

namespace headcheck::kernels::cpu {
namespace {

/// The rows that chose an expert, and its share in each.
struct Assignment {
    std::vector<int32_t> rows;
    std::vector<float> shares;
};

Tensor floatView(std::vector<float>& values, int64_t rows, int64_t columns) {
    values.resize(rows * columns);
    return {values.data(), DataType::F32, rows, columns, columns};
}

std::vector<Assignment> route(const Experts& experts) {
    const int64_t count = experts.router->shape.rows;
    std::vector<float> logits;
    run(Product{experts.routerInput, experts.router, floatView(logits, experts.input.rows, count)});
    std::ranges::replace_if(logits, [](float logit) { return std::isnan(logit); }, INFINITY);
    std::vector<Assignment> assignments(count);
    for (int32_t row = 0; row < experts.input.rows; ++row) {
        const float* scores = &logits[row * count];
        std::vector<int> best(count);
        std::iota(best.begin(), best.end(), 0);
        std::ranges::stable_sort(best, [&](int first, int second) { return scores[first] > scores[second]; });
        best.resize(experts.topK);
        float total = 0;
        for (const int expert : best) {
            total += std::exp(scores[expert] - scores[best[0]]);
        }
        for (const int expert : best) {
            const float scale = experts.expertScales ? experts.expertScales.row<float>()[expert] : 1;
            assignments[expert].rows.push_back(row);
            assignments[expert].shares.push_back(std::exp(scores[expert] - scores[best[0]]) / total * scale);
        }
    }
    return assignments;
}

}  // namespace

void run(const Experts& experts) {
    std::vector<Assignment> assignments = route(experts);
    std::vector<float> sums;
    const Tensor total = floatView(sums, experts.output.rows, experts.output.columns);
    std::array<std::vector<float>, 3> memory;
    for (int64_t expert = 0; expert < std::ssize(assignments); ++expert) {
        auto& [rows, shares] = assignments[expert];
        const int64_t count = std::ssize(rows);
        if (count == 0) {
            continue;
        }
        const Tensor input = floatView(memory[0], count, experts.input.columns);
        const Tensor hidden = floatView(memory[1], count, experts.down->shape.columns);
        const Tensor output = floatView(memory[2], count, total.columns);
        run(Gather{experts.input, {rows.data(), DataType::I32, 1, count, count}, input});
        multiply({input, experts.gateUp, hidden, experts.activation, true}, expert);
        multiply({hidden, experts.down, output}, expert);
        for (int64_t index = 0; index < count; ++index) {
            run(Gather{.source = output.sliceRows(index, 1),
                       .target = total.sliceRows(rows[index], 1),
                       .scale = shares[index],
                       .accumulate = true});
        }
    }
    run(Gather{.source = total, .target = experts.output});
}

}  // namespace headcheck::kernels::cpu
