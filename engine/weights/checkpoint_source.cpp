#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "engine/support/error.h"
#include "engine/support/text.h"
#include "engine/weights/checkpoint_files.h"
#include "engine/weights/host_matrix.h"
#include "engine/weights/weight_source.h"

namespace headcheck {
namespace {

// Between two reports of progress, and so between two chances to cancel.
constexpr std::int64_t kStreamedBytes = 32 << 20;

void dropPagesOf(const StoredMatrix& stored) {
    MappedFile::dropPages(stored.data.bytes);
    MappedFile::dropPages(stored.scales.bytes);
    if (stored.zeros) {
        MappedFile::dropPages(stored.zeros->bytes);
    }
}

void uploadAsBf16(const kernels::HostWeight& host, const kernels::Tensor& target, kernels::Device& device) {
    if (host.format == kernels::WeightFormat::Bf16 && host.rowBytes == host.columns * 2) {
        device.upload(target.data, host.data, host.rows * host.rowBytes);
        return;
    }
    std::vector<std::uint16_t> packed(host.rows * host.columns);
    std::vector<float> values(host.columns);
    for (std::int64_t row = 0; row < host.rows; ++row) {
        if (host.format == kernels::WeightFormat::Bf16) {
            std::memcpy(&packed[row * host.columns], host.row(row), host.columns * 2);
        } else {
            host.dequantizeRow(row, values.data());
            std::ranges::transform(values, &packed[row * host.columns], kernels::toBf16);
        }
    }
    device.upload(target.data, packed.data(), packed.size() * 2);
}

class CheckpointSource final : public WeightSource {
public:
    CheckpointSource(const std::filesystem::path& folder, const ModelSpec& spec)
        : files_(folder), quantization_(spec.quantization) {}

    bool has(const std::string& module) const override { return ModuleTensors::exists(files_, module); }

    std::vector<float> values(const std::string& name, std::int64_t count) const override {
        const StoredTensor* tensor = files_.find(name);
        tensor = tensor != nullptr ? tensor : files_.find(replaceAll(name, ".router.per_expert", ".moe.per_expert"));
        if (tensor == nullptr) {
            files_.refuseMissing(name);
        }
        tensor->expectFloats();
        if (count != 1 || !tensor->shape.empty()) {
            tensor->expectShape({count});
        }
        std::vector<float> values(count);
        tensor->readFloats(0, count, values.data());
        return values;
    }

    std::vector<std::int32_t> draftTokenIds(int draftVocabulary, int vocabulary) const override {
        std::vector<std::int32_t> ids(draftVocabulary);
        std::iota(ids.begin(), ids.end(), 0);
        const StoredTensor* distances = files_.find("d2t");
        if (distances == nullptr) {
            if (draftVocabulary != vocabulary) {
                files_.refuseMissing("d2t");
            }
            return ids;
        }
        distances->expectShape({draftVocabulary});
        const std::vector<std::int64_t> steps = distances->integers();
        for (std::int32_t& id : ids) {
            if (steps[id] < -id || steps[id] >= vocabulary - id) {
                distances->refuse(
                    fmt::format("moves token {} by {}, out of the vocabulary of {}", id, steps[id], vocabulary));
            }
            id += static_cast<std::int32_t>(steps[id]);
        }
        return ids;
    }

    kernels::WeightShape shapeOf(const Stack& stack) const override { return commonShape(stack, inspect(stack)); }

    kernels::Weight load(const Stack& stack, kernels::Device& device, const Advance& advance) const override {
        const std::vector<StoredMatrix> stored = inspect(stack);
        const kernels::WeightShape shape = commonShape(stack, stored);
        if (shape.format == kernels::WeightFormat::Bf16) {
            return streamAsBf16(stack, stored, shape, device, advance);
        }
        std::vector<HostMatrix> matrices;
        std::vector<kernels::HostWeight> parts;
        for (std::size_t index = 0; index < stored.size(); ++index) {
            const MatrixPart& part = stack.parts[index];
            parts.push_back(matrices.emplace_back(stored[index], part.keptRows(), part.keptColumns()).weight());
        }
        kernels::Weight weight = device.uploadWeight(parts, stack.experts);
        std::ranges::for_each(stored, dropPagesOf);
        return weight;
    }

private:
    std::vector<StoredMatrix> inspect(const Stack& stack) const {
        std::vector<StoredMatrix> stored;
        stored.reserve(stack.parts.size());
        for (const MatrixPart& part : stack.parts) {
            stored.push_back(inspectMatrix(ModuleTensors(files_, part, stack.experts), part, quantization_));
        }
        return stored;
    }

    // Parts that cannot share one packed layout are widened to bf16.
    kernels::WeightShape commonShape(const Stack& stack, const std::vector<StoredMatrix>& stored) const {
        kernels::WeightShape shape = stack.denseShape();
        const StoredMatrix& first = stored.front();
        const auto packedAlike = [&](const StoredMatrix& other) {
            return other.format == first.format && other.groupSize == first.groupSize &&
                   other.groupOfColumn == first.groupOfColumn;
        };
        if (!stack.asTable && std::ranges::all_of(stored, packedAlike)) {
            shape.format = first.format;
            shape.groupSize = groupSizeWithin(first, stack.parts.front().keptColumns());
            shape.zeroPoints = first.zeros && !quantization_.symmetric;
        }
        return shape;
    }

    static kernels::Weight streamAsBf16(const Stack& stack, const std::vector<StoredMatrix>& stored,
                                        const kernels::WeightShape& shape, kernels::Device& device,
                                        const Advance& advance) {
        const kernels::OwnedTensor tensor =
            device.allocate(kernels::DataType::Bf16, shape.experts * shape.rows, shape.columns);
        const std::int64_t rowsAtOnce = std::max<std::int64_t>(1, kStreamedBytes / (2 * shape.columns));
        std::int64_t filled = 0;
        for (std::size_t index = 0; index < stored.size(); ++index) {
            const Share rows = stack.parts[index].keptRows();
            for (std::int64_t done = 0; done < rows.count; done += rowsAtOnce) {
                const Share chunk{rows.first + done, std::min(rowsAtOnce, rows.count - done)};
                const HostMatrix host(stored[index], chunk, stack.parts[index].keptColumns());
                uploadAsBf16(host.weight(), tensor.sliceRows(filled, chunk.count), device);
                dropPagesOf(stored[index]);
                filled += chunk.count;
                advance(chunk.count * shape.columns * 2);
            }
        }
        kernels::Weight weight = kernels::Weight::fromDense(tensor);
        weight.shape = shape;
        return weight;
    }

    CheckpointFiles files_;
    QuantizationSpec quantization_;
};

}  // namespace

std::unique_ptr<WeightSource> openCheckpoint(const std::filesystem::path& folder, const ModelSpec& spec) {
    requireKnownEncoding(spec, (folder / "config.json").string());
    return std::make_unique<CheckpointSource>(folder, spec);
}

}  // namespace headcheck
