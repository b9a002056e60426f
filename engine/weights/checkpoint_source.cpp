#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <set>

#include "engine/support/error.h"
#include "engine/support/text.h"
#include "engine/weights/checkpoint_files.h"
#include "engine/weights/host_matrix.h"
#include "engine/weights/unused_tensors.h"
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

/// `count` scales, of which the tensor holds all or one for all.
std::vector<float> positiveScales(const StoredTensor& tensor, int count) {
    tensor.expectFloats();
    if (tensor.count() != 1 && tensor.count() != count) {
        tensor.expectShape({count});
    }
    std::vector<float> scales(tensor.count());
    tensor.readFloats(0, tensor.count(), scales.data());
    for (const float scale : scales) {
        if (!std::isnormal(scale) || scale < 0) {
            tensor.refuse(fmt::format("holds {}, and a scale must be above 0", scale));
        }
    }
    scales.resize(count, float{scales.front()});
    return scales;
}

class CheckpointSource final : public WeightSource {
public:
    CheckpointSource(const std::filesystem::path& folder, const ModelSpec& spec) : files_(folder), spec_(spec) {}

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

    std::vector<std::int32_t> tokensByCluster(int vocabulary) const override {
        const std::string name = "masked_embedding.token_ordering";
        const StoredTensor* order = files_.find(name);
        if (order == nullptr) {
            files_.refuseMissing(name);
        }
        order->expectShape({vocabulary});
        std::vector<std::int32_t> ids;
        std::vector<bool> seen(vocabulary);
        for (const std::int64_t id : order->integers()) {
            if (id < 0 || id >= vocabulary || seen[id]) {
                order->refuse(fmt::format("must name each of the {} tokens once, and names {} at place {}", vocabulary,
                                          id, ids.size()));
            }
            seen[id] = true;
            ids.push_back(static_cast<std::int32_t>(id));
        }
        return ids;
    }

    std::vector<float> cacheScales(const std::string& layer, char side, int kvHeads) const override {
        std::vector<float> scales;
        // compressed-tensors' name, ModelOpt's, vLLM's own, and the oldest, which serves both sides.
        for (const char* form : {"{0}.self_attn.{1}_scale", "{0}.self_attn.{1}_proj.{1}_scale",
                                 "{0}.self_attn.attn.{1}_scale", "{0}.self_attn.kv_scale"}) {
            const StoredTensor* tensor = files_.find(fmt::format(fmt::runtime(form), layer, side));
            if (tensor != nullptr && scales.empty()) {
                scales = positiveScales(*tensor, kvHeads);
            }
        }
        return scales;
    }

    std::vector<std::string> remarks() const override {
        std::vector<std::string> remarks;
        if (!widened_.empty()) {
            remarks.push_back(fmt::format(
                "{} quantized matrices, such as {}, run as bf16: they hold 8-bit integers, or are multiplied together "
                "with a matrix in another format. Their steps read more bytes than vLLM's.",
                widened_.size(), *widened_.begin()));
        }
        if (std::string unused = describeUnusedTensors(files_, spec_); !unused.empty()) {
            remarks.push_back(std::move(unused));
        }
        return remarks;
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
            stored.push_back(inspectMatrix(ModuleTensors(files_, part, stack.experts), part, spec_.quantization));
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
            shape.zeroPoints = first.zeros && !spec_.quantization.symmetric;
        }
        shape.fp8Input = stack.takesFp8Input(shape, spec_.quantization);
        for (std::size_t index = 0; index < stored.size(); ++index) {
            const MatrixPart& part = stack.parts[index];
            // Of matrices that are multiplied as one, vLLM takes the largest fixed scale too.
            if (const auto fixed = shape.fp8Input ? ModuleTensors(files_, part, 1).find("input_scale") : std::nullopt) {
                shape.inputScale = std::max(shape.inputScale, positiveScales(*fixed, 1).front());
            }
            if (shape.format == kernels::WeightFormat::Bf16 && !stored[index].data.holdsFloats()) {
                widened_.insert(part.module);
            }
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
    ModelSpec spec_;
    mutable std::set<std::string> widened_;  ///< Packed matrices that run as bf16.
};

}  // namespace

std::unique_ptr<WeightSource> openCheckpoint(const std::filesystem::path& folder, const ModelSpec& spec) {
    requireKnownEncoding(spec, (folder / "config.json").string());
    return std::make_unique<CheckpointSource>(folder, spec);
}

}  // namespace headcheck
