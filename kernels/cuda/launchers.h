#pragma once

#include "kernels/cuda/context.h"

namespace headcheck::kernels::cuda {

void run(Context& context, const Fill& fill);
void run(Context& context, const Gather& gather);
void run(Context& context, const Product& product);
void run(Context& context, const AddNorm& norm);
void run(Context& context, const RotateAndCache& rotate);
void run(Context& context, const Experts& experts);
void run(Context& context, const ClusteredHead& head);
void run(Context& context, const Suppress& suppress);
void run(Context& context, const Sample& sample);
void run(Context& context, const LogProbabilities& log);
void run(Context& context, const BeginStep& step);
void run(Context& context, const Accept& step);

/// Whether every row can be read or written in aligned pieces of `elements`. An absent tensor can.
inline bool inPiecesOf(int elements, const Tensor& tensor) {
    return tensor.columns % elements == 0 && tensor.stride % elements == 0 &&
           reinterpret_cast<uintptr_t>(tensor.data) % std::min<int64_t>(16, elements * sizeOf(tensor.type)) == 0;
}

}  // namespace headcheck::kernels::cuda
