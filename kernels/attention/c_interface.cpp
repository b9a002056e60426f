#include "kernels/attention/c_interface.h"

#include <stdexcept>
#include <string>

#include "kernels/attention.h"

namespace headcheck::kernels {
namespace {

thread_local std::string lastAttentionError;

void attendAsCalled(const HeadcheckAttentionCall& call) {
    const auto number = [](std::int64_t value) { return static_cast<int>(value); };
    const AttentionProblem problem{
        .batch = number(call.sequences),
        .queries = number(call.mostQueries),
        .maxKeys = number(call.mostKeys),
        .queryHeads = number(call.queryHeads),
        .kvHeads = number(call.kvHeads),
        .headSize = number(call.headSize),
        .scale = static_cast<float>(call.scale),
        .mask = {.causal = call.causal != 0, .window = number(call.window), .images = number(call.imagesPerSequence)},
        .cache = {.type = static_cast<AttentionType>(call.cacheType),
                  .pageSize = number(call.pageSize),
                  .pagesPerSequence = number(call.pagesPerSequence),
                  .poolPages = number(call.pages),
                  .strides = {call.pageStride, call.headStride, call.tokenStride}},
        .activations = static_cast<AttentionType>(call.queryType),
        .raggedRows = number(call.rows)};
    const AttentionTensors tensors{.query = call.query,
                                   .queryStride = call.queryStride,
                                   .output = call.output,
                                   .keys = call.keys,
                                   .values = call.values,
                                   .keyScales = {call.keyScales, number(call.scaleStride)},
                                   .valueScales = {call.valueScales, number(call.scaleStride)},
                                   .pageTable = call.pageTable,
                                   .lengths = call.lengths,
                                   .queryStarts = call.queryStarts,
                                   .images = call.images,
                                   .workspace = call.workspace};
    if (call.rows > 0) {
        attend(static_cast<AttentionBackend>(call.backend), problem, tensors,
               {call.capability > 0, number(call.capability), number(call.multiprocessors), number(call.sharedBytes),
                call.stream});
    }
}

}  // namespace
}  // namespace headcheck::kernels

int headcheckAttend(const HeadcheckAttentionCall* call) try {
    headcheck::kernels::attendAsCalled(*call);
    return 0;
} catch (const std::invalid_argument& refusal) {
    headcheck::kernels::lastAttentionError = refusal.what();
    return 1;
} catch (const std::exception& failure) {
    headcheck::kernels::lastAttentionError = failure.what();
    return 2;
}

const char* headcheckAttentionError() {
    return headcheck::kernels::lastAttentionError.c_str();
}

std::size_t headcheckAttentionWorkspaceBytes(int multiprocessors) {
    return headcheck::kernels::attentionWorkspaceBytes({.cuda = true, .multiprocessors = multiprocessors});
}
