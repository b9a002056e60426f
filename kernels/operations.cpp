#include "kernels/operations.h"

#include "kernels/errors.h"

namespace headcheck::kernels {
namespace {

bool isMatrix(const Tensor& tensor, int64_t rows, int64_t columns) {
    return tensor && (tensor.type == DataType::F32 || tensor.type == DataType::Bf16) && tensor.rows == rows &&
           tensor.columns == columns;
}

bool isList(const Tensor& tensor, DataType type, int64_t count) {
    return tensor && tensor.type == type && tensor.contiguous() && tensor.count() == count;
}

bool isOptionalList(const Tensor& tensor, DataType type, int64_t count) {
    return !tensor || isList(tensor, type, count);
}

void checkShapes(const Fill& fill) {
    require(static_cast<bool>(fill.target), "Fill has a target");
    require(!fill.rawBits || fill.target.type == DataType::I32, "Fill writes raw bits to I32");
}

void checkShapes(const Gather& gather) {
    require(gather.source && gather.target && gather.source.columns == gather.target.columns,
            "Gather's source and target are equally wide");
    require(gather.indices ? isList(gather.indices, DataType::I32, gather.target.rows)
                           : gather.source.rows == gather.target.rows,
            "Gather has an index or a source row for each row of its target");
}

void checkShapes(const Product& product) {
    require(product.weight != nullptr && *product.weight && product.weight->shape.experts == 1,
            "Product has one weight");
    const WeightShape& shape = product.weight->shape;
    require(!product.gated || shape.rows % 2 == 0, "a gated weight has two halves");
    const int64_t width = product.gated ? shape.rows / 2 : shape.rows;
    const int64_t rows = product.input.rows;
    require(isMatrix(product.input, rows, shape.columns), "Product's input is as wide as its weight");
    require(isMatrix(product.output, rows, width), "Product's output has the input's rows and the weight's outputs");
    require(!product.multiplier || isMatrix(product.multiplier, rows, width), "Product's multiplier fits its output");
}

void checkShapes(const AddNorm& norm) {
    const Tensor& shape = norm.residual ? norm.residual : norm.branch;
    require(static_cast<bool>(shape), "AddNorm has a residual or a branch");
    require(!norm.residual || norm.residual.type == DataType::F32, "the residual is F32");
    require(norm.branch || (!norm.second && !norm.postNorm), "AddNorm has the branch that it norms");
    require(!norm.second || (norm.firstNorm && norm.secondNorm), "two branches have a norm each");
    for (const Tensor& tensor :
         {norm.branch, norm.second, norm.copy, norm.norms[0].output, norm.norms[1].output, norm.norms[2].output}) {
        require(!tensor || isMatrix(tensor, shape.rows, shape.columns), "AddNorm's matrices have one shape");
    }
    for (const Tensor& weight : {norm.postNorm, norm.firstNorm, norm.secondNorm, norm.norms[0].weight,
                                 norm.norms[1].weight, norm.norms[2].weight}) {
        require(isOptionalList(weight, DataType::F32, shape.columns), "AddNorm's weights are F32, one for a column");
    }
}

void checkShapes(const RotateAndCache& rotate) {
    const int size = rotate.headSize;
    require(size > 0 && size % 8 == 0 && size <= 512, "a head's size is a multiple of 8, up to 512");
    const int64_t rows = rotate.queries ? rotate.queries.rows : rotate.keys.rows;
    for (const Tensor& tensor : {rotate.queries, rotate.keys, rotate.values}) {
        require(!tensor || (isMatrix(tensor, rows, tensor.columns) && tensor.columns % size == 0),
                "queries, keys and values are the same rows of whole heads");
    }
    require(isList(rotate.positions, DataType::I32, rows), "RotateAndCache has a position for each row");
    require(isOptionalList(rotate.sequences, DataType::I32, rows), "RotateAndCache has a sequence for each row");
    require(isList(rotate.frequencies, DataType::F32, size / 2), "RotateAndCache has a frequency for each pair");
    require(
        isOptionalList(rotate.queryNorm, DataType::F32, size) && isOptionalList(rotate.keyNorm, DataType::F32, size),
        "a head's norm is F32 and of its size");
    require(!rotate.keys || (rotate.values.columns == rotate.keys.columns && rotate.pageTable != nullptr &&
                             rotate.keyPool != nullptr && rotate.valuePool != nullptr && rotate.rowsPerSequence > 0 &&
                             rotate.cache.pagesPerSequence > 0),
            "keys come with values and a cache");
}

void checkShapes(const Experts& experts) {
    require(experts.router != nullptr && experts.gateUp != nullptr && experts.down != nullptr, "Experts has weights");
    const WeightShape& gateUp = experts.gateUp->shape;
    const WeightShape& down = experts.down->shape;
    require(experts.router->shape.rows == gateUp.experts && down.experts == gateUp.experts &&
                gateUp.rows == 2 * down.columns,
            "the router's and the experts' weights agree");
    require(experts.topK > 0 && experts.topK <= gateUp.experts, "Experts chooses among those that it has");
    require(isOptionalList(experts.expertScales, DataType::F32, gateUp.experts), "each expert has an F32 scale");
    const int64_t rows = experts.input.rows;
    require(isMatrix(experts.routerInput, rows, experts.router->shape.columns) &&
                isMatrix(experts.input, rows, gateUp.columns) && isMatrix(experts.output, rows, down.rows),
            "the experts' inputs and output fit their weights");
}

void checkShapes(const ClusteredHead& head) {
    const int64_t rows = head.input.rows;
    const int64_t tokens = head.weight.rows;
    const int64_t clusters = head.clusterScores.columns;
    require(head.weight.type == DataType::Bf16 && isMatrix(head.input, rows, head.weight.columns),
            "ClusteredHead's input is as wide as its bf16 weight");
    require(head.logits.type == DataType::F32 && isMatrix(head.logits, rows, tokens) &&
                head.clusterScores.type == DataType::F32 && isMatrix(head.clusterScores, rows, clusters),
            "ClusteredHead has F32 scores and logits for each row");
    require(head.chosenClusters > 0 && head.chosenClusters <= clusters && tokens % clusters == 0 &&
                isList(head.tokensByCluster, DataType::I32, tokens),
            "ClusteredHead chooses among equal clusters that hold all tokens");
}

void checkShapes(const Suppress& suppress) {
    require(suppress.logits && suppress.logits.type == DataType::F32, "logits are F32");
    require(isList(suppress.columns, DataType::I32, suppress.columns.count()), "Suppress has a list of columns");
}

void checkShapes(const Sample& sample) {
    const int64_t rows = sample.logits.rows;
    require(sample.logits && sample.logits.type == DataType::F32 && sample.logits.columns > 0, "logits are F32");
    require(isList(sample.tokens, DataType::I32, rows), "Sample writes a token for each row");
    require(isOptionalList(sample.tokenOfColumn, DataType::I32, sample.logits.columns), "each column has a token");
    const Sampling& sampling = sample.sampling;
    require(sampling.temperature >= 0 && sampling.topK >= 0 && sampling.topP >= 0,
            "sampling settings are not negative");
    require(sampling.temperature == 0 || (isList(sample.positions, DataType::I32, rows) && sample.rowsPerSequence > 0),
            "sampling needs each row's position");
}

void checkShapes(const LogProbabilities& log) {
    require(log.logits && log.logits.type == DataType::F32 && log.output.type == DataType::F32, "logits are F32");
    require(!log.tokens || (log.tokens.type == DataType::I32 && log.tokens.rows == log.logits.rows),
            "LogProbabilities has a row of tokens for each row of logits");
    require(isMatrix(log.output, log.logits.rows, log.tokens ? log.tokens.columns : log.logits.columns),
            "LogProbabilities has an output for each token");
}

void checkShapes(const BeginStep& step) {
    const int64_t sequences = step.lengths.count();
    const int64_t rows = sequences * step.rowsPerSequence;
    require(rows > 0 && isList(step.lengths, DataType::I32, sequences) &&
                isOptionalList(step.anchors, DataType::I32, sequences) &&
                isOptionalList(step.ends, DataType::I32, sequences),
            "BeginStep has a length, an anchor and an end for each sequence");
    require(isOptionalList(step.tokens, DataType::I32, rows) && isOptionalList(step.positions, DataType::I32, rows),
            "BeginStep has a token and a position for each row");
}

void checkShapes(const Accept& step) {
    const int64_t sequences = step.lengths.count();
    require(sequences > 0 && isList(step.lengths, DataType::I32, sequences) &&
                isList(step.anchors, DataType::I32, sequences) &&
                isOptionalList(step.limits, DataType::I32, sequences) &&
                isOptionalList(step.accepted, DataType::I32, sequences) &&
                isOptionalList(step.lastRows, DataType::I32, sequences),
            "Accept's lists have an entry for each sequence");
    const int64_t rows = step.sampled.count();
    require(rows % sequences == 0 && isList(step.sampled, DataType::I32, rows) &&
                (rows == sequences || isList(step.tokens, DataType::I32, rows)),
            "Accept has a token and a sample for each row");
    require(!step.history || (step.history.type == DataType::I32 && step.history.rows == sequences),
            "the history has a row for each sequence");
}

}  // namespace

void validate(const Operation& operation) {
    std::visit([](const auto& chosen) { checkShapes(chosen); }, operation);
}

}  // namespace headcheck::kernels
