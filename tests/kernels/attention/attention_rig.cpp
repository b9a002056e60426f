#include "tests/kernels/attention/attention_rig.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

namespace headcheck::kernels {
namespace {

constexpr float kKeyScale = 0.75F;
constexpr std::size_t kGuardBytes = 4096;

/// Of each 50 positions, those from 7 to 43 are an image.
int imageAt(int position) {
    return position % 50 >= 7 && position % 50 <= 43 ? position / 50 : -1;
}

DataType dataTypeOf(AttentionType type) {
    return type == AttentionType::Float32 ? DataType::F32 : type == AttentionType::Fp8 ? DataType::Fp8 : DataType::Bf16;
}

std::vector<char> encoded(const std::vector<float>& numbers, AttentionType type) {
    std::vector<char> bytes(numbers.size() * bytesOf(type));
    fromFloats(numbers.data(), bytes.data(), dataTypeOf(type), std::ssize(numbers));
    return bytes;
}

/// Numbers that `type` holds exactly.
std::vector<float> randomNumbers(std::size_t count, float deviation, AttentionType type, std::uint64_t& state) {
    std::vector<float> numbers(count);
    const float step = deviation * std::sqrt(12.0F) / 65536;
    for (float *next = numbers.data(), *end = next + count; next != end; ++next) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        *next = (static_cast<float>(state >> 48) - 32768) * step;
    }
    toFloats(encoded(numbers, type).data(), dataTypeOf(type), numbers.data(), std::ssize(numbers));
    return numbers;
}

template <typename Element>
Buffer uploaded(Device& device, const std::vector<Element>& elements) {
    Buffer buffer = device.allocate(elements.size() * sizeof(Element));
    device.upload(buffer.data(), elements.data(), elements.size() * sizeof(Element));
    return buffer;
}

/// NaN between two guards.
class Guarded {
public:
    Guarded(Device& device, std::size_t bytes)
        : device_(device), bytes_(bytes), buffer_(device.allocate(bytes + 2 * kGuardBytes)) {
        device.fillBytes(buffer_.data(), 0x5a, bytes + 2 * kGuardBytes);
        device.fillBytes(data(), 0xff, bytes);
    }

    char* data() const { return static_cast<char*>(buffer_.data()) + kGuardBytes; }

    bool intact() const {
        std::vector<char> guards(2 * kGuardBytes);
        device_.download(guards.data(), buffer_.data(), kGuardBytes);
        device_.download(&guards[kGuardBytes], data() + bytes_, kGuardBytes);
        return guards == std::vector<char>(guards.size(), 0x5a);
    }

private:
    Device& device_;
    std::size_t bytes_;
    Buffer buffer_;
};

}  // namespace

std::string AttentionCase::name() const {
    return fmt::format("{}/{}x{}, {} queries, lengths {}, {}, window {}{}{}, page {}, {}-byte cache, scores {}",
                       queryHeads, kvHeads, headSize, queries, fmt::join(lengths, "+"), mask.causal ? "causal" : "open",
                       mask.window, mask.windowFromFirstQuery ? " from the first" : "",
                       mask.imageBlocks ? ", images" : "", pageSize, bytesOf(cache), scoreDeviation);
}

AttentionRig::AttentionRig(const AttentionCase& given)
    : case_(given), queryStride_(given.queryHeads * given.headSize + 24) {
    const int batch = static_cast<int>(given.lengths.size());
    const int maxKeys = std::max(given.maxKeys, std::ranges::max(given.lengths));
    const int pages = given.mask.window > 0 ? ringPages(given.mask.window, given.queries, given.pageSize)
                                            : static_cast<int>(ceilDiv(maxKeys, given.pageSize));
    problem_ = {batch,
                given.queries,
                maxKeys,
                given.queryHeads,
                given.kvHeads,
                given.headSize,
                1 / std::sqrt(static_cast<float>(given.headSize)),
                given.mask,
                {given.cache, given.pageSize, pages, pages * batch},
                given.activations};
    pageTable_.resize(problem_.cache.poolPages);
    std::iota(pageTable_.begin(), pageTable_.end(), 0);
    std::ranges::shuffle(pageTable_, std::mt19937(maxKeys));

    std::uint64_t state = maxKeys;
    queries_ = randomNumbers(batch * given.queries * queryStride_, given.scoreDeviation, given.activations, state);
    for (int token = 1; token <= batch * given.queries; ++token) {
        std::fill_n(&queries_[token * queryStride_ - 24], 24, NAN);
    }
    for (const int length : given.lengths) {
        const std::size_t count = static_cast<std::size_t>(length) * given.kvHeads * given.headSize;
        keys_.push_back(randomNumbers(count, 1, given.cache, state));
        values_.push_back(randomNumbers(count, 1, given.cache, state));
        for (int position = length - given.queries; position < length; ++position) {
            blockEnds_.push_back(imageAt(position) >= 0 ? position / 50 * 50 + 43 : 0);
        }
    }
}

bool AttentionRig::sees(int sequence, int token, int key) const {
    const AttentionMask& mask = case_.mask;
    const int firstQuery = case_.lengths[sequence] - case_.queries;
    const int position = firstQuery + token;
    if (position < 0) {
        return false;
    }
    if (mask.window > 0 &&
        (mask.windowFromFirstQuery ? key < firstQuery - mask.window : position - key >= mask.window)) {
        return false;
    }
    if (mask.causal) {
        return key <= position || (mask.imageBlocks && imageAt(position) >= 0 && imageAt(position) == imageAt(key));
    }
    return mask.window == 0 || mask.windowFromFirstQuery || key - position < mask.window;
}

std::vector<char> AttentionRig::pool(const std::vector<std::vector<float>>& sequences) const {
    const KvLayout& layout = problem_.cache;
    const int size = case_.headSize;
    std::vector<char> bytes(
        std::size_t{1} * layout.poolPages * layout.pageSize * case_.kvHeads * size * bytesOf(layout.type), '\xff');
    for (int sequence = 0; sequence < problem_.batch; ++sequence) {
        const int length = case_.lengths[sequence];
        for (int key = 0; key < length; ++key) {
            const bool live = key >= length - case_.queries || sees(sequence, 0, key);
            for (int head = 0; live && head < case_.kvHeads; ++head) {
                const std::int64_t offset =
                    kvOffset(layout, &pageTable_[sequence * layout.pagesPerSequence], key, head, case_.kvHeads, size);
                fromFloats(&sequences[sequence][(key * case_.kvHeads + head) * size],
                           &bytes[offset * bytesOf(layout.type)], dataTypeOf(layout.type), size);
            }
        }
    }
    return bytes;
}

AttentionRig::Result AttentionRig::run(Device& device, AttentionBackend backend, int shortenBy) const {
    AttentionDevice target = device.attentionDevice();
    if (case_.multiprocessors > 0) {
        target.multiprocessors = case_.multiprocessors;
    }
    Result result;
    result.output.resize(std::size_t{1} * problem_.batch * case_.queries * case_.queryHeads * case_.headSize);
    std::vector<char> bytes(result.output.size() * bytesOf(case_.activations));
    std::vector<std::int32_t> shorter = case_.lengths;
    std::ranges::for_each(shorter, [&](std::int32_t& length) { length -= shortenBy; });

    const Buffer queries = uploaded(device, encoded(queries_, case_.activations));
    const Buffer keys = uploaded(device, pool(keys_));
    const Buffer values = uploaded(device, pool(values_));
    const Buffer pageTable = uploaded(device, pageTable_);
    const Buffer lengths = uploaded(device, shorter);
    const Buffer blockEnds = uploaded(device, blockEnds_);
    const Guarded output(device, bytes.size());
    const Guarded workspace(device, attentionWorkspaceBytes(target));
    const AttentionTensors tensors{.query = queries.data(),
                                   .queryStride = queryStride_,
                                   .output = output.data(),
                                   .keys = keys.data(),
                                   .values = values.data(),
                                   .keyScale = kKeyScale,
                                   .valueScale = case_.valueScale,
                                   .pageTable = static_cast<const std::int32_t*>(pageTable.data()),
                                   .lengths = static_cast<const std::int32_t*>(lengths.data()),
                                   .blockEnds = static_cast<const std::int32_t*>(blockEnds.data()),
                                   .workspace = workspace.data()};
    attend(backend, problem_, tensors, target);
    if (shortenBy > 0) {
        const Graph replay = device.capture([&] { attend(backend, problem_, tensors, target); });
        device.upload(lengths.data(), case_.lengths.data(), lengths.bytes());
        replay();
        device.synchronize();
    }

    device.download(bytes.data(), output.data(), bytes.size());
    toFloats(bytes.data(), dataTypeOf(case_.activations), result.output.data(), std::ssize(result.output));
    result.guardsIntact = output.intact() && workspace.intact();
    result.reported = attentionError(problem_, tensors, target, 2);
    return result;
}

std::vector<float> AttentionRig::byDefinition() const {
    const int size = case_.headSize;
    std::vector<float> output;
    for (int row = 0; row < problem_.batch * case_.queries * case_.queryHeads; ++row) {
        const int head = row % case_.queryHeads;
        const int token = row / case_.queryHeads;
        const int sequence = token / case_.queries;
        const float* query = &queries_[token * queryStride_ + head * size];
        std::vector<double> sums(size);
        double total = 0;
        for (int key = 0; key < case_.lengths[sequence]; ++key) {
            if (sees(sequence, token % case_.queries, key)) {
                const int offset = (key * case_.kvHeads + head * case_.kvHeads / case_.queryHeads) * size;
                const double product = std::inner_product(query, query + size, &keys_[sequence][offset], 0.0);
                const double weight = std::exp(product * problem_.scale * kKeyScale);
                total += weight;
                for (int i = 0; i < size; ++i) {
                    sums[i] += weight * values_[sequence][offset + i] * case_.valueScale;
                }
            }
        }
        for (const double sum : sums) {
            output.push_back(total > 0 ? static_cast<float>(sum / total) : 0);
        }
    }
    return output;
}

double worstRowError(const std::vector<float>& got, const std::vector<float>& wanted, int width) {
    double worst = 0;
    for (std::size_t first = 0; first < wanted.size(); first += width) {
        const float* left = &got.at(first);
        const float* right = &wanted[first];
        double noise = 0;
        double signal = 1e-30;
        for (int i = 0; i < width; ++i) {
            noise += (left[i] - right[i]) * (left[i] - right[i]);
            signal += right[i] * right[i];
        }
        worst = std::isfinite(noise) ? std::max(worst, noise / signal) : std::numeric_limits<double>::infinity();
    }
    return worst;
}

}  // namespace headcheck::kernels
