#include "engine/weights/weight_loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace headcheck {

WeightLoader::WeightLoader(const WeightSource& source, kernels::Device& device, Progress progress)
    : source_(&source), device_(&device), progress_(std::move(progress)) {}

WeightLoader WeightLoader::survey(const WeightSource& source, kernels::Device& device) {
    WeightLoader loader(source, device);
    loader.surveying_ = true;
    return loader;
}

kernels::WeightFormat WeightLoader::mainFormat() const {
    // Checkpoints leave many layers plain, at times most of them, so any packed layer names the whole.
    const auto most = std::max_element(rowsByFormat_.begin() + 1, rowsByFormat_.end());
    return *most == 0 ? kernels::WeightFormat::Bf16 : static_cast<kernels::WeightFormat>(most - rowsByFormat_.begin());
}

kernels::OwnedTensor WeightLoader::vector(const std::string& name, std::int64_t count) {
    return constants(source_->values(name, count));
}

template <typename Value>
kernels::OwnedTensor WeightLoader::list(kernels::DataType type, const std::vector<Value>& values) {
    kernels::OwnedTensor tensor;
    if (!surveying_ && !values.empty()) {
        tensor = device_->allocate(type, 1, std::ssize(values));
        device_->write(tensor, values);
    }
    advance(values.size() * sizeof(Value));
    return tensor;
}

kernels::OwnedTensor WeightLoader::constants(const std::vector<float>& values) {
    return list(kernels::DataType::F32, values);
}

kernels::OwnedTensor WeightLoader::integers(const std::vector<std::int32_t>& values) {
    return list(kernels::DataType::I32, values);
}

float WeightLoader::scalar(const std::string& name) const {
    return source_->values(name, 1).front();
}

kernels::Weight WeightLoader::table(const MatrixPart& part) {
    return load({.parts = {part}, .asTable = true});
}

kernels::Weight WeightLoader::matrix(std::vector<MatrixPart> parts) {
    return load({.parts = std::move(parts)});
}

ExpertWeights WeightLoader::experts(const ExpertLayer& layer) {
    WeightSource::Stack gateUp{.experts = layer.experts};
    WeightSource::Stack down{.experts = layer.experts};
    for (std::int64_t expert = 0; expert < layer.experts; ++expert) {
        const std::string module = fmt::format("{}.experts.{}.", layer.layer, expert);
        for (const char* name : {"gate_proj", "up_proj"}) {
            gateUp.parts.push_back({module + name, layer.intermediateSize, layer.hiddenSize, layer.intermediateShare});
        }
        down.parts.push_back(
            {module + "down_proj", layer.hiddenSize, layer.intermediateSize, std::nullopt, layer.intermediateShare});
    }
    return {load(gateUp), load(down)};
}

kernels::Weight WeightLoader::load(const WeightSource::Stack& stack) {
    kernels::require(!stack.parts.empty(), "a weight has at least one part");
    for (const MatrixPart& part : stack.parts) {
        const auto within = [](Share share, std::int64_t size) {
            return share.first >= 0 && share.count > 0 && share.first + share.count <= size;
        };
        kernels::require(within(part.keptRows(), part.rows) && within(part.keptColumns(), part.columns),
                         "a share lies within its matrix");
        kernels::require(part.keptColumns().count == stack.parts.front().keptColumns().count,
                         "stacked parts have the same columns");
    }
    const kernels::WeightShape declared = source_->shapeOf(stack);
    kernels::Weight weight{.shape = declared};
    rowsByFormat_.at(static_cast<std::size_t>(weight.shape.format)) += weight.shape.rows * weight.shape.experts;
    const std::size_t end = bytes_ + device_->weightBytes(weight.shape);
    if (!surveying_) {
        weight = source_->load(stack, *device_, [&](std::size_t bytes) { advance(std::min(bytes, end - bytes_)); });
    }
    weight.shape.fp8Input = declared.fp8Input && device_->facts().multipliesFp8();
    weight.shape.inputScale = declared.inputScale;
    anyWeightOnly_ = anyWeightOnly_ || (declared.format != kernels::WeightFormat::Bf16 && !weight.shape.fp8Input);
    advance(end - bytes_);
    return weight;
}

void WeightLoader::advance(std::size_t bytes) {
    bytes_ += bytes;
    if (progress_) {
        progress_(bytes_);
    }
}

}  // namespace headcheck
