#include "tests/kernels/attention/attention_rig.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <random>

#include "kernels/attention/reference.h"

namespace headcheck::kernels {
namespace {

constexpr int kPaddingRows = 3;
constexpr std::size_t kGuardBytes = 4096;

/// Of each 50 positions, those from 7 to 43 are an image.
int imageAt(int position) {
    return position % 50 >= 7 && position % 50 <= 43 ? position / 50 : -1;
}

/// Of keys at the even places, and of values at the odd ones.
std::vector<float> scalesOf(const AttentionCase& given) {
    std::vector<float> scales;
    for (int head = 0; head < given.kvHeads; ++head) {
        scales.push_back(given.scaled ? 0.75F + 0.125F * static_cast<float>(head % 3) : 1);
        scales.push_back(given.scaled ? 1.5F - 0.25F * static_cast<float>(head % 4) : 1);
    }
    return scales;
}

std::vector<char> encoded(const std::vector<float>& numbers, AttentionType type) {
    std::vector<char> bytes(numbers.size() * bytesOf(type));
    attention::narrowElements(numbers.data(), bytes.data(), type, std::ssize(numbers));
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
    attention::widenElements(encoded(numbers, type).data(), type, numbers.data(), std::ssize(numbers));
    return numbers;
}

template <typename Element>
Buffer uploaded(Device& device, const std::vector<Element>& elements) {
    Buffer buffer = device.allocate(elements.size() * sizeof(Element));
    if (!elements.empty()) {
        device.upload(buffer.data(), elements.data(), elements.size() * sizeof(Element));
    }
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
    return fmt::format(
        "{}/{}x{}, {} queries ({}), lengths {}, {}, window {}{}{}, page {}, {}-byte cache, scores {}{}{}", queryHeads,
        kvHeads, headSize, queries, fmt::join(ragged, "+"), fmt::join(lengths, "+"), mask.causal ? "causal" : "open",
        mask.window, mask.windowFromFirstQuery ? " from the first" : "", mask.images > 0 ? ", images" : "", pageSize,
        bytesOf(cache), scoreDeviation, interleaved ? ", interleaved" : "",
        activations == AttentionType::Float16 ? ", fp16" : "");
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
    if (given.interleaved) {
        const std::int64_t token = std::int64_t{2} * given.kvHeads * given.headSize;
        problem_.cache.strides = {given.pageSize * token + 128, std::int64_t{2} * given.headSize, token};
    }
    starts_ = {0};
    for (int sequence = 0; sequence < batch; ++sequence) {
        starts_.push_back(starts_.back() + (given.ragged.empty() ? given.queries : given.ragged[sequence]));
    }
    problem_.raggedRows = given.ragged.empty() ? 0 : starts_.back() + kPaddingRows;
    problem_.mask.images = given.mask.images > 0 ? maxKeys / 50 + 2 : 0;
    pageTable_.resize(problem_.cache.poolPages);
    std::iota(pageTable_.begin(), pageTable_.end(), 0);
    std::ranges::shuffle(pageTable_, std::mt19937(maxKeys));

    std::uint64_t state = maxKeys;
    queries_ = randomNumbers(problem_.rows() * queryStride_, given.scoreDeviation, given.activations, state);
    for (int token = 1; token <= problem_.rows(); ++token) {
        std::fill_n(&queries_[token * queryStride_ - 24], 24, NAN);
    }
    for (const int length : given.lengths) {
        const std::size_t count = static_cast<std::size_t>(length) * given.kvHeads * given.headSize;
        keys_.push_back(randomNumbers(count, 1, given.cache, state));
        values_.push_back(randomNumbers(count, 1, given.cache, state));
        for (int image = 0; image < problem_.mask.images; ++image) {
            const bool used = image * 50 < length;
            images_.insert(images_.end(), {used ? image * 50 + 7 : 0, used ? image * 50 + 43 : 0});
        }
    }
}

bool AttentionRig::sees(int sequence, int token, int key) const {
    const AttentionMask& mask = case_.mask;
    const int firstQuery = case_.lengths[sequence] - queriesOf(sequence);
    const int position = firstQuery + token;
    if (position < 0) {
        return false;
    }
    if (mask.window > 0 &&
        (mask.windowFromFirstQuery ? key < firstQuery - mask.window : position - key >= mask.window)) {
        return false;
    }
    if (mask.causal) {
        return key <= position || (mask.images > 0 && imageAt(position) >= 0 && imageAt(position) == imageAt(key));
    }
    return mask.window == 0 || mask.windowFromFirstQuery || key - position < mask.window;
}

std::int64_t AttentionRig::valuesOffset() const {
    const KvLayout& layout = problem_.cache;
    return case_.interleaved ? case_.headSize
                             : layout.poolPages * layout.stridesFor(case_.kvHeads, case_.headSize).page;
}

std::vector<char> AttentionRig::pools() const {
    const KvLayout& layout = problem_.cache;
    const int size = case_.headSize;
    const std::int64_t elements =
        layout.poolPages * layout.stridesFor(case_.kvHeads, size).page * (case_.interleaved ? 1 : 2);
    std::vector<char> bytes(elements * bytesOf(layout.type), '\xff');
    for (int sequence = 0; sequence < problem_.batch; ++sequence) {
        const int length = case_.lengths[sequence];
        for (int key = 0; key < length && queriesOf(sequence) > 0; ++key) {
            const bool live = key >= length - queriesOf(sequence) || sees(sequence, 0, key);
            for (int head = 0; live && head < case_.kvHeads; ++head) {
                const std::int64_t offset =
                    kvOffset(layout, &pageTable_[sequence * layout.pagesPerSequence], key, head, case_.kvHeads, size);
                const int source = (key * case_.kvHeads + head) * size;
                attention::narrowElements(&keys_[sequence][source], &bytes[offset * bytesOf(layout.type)], layout.type,
                                          size);
                attention::narrowElements(&values_[sequence][source],
                                          &bytes[(valuesOffset() + offset) * bytesOf(layout.type)], layout.type, size);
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
    const std::size_t rowSize = std::size_t{1} * case_.queryHeads * case_.headSize;
    result.output.resize(starts_.back() * rowSize);
    std::vector<char> bytes(problem_.rows() * rowSize * bytesOf(case_.activations));
    std::vector<std::int32_t> shorter = case_.lengths;
    std::ranges::for_each(shorter, [&](std::int32_t& length) { length = std::max(length - shortenBy, 0); });

    const Buffer queries = uploaded(device, encoded(queries_, case_.activations));
    const Buffer cache = uploaded(device, pools());
    const Buffer scales = uploaded(device, scalesOf(case_));
    const auto* scale = static_cast<const float*>(scales.data());
    const Buffer pageTable = uploaded(device, pageTable_);
    const Buffer lengths = uploaded(device, shorter);
    const Buffer starts = uploaded(device, starts_);
    const Buffer images = uploaded(device, images_);
    const Guarded output(device, bytes.size());
    const Guarded workspace(device, attentionWorkspaceBytes(target));
    const AttentionTensors tensors{.query = queries.data(),
                                   .queryStride = queryStride_,
                                   .output = output.data(),
                                   .keys = cache.data(),
                                   .values = static_cast<char*>(cache.data()) + valuesOffset() * bytesOf(case_.cache),
                                   .keyScales = {case_.scaled ? scale : nullptr, 2},
                                   .valueScales = {case_.scaled ? scale + 1 : nullptr, 2},
                                   .pageTable = static_cast<const std::int32_t*>(pageTable.data()),
                                   .lengths = static_cast<const std::int32_t*>(lengths.data()),
                                   .queryStarts = static_cast<const std::int32_t*>(starts.data()),
                                   .images = static_cast<const std::int32_t*>(images.data()),
                                   .workspace = workspace.data()};
    attend(backend, problem_, tensors, target);
    if (shortenBy > 0) {
        const Graph replay = device.capture([&] { attend(backend, problem_, tensors, target); });
        device.upload(lengths.data(), case_.lengths.data(), lengths.bytes());
        replay();
        device.synchronize();
    }

    device.download(bytes.data(), output.data(), bytes.size());
    attention::widenElements(bytes.data(), case_.activations, result.output.data(), std::ssize(result.output));
    result.guardsIntact = output.intact() && workspace.intact() &&
                          std::all_of(bytes.begin() + std::ssize(result.output) * bytesOf(case_.activations),
                                      bytes.end(), [](char byte) { return byte == '\xff'; });
    result.reported = attentionError(problem_, tensors, target, 2);
    return result;
}

std::vector<float> AttentionRig::byDefinition() const {
    const int size = case_.headSize;
    const std::vector<float> scales = scalesOf(case_);
    std::vector<float> output;
    for (int row = 0; row < starts_.back() * case_.queryHeads; ++row) {
        const int head = row % case_.queryHeads;
        const int token = row / case_.queryHeads;
        const auto sequence = static_cast<int>(std::ranges::upper_bound(starts_, token) - starts_.begin() - 1);
        const int kvHead = head * case_.kvHeads / case_.queryHeads;
        const float* query = &queries_[token * queryStride_ + head * size];
        std::vector<double> sums(size);
        double total = 0;
        for (int key = 0; key < case_.lengths[sequence]; ++key) {
            if (sees(sequence, token - starts_[sequence], key)) {
                const int offset = (key * case_.kvHeads + kvHead) * size;
                const double product = std::inner_product(query, query + size, &keys_[sequence][offset], 0.0);
                const double weight = std::exp(product * problem_.scale * scales[2 * kvHead]);
                total += weight;
                for (int i = 0; i < size; ++i) {
                    sums[i] += weight * values_[sequence][offset + i] * scales[2 * kvHead + 1];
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
