#pragma once

// How the packed product on Hopper divides its work, and how a tile's sums become output.
//
// A tile is two halves of 128 weight rows (gates and their ups, if it is gated) by up to 128 tokens. Blocks take whole
// tiles while there is one for each. The steps of the remaining tiles are shared out evenly, whichever tile they belong
// to; their sums go to memory, and a second kernel adds them in a fixed order.

#include <cuda.h>

#include "kernels/cuda/access.cuh"
#include "kernels/cuda/products.h"
#include "kernels/formulas.h"

namespace headcheck::kernels::cuda::packed {

constexpr int kHalfRows = 128;
constexpr int kStepColumns = 128;
constexpr int kSummers = 256;  ///< Threads that hold sums: a warp has 16 rows of each half.

struct Job {
    CUtensorMap weights;
    CUtensorMap records;
    CUtensorMap input;
    Tensor output;
    Activation activation;
    bool gated;
    float scale;
    float rowFactor;
    Fp8Scales scales;
    const Segment* segments;
    int weightRows;  ///< Of one expert.
    int recordBytes;
    int stepRecordBytes;  ///< For 16 rows.
    int chunksPerSlotLog;
    int tileTokens;
    int tokenTiles;
    int rowTiles;
    int steps;  ///< Of one tile.
    int wholeTiles;
    int sharedSteps;
    int sharers;       ///< Blocks that share those steps. None has more than a tile's, so it has two pieces at most.
    float4* partials;  ///< [sharer][2 pieces][8 tokens][half][summer]

    __device__ int firstStepOf(int sharer) const { return sharer * sharedSteps / sharers; }
    __device__ int sharerOf(int step) const { return ((step + 1) * sharers - 1) / sharedSteps; }
    __device__ float4* partialsOf(int piece, int octet) const {
        return partials + (piece * tileTokens / 8 + octet) * 2 * kSummers + threadIdx.x;
    }
};

struct Tile {
    Segment tokens;
    int firstRow;

    __device__ Tile(const Job& job, int index) {
        if (job.segments != nullptr) {
            const int4 words = __ldcg(reinterpret_cast<const int4*>(job.segments + index / job.rowTiles));
            tokens = {words.x, words.y, words.z};
            firstRow = index % job.rowTiles;
        } else {
            const int first = index % job.tokenTiles * job.tileTokens;
            tokens = {0, first, min(job.tileTokens, static_cast<int>(job.output.rows) - first)};
            firstRow = index / job.tokenTiles;
        }
        firstRow *= job.gated ? kHalfRows : 2 * kHalfRows;
    }

    __device__ int firstRowOf(const Job& job, int half) const {
        return firstRow + half * (job.gated ? job.weightRows / 2 : kHalfRows);
    }
};

/// Walks a block's pieces of work: its whole tiles, and then its share of the others.
struct Piece {
    int tile = -1;
    int firstStep = 0;
    int endStep = 0;
    int place = -1;  ///< Among the partials; -1 for a whole tile.

    __device__ bool advance(const Job& job) {
        if (place < 0) {
            tile = tile < 0 ? blockIdx.x : tile + gridDim.x;
            endStep = job.steps;
            if (tile < job.wholeTiles) {
                return true;
            }
        }
        if (blockIdx.x >= job.sharers) {
            return false;
        }
        const int first = place < 0 ? job.firstStepOf(blockIdx.x) : (tile - job.wholeTiles + 1) * job.steps;
        place = place < 0 ? 2 * blockIdx.x : place + 1;
        tile = job.wholeTiles + first / job.steps;
        firstStep = first % job.steps;
        endStep = min(job.steps, firstStep + job.firstStepOf(blockIdx.x + 1) - first);
        return endStep > firstStep;
    }
};

/// For a summer. Of 8 tokens it has, in each half, two neighbours in row lane / 4 and in the row 8 below.
class TileWriter {
public:
    __device__ TileWriter(const Job& job, const Tile& tile) : job_(job), tile_(tile) {
        for (int part = 0; part < 4; ++part) {
            const int row = tile.firstRowOf(job, part / 2) + warpRow() + part % 2 * 8 + threadIdx.x % kWarp / 4;
            rowScales_[part] = job.scales.ofWeight[tile.tokens.expert * job.weightRows + min(row, job.weightRows - 1)] *
                               job.rowFactor * (job.gated && part >= 2 ? 1 : job.scale);
        }
    }

    __device__ __forceinline__ void write(int octet, const float4& first, const float4& second) const {
        float values[8] = {first.x, first.y, first.z, first.w, second.x, second.y, second.z, second.w};
        for (int odd = 0; odd < 2; ++odd) {
            const int token = min(8 * octet + threadIdx.x % 4 * 2 + odd, tile_.tokens.count - 1);
            const float scale = job_.scales.ofInput != nullptr ? job_.scales.ofInput[tile_.tokens.first + token] : 1;
            for (int part = 0; part < 4; ++part) {
                values[2 * part + odd] *= rowScales_[part] * scale;
            }
        }
        if (job_.gated) {
            for (int at = 0; at < 4; ++at) {
                values[at] = activate(job_.activation, values[at]) * values[4 + at];
            }
        } else {
            store(octet, kHalfRows, values + 4);
        }
        store(octet, 0, values);
    }

private:
    __device__ static int warpRow() { return threadIdx.x / kWarp * 16; }

    /// Turned about, so that four lanes write a token's 16 columns.
    __device__ __forceinline__ void store(int octet, int offset, const float* values) const {
        uint32_t words[2] = {packBf16(values[0], values[1]), packBf16(values[2], values[3])};
        for (uint32_t& word : words) {
            asm volatile("movmatrix.sync.aligned.m8n8.trans.b16 %0, %0;" : "+r"(word));
        }
        trade(words[0], words[1], 1);
        const int token = 8 * octet + threadIdx.x % kWarp / 4;
        const int column = tile_.firstRow + offset + warpRow() + threadIdx.x % 2 * 8 + threadIdx.x % 4 / 2 * 4;
        if (token < tile_.tokens.count && column < job_.output.columns) {
            *reinterpret_cast<uint2*>(static_cast<uint16_t*>(job_.output.data) +
                                      (tile_.tokens.first + token) * job_.output.stride +
                                      column) = {words[0], words[1]};
        }
    }

    const Job& job_;
    Tile tile_;
    float rowScales_[4];
};

}  // namespace headcheck::kernels::cuda::packed
