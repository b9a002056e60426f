#pragma once

// As much of cuDNN's graph interface as attention needs, on a library that is loaded at run time.

#include <cudnn_graph.h>

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/errors.h"

namespace headcheck::kernels::attention::cudnn {

/// The library is missing or says no. The message is in its own words.
class Refusal : public DeviceError {
public:
    using DeviceError::DeviceError;
};

using Descriptor = std::shared_ptr<void>;
using Sizes = std::array<std::int64_t, 4>;

struct Value {
    Descriptor descriptor;
    Sizes sizes;
};

/// A graph as cuDNN compiled it for the current GPU.
class Plan {
public:
    Plan(std::vector<Descriptor> parts, std::int64_t workspaceBytes)
        : parts_(std::move(parts)), workspaceBytes_(workspaceBytes) {}

    std::int64_t workspaceBytes() const { return workspaceBytes_; }
    /// `pointers` are for the inputs and outputs that the graph numbered `ids`.
    void run(std::span<const std::int64_t> ids, std::span<const void* const> pointers, void* workspace,
             void* stream) const;

private:
    std::vector<Descriptor> parts_;  ///< The plan comes last, after all that it refers to.
    std::int64_t workspaceBytes_;
};

/// Every function throws Refusal.
class GraphBuilder {
public:
    /// In device memory. Ids are under 100.
    Value tensor(std::int64_t id, cudnnDataType_t type, const Sizes& sizes, const Sizes& strides);
    /// One number in host memory.
    Value scalar(std::int64_t id, cudnnDataType_t type);
    /// A result that stays inside the graph; dense unless `strides` are given.
    Value temporary(cudnnDataType_t type, const Sizes& sizes, Sizes strides = {});

    /// Computes in `type`, on one to three operands. The result has the sizes of the first.
    Value apply(cudnnPointwiseMode_t mode, cudnnDataType_t type, const std::vector<Value>& operands);
    Value apply(cudnnPointwiseMode_t mode, cudnnDataType_t type, const std::vector<Value>& operands, Value result,
                std::int64_t axis = -1);
    /// Over the last axis.
    Value reduce(cudnnReduceTensorOp_t operation, const Value& operand);
    Value loadPages(const Value& pool, const Value& table, const Value& lengths, Value result);
    /// `keyAxis` is the attribute of the product's dimension that `keys` shortens for each sequence.
    Value multiply(const Value& left, const Value& right, const Value& queries, const Value& keys,
                   cudnnBackendAttributeName_t keyAxis, Value result);

    /// The first plan that cuDNN proposes and can build within `workspaceBytes`.
    Plan compile(std::int64_t workspaceBytes);

private:
    Value value(std::int64_t id, cudnnDataType_t type, const Sizes& sizes, const Sizes& strides, bool inside,
                bool onHost);
    Descriptor kept(Descriptor descriptor) { return parts_.emplace_back(std::move(descriptor)); }
    void addOperation(Descriptor operation) { operations_.push_back(kept(std::move(operation)).get()); }

    std::vector<Descriptor> parts_;
    std::vector<cudnnBackendDescriptor_t> operations_;
    std::int64_t nextId_ = 100;
};

}  // namespace headcheck::kernels::attention::cudnn
