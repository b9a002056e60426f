// RotateAndCache. A warp takes one head, and a lane four neighbouring pairs at a time. With many rows the warp keeps
// its weights and frequencies, walks down the rows and asks L2 for the later ones early.

#include "kernels/cuda/access.cuh"
#include "kernels/cuda/launchers.h"

namespace headcheck::kernels::cuda {
namespace {

constexpr int kHeadsPerBlock = 4;

__device__ __forceinline__ void loadQuartet(const uint16_t* source, float (&values)[4]) {
    const uint2 pairs = *reinterpret_cast<const uint2*>(source);
    values[0] = lowBf16(pairs.x);
    values[1] = highBf16(pairs.x);
    values[2] = lowBf16(pairs.y);
    values[3] = highBf16(pairs.y);
}

__device__ __forceinline__ void loadQuartet(const Tensor& list, int first, float absent, float (&values)[4]) {
    const float4 loaded =
        list ? *reinterpret_cast<const float4*>(list.row<float>() + first) : float4{absent, absent, absent, absent};
    values[0] = loaded.x;
    values[1] = loaded.y;
    values[2] = loaded.z;
    values[3] = loaded.w;
}

__device__ __forceinline__ void storeQuartet(void* target, AttentionType type, int64_t at, const float (&x)[4]) {
    if (type == AttentionType::Bfloat16) {
        *reinterpret_cast<uint2*>(static_cast<uint16_t*>(target) + at) = {packBf16(x[0], x[1]), packBf16(x[2], x[3])};
    } else if (type == AttentionType::Fp8) {
        *reinterpret_cast<uint32_t*>(static_cast<uint8_t*>(target) + at) =
            narrowFp8(x[0]) | narrowFp8(x[1]) << 8 | narrowFp8(x[2]) << 16 | narrowFp8(x[3]) << 24;
    } else {
        *reinterpret_cast<float4*>(static_cast<float*>(target) + at) = {x[0], x[1], x[2], x[3]};
    }
}

/// The hardware's sine is good only within a turn, so whole turns come off first, with 2 pi in two parts.
__device__ __forceinline__ void turn(float& low, float& high, float angle) {
    const float turns = rintf(angle * 0.15915494309F);
    const float rest = fmaf(turns, 1.74845553e-7F, fmaf(turns, -6.28318548203F, angle));
    const float sine = __sinf(rest);
    const float cosine = __cosf(rest);
    const float turned = low * cosine - high * sine;
    high = high * cosine + low * sine;
    low = turned;
}

template <int kRounds>
__global__ void __launch_bounds__(kHeadsPerBlock* kWarp)
    rotateHeads(const __grid_constant__ RotateAndCache rotate, int queryHeads, int kvHeads) {
    releaseNext();
    const int index = blockIdx.x * kHeadsPerBlock + threadIdx.x / kWarp;
    const bool isQuery = index < queryHeads;
    const bool isValue = index >= queryHeads + kvHeads;
    const int head = isQuery ? index : index - queryHeads - (isValue ? kvHeads : 0);
    const Tensor& source = isQuery ? rotate.queries : isValue ? rotate.values : rotate.keys;
    const Tensor norm = isValue ? Tensor() : isQuery ? rotate.queryNorm : rotate.keyNorm;
    const bool normalizes = isValue ? rotate.normalizeValues : static_cast<bool>(norm);
    const float storedScale =
        isQuery || head >= kvHeads ? 1 : 1 / (isValue ? rotate.valueScales : rotate.keyScales).of(head);
    const int half = rotate.headSize / 2;
    const auto pairOf = [](int round) { return static_cast<int>(round * kWarp + threadIdx.x % kWarp) * 4; };
    float weights[kRounds][2][4] = {};
    float frequencies[kRounds][4] = {};
    for (int round = 0; round < kRounds; ++round) {
        if (pairOf(round) < half) {
            loadQuartet(norm, pairOf(round), 1, weights[round][0]);
            loadQuartet(norm, half + pairOf(round), 1, weights[round][1]);
            loadQuartet(rotate.frequencies, pairOf(round), 0, frequencies[round]);
        }
    }
    awaitPrevious();
    if (isValue && head >= kvHeads) {
        return;
    }
    for (int row = blockIdx.y; row < source.rows; row += gridDim.y) {
        const int position = rotate.positions.row<int32_t>()[row];
        uint16_t* input = static_cast<uint16_t*>(source.data) + row * source.stride + head * rotate.headSize;
        float values[kRounds][2][4] = {};
        float squares = 0;
        for (int round = 0; round < kRounds; ++round) {
            if (pairOf(round) < half) {
                loadQuartet(input + pairOf(round), values[round][0]);
                loadQuartet(input + half + pairOf(round), values[round][1]);
                prefetch(source, row + 2 * gridDim.y, head * rotate.headSize + 2 * pairOf(round));
            }
        }
        if (position < 0 && !isQuery) {
            continue;
        }
        const int32_t* pages = rotate.pagesOfRow(row);
        const int64_t first = isQuery ? 0 : kvOffset(rotate.cache, pages, position, head, kvHeads, rotate.headSize);
        for (int at = 0; at < kRounds * 8; ++at) {
            squares += values[at / 8][at / 4 % 2][at % 4] * values[at / 8][at / 4 % 2][at % 4];
        }
        squares = reduceWarp(squares, Plus());
        const float factor = storedScale * (normalizes ? rsqrtf(squares / rotate.headSize + rotate.epsilon) : 1);
        void* target = isQuery ? input : isValue ? rotate.valuePool : rotate.keyPool;
        const AttentionType type = isQuery ? AttentionType::Bfloat16 : rotate.cache.type;
        for (int round = 0; round < kRounds; ++round) {
            for (int pair = 0; pair < 4; ++pair) {
                values[round][0][pair] *= factor * weights[round][0][pair];
                values[round][1][pair] *= factor * weights[round][1][pair];
                if (!isValue) {
                    turn(values[round][0][pair], values[round][1][pair],
                         __fmul_rn(static_cast<float>(position), frequencies[round][pair]));
                }
            }
            if (pairOf(round) < half) {
                storeQuartet(target, type, first + pairOf(round), values[round][0]);
                storeQuartet(target, type, first + half + pairOf(round), values[round][1]);
            }
        }
    }
}

}  // namespace

void run(Context& context, const RotateAndCache& rotate) {
    for (const Tensor& tensor : {rotate.queries, rotate.keys, rotate.values}) {
        require(!tensor || (tensor.type == DataType::Bf16 && inPiecesOf(4, tensor)), "on a GPU, heads are bf16");
    }
    const auto queryHeads = static_cast<int>(rotate.queries.columns / rotate.headSize);
    const auto kvHeads = static_cast<int>(rotate.keys.columns / rotate.headSize);
    const int64_t blocksPerRow = ceilDiv(queryHeads + 2 * kvHeads, kHeadsPerBlock);
    const bool wide = rotate.headSize > 8 * kWarp;
    const int64_t resident = context.facts().multiprocessors * (wide ? 6 : 8);
    const int64_t rows = std::min(rotate.positions.count(), std::max<int64_t>(1, resident / blocksPerRow));
    RotateAndCache checked = rotate;
    checked.rowsPerSequence = std::max(rotate.rowsPerSequence, 1);
    launch(context, wide ? rotateHeads<2> : rotateHeads<1>, {dim3(blocksPerRow, rows), kHeadsPerBlock * kWarp}, checked,
           queryHeads, kvHeads);
}

}  // namespace headcheck::kernels::cuda
