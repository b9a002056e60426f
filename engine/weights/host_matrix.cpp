#include "engine/weights/host_matrix.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <numeric>

namespace headcheck {
namespace {

// A cache line of the transposed matrix.
constexpr std::int64_t kTileWords = 16;
// AWQ puts outputs 0, 2, 4, 6, 1, 3, 5, 7 into nibbles 0 to 7.
constexpr std::array<int, 8> kAwqNibbleOfRow{0, 4, 1, 5, 2, 6, 3, 7};

// Afterwards nibble j of word i is what nibble i of word j was.
void transposeNibbles(std::array<std::uint32_t, 8>& words) {
    constexpr std::array<std::uint32_t, 3> kLowHalves{0x0f0f0f0f, 0x00ff00ff, 0x0000ffff};
    for (int stage = 0; stage < 3; ++stage) {
        const int distance = 1 << stage;
        for (int low = 0; low < 8; ++low) {
            if ((low & distance) == 0) {
                const std::uint32_t change = ((words[low] >> 4 * distance) ^ words[low + distance]) & kLowHalves[stage];
                words[low] ^= change << 4 * distance;
                words[low + distance] ^= change;
            }
        }
    }
}

std::uint8_t zeroPointOf(const StoredMatrix& stored, std::int64_t row, std::int64_t group) {
    const std::int64_t word = stored.layout == Int4Layout::CompressedTensors
                                  ? row / 8 * stored.groups + group
                                  : group * kernels::ceilDiv(stored.rows, 8) + row / 8;
    const std::int64_t nibble = stored.layout == Int4Layout::Awq ? kAwqNibbleOfRow[row % 8] : row % 8;
    return ((stored.zeros->at<std::uint32_t>(word) >> 4 * nibble) & 15) + stored.zeroOffset;
}

}  // namespace

std::int64_t groupSizeWithin(const StoredMatrix& stored, Share columns) {
    const std::int64_t packed = stored.format == kernels::WeightFormat::Nvfp4  ? 16
                                : stored.format == kernels::WeightFormat::Int4 ? 8
                                                                               : 1;
    if (columns.first % packed != 0) {
        stored.data.refuse(
            fmt::format("packs {} columns together, so ranks cannot split it at column {}", packed, columns.first));
    }
    const bool regrouped = stored.groupSize > 0 && stored.groupOfColumn.empty();
    return regrouped ? std::gcd(stored.groupSize, columns.first) : stored.groupSize;
}

HostMatrix::HostMatrix(const StoredMatrix& stored, Share rows, Share columns)
    : rows_(rows),
      columns_(columns),
      weight_{.format = stored.format,
              .rows = rows.count,
              .columns = columns.count,
              .groupSize = groupSizeWithin(stored, columns),
              .globalScale = stored.globalScale} {
    switch (stored.format) {
    case kernels::WeightFormat::Bf16:
        if (stored.int8) {
            widenInt8(stored);
        } else if (stored.data.type == "BF16") {
            pointIntoFile(stored, 16);
        } else {
            roundToBf16(stored);
        }
        break;
    case kernels::WeightFormat::Fp8:
        pointIntoFile(stored, 8);
        gatherScales(stored);
        break;
    case kernels::WeightFormat::Int4:
        if (stored.layout == Int4Layout::Gptq) {
            transposeGptq(stored);
        } else if (stored.layout == Int4Layout::Awq) {
            transposeAwq(stored);
        } else {
            pointIntoFile(stored, 4);
        }
        gatherScales(stored);
        break;
    case kernels::WeightFormat::Nvfp4:
        pointIntoFile(stored, 4);
        gatherBlockScales(stored);
        break;
    }
}

void HostMatrix::pointIntoFile(const StoredMatrix& stored, int bits) {
    weight_.rowBytes = std::ssize(stored.data.bytes) / stored.rows;
    weight_.data = stored.data.bytes.data() + rows_.first * weight_.rowBytes + columns_.first * bits / 8;
}

void HostMatrix::roundToBf16(const StoredMatrix& stored) {
    rounded_.resize(rows_.count * columns_.count);
    std::vector<float> values(columns_.count);
    for (std::int64_t row = 0; row < rows_.count; ++row) {
        stored.data.readFloats((rows_.first + row) * stored.columns + columns_.first, columns_.count, values.data());
        std::ranges::transform(values, rounded_.begin() + row * columns_.count, kernels::toBf16);
    }
    weight_.data = rounded_.data();
    weight_.rowBytes = columns_.count * 2;
}

void HostMatrix::widenInt8(const StoredMatrix& stored) {
    const bool gptq = stored.layout == Int4Layout::Gptq;
    std::vector<float> scales(stored.scales.count());
    stored.scales.readFloats(0, std::ssize(scales), scales.data());
    const std::int64_t rowBytes = kernels::roundUp(stored.columns, 4);
    const std::int64_t zeroBytes = kernels::roundUp(stored.rows, 4);
    rounded_.reserve(rows_.count * columns_.count);
    for (std::int64_t row = rows_.first; row < rows_.first + rows_.count; ++row) {
        for (std::int64_t column = columns_.first; column < columns_.first + columns_.count; ++column) {
            const std::int64_t group = !stored.groupOfColumn.empty() ? stored.groupOfColumn[column]
                                       : stored.groups > 1           ? column / stored.groupSize
                                                                     : 0;
            const std::int64_t at = gptq ? (column / 4 * stored.rows + row) * 4 + column % 4 : row * rowBytes + column;
            const std::int64_t zeroAt =
                gptq ? group * zeroBytes + row : (row / 4 * stored.groups + group) * 4 + row % 4;
            const int zero = stored.zeros ? stored.zeros->at<std::uint8_t>(zeroAt) + stored.zeroOffset : 128;
            const float scale = scales[gptq ? group * stored.rows + row : row * stored.groups + group];
            rounded_.push_back(kernels::toBf16(static_cast<float>(stored.data.at<std::uint8_t>(at) - zero) * scale));
        }
    }
    weight_.data = rounded_.data();
    weight_.rowBytes = columns_.count * 2;
}

void HostMatrix::transposeGptq(const StoredMatrix& stored) {
    const std::int64_t width = kernels::ceilDiv(columns_.count, 8);
    words_.resize(rows_.count * width);
    for (std::int64_t tile = 0; tile < width; tile += kTileWords) {
        for (std::int64_t row = 0; row < rows_.count; ++row) {
            for (std::int64_t word = tile; word < std::min(tile + kTileWords, width); ++word) {
                words_[row * width + word] =
                    stored.data.at<std::uint32_t>((columns_.first / 8 + word) * stored.rows + rows_.first + row);
            }
        }
    }
    weight_.data = words_.data();
    weight_.rowBytes = width * 4;
}

void HostMatrix::transposeAwq(const StoredMatrix& stored) {
    const std::int64_t width = kernels::ceilDiv(columns_.count, 8);
    const std::int64_t storedWidth = kernels::ceilDiv(stored.rows, 8);
    const std::int64_t end = rows_.first + rows_.count;
    words_.resize(rows_.count * width);
    const auto moveEightByEight = [&](std::int64_t eighth, std::int64_t word) {
        std::array<std::uint32_t, 8> square{};
        const std::int64_t column = columns_.first + word * 8;
        for (std::int64_t index = 0; index < std::min<std::int64_t>(8, stored.columns - column); ++index) {
            square[index] = stored.data.at<std::uint32_t>((column + index) * storedWidth + eighth);
        }
        transposeNibbles(square);
        for (std::int64_t row = std::max(eighth * 8, rows_.first); row < std::min(eighth * 8 + 8, end); ++row) {
            words_[(row - rows_.first) * width + word] = square[kAwqNibbleOfRow[row % 8]];
        }
    };
    for (std::int64_t tile = 0; tile < width; tile += kTileWords) {
        for (std::int64_t eighth = rows_.first / 8; eighth * 8 < end; ++eighth) {
            for (std::int64_t word = tile; word < std::min(tile + kTileWords, width); ++word) {
                moveEightByEight(eighth, word);
            }
        }
    }
    weight_.data = words_.data();
    weight_.rowBytes = width * 4;
}

void HostMatrix::gatherScales(const StoredMatrix& stored) {
    std::vector<std::int64_t> storedGroups;
    if (!stored.groupOfColumn.empty() || stored.groups == 1) {
        storedGroups.resize(stored.groups);
        std::iota(storedGroups.begin(), storedGroups.end(), 0);
    } else {
        for (std::int64_t column = 0; column < columns_.count; column += weight_.groupSize) {
            storedGroups.push_back((columns_.first + column) / stored.groupSize);
        }
    }
    if (!stored.groupOfColumn.empty()) {
        const auto first = stored.groupOfColumn.begin() + columns_.first;
        groupOfColumn_.assign(first, first + columns_.count);
    }

    std::vector<float> all(stored.scales.count());
    stored.scales.readFloats(0, std::ssize(all), all.data());
    const bool byGroup = stored.layout != Int4Layout::CompressedTensors;
    scales_.reserve(rows_.count * storedGroups.size());
    for (std::int64_t row = rows_.first; row < rows_.first + rows_.count; ++row) {
        const std::int64_t rowStart = row / stored.blockRows * stored.groups;
        for (const std::int64_t group : storedGroups) {
            scales_.push_back(all[byGroup ? group * stored.rows + row : rowStart + group]);
            if (stored.zeros) {
                zeros_.push_back(zeroPointOf(stored, row, group));
            }
        }
    }
    if (std::ranges::all_of(zeros_, [](std::uint8_t zero) { return zero == 8; })) {
        zeros_ = {};
    }
    weight_.scales = scales_;
    weight_.zeros = zeros_;
    weight_.groupOfColumn = groupOfColumn_;
}

void HostMatrix::gatherBlockScales(const StoredMatrix& stored) {
    for (std::int64_t row = rows_.first; row < rows_.first + rows_.count; ++row) {
        const std::string_view scales =
            stored.scales.bytes.substr(row * stored.groups + columns_.first / 16, weight_.groups());
        blockScales_.insert(blockScales_.end(), scales.begin(), scales.end());
    }
    weight_.fp8Scales = blockScales_;
}

}  // namespace headcheck
