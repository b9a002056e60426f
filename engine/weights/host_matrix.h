#pragma once

#include <cstdint>
#include <vector>

#include "engine/weights/stored_matrix.h"
#include "kernels/weight.h"

namespace headcheck {

/// The columns that share a scale within a share. A share that starts inside a group gets smaller groups, each with a
/// copy of its scale. Throws InputError for a share that would split a packed word.
std::int64_t groupSizeWithin(const StoredMatrix& stored, Share columns);

/// A share of a stored matrix in the layout that devices take. It points into the file where that is the file's layout.
class HostMatrix {
public:
    HostMatrix(const StoredMatrix& stored, Share rows, Share columns);
    HostMatrix(HostMatrix&&) = default;

    const kernels::HostWeight& weight() const { return weight_; }

private:
    void pointIntoFile(const StoredMatrix& stored, int bits);
    void roundToBf16(const StoredMatrix& stored);
    void widenInt8(const StoredMatrix& stored);
    void transposeGptq(const StoredMatrix& stored);
    void transposeAwq(const StoredMatrix& stored);
    void gatherScales(const StoredMatrix& stored);
    void gatherBlockScales(const StoredMatrix& stored);

    Share rows_;
    Share columns_;
    kernels::HostWeight weight_;
    std::vector<std::uint16_t> rounded_;
    std::vector<std::uint32_t> words_;
    std::vector<float> scales_;
    std::vector<std::uint8_t> zeros_;
    std::vector<std::int32_t> groupOfColumn_;
    std::vector<std::uint8_t> blockScales_;
};

}  // namespace headcheck
