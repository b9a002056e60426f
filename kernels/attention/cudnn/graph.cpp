#include "kernels/attention/cudnn/graph.h"

#include <algorithm>
#include <cstring>
#include <map>
#include <utility>

#include "kernels/attention/cuda/launch.h"
#include "kernels/loader/shared_library.h"

/// One of cuDNN's functions, with its declared type.
#define HEADCHECK_CUDNN(name) cudnnFunction<decltype(name)>(#name)

namespace headcheck::kernels::attention::cudnn {
namespace {

template <typename Function>
Function* cudnnFunction(const char* name) {
    // Never unloaded: plans and handles live until the process ends.
    static const SharedLibrary& library = *new SharedLibrary("libcudnn.so.9");
    if (!library) {
        throw Refusal("cuDNN 9 is not installed: " + library.error());
    }
    auto* function = library.function<Function>(name);
    if (function == nullptr) {
        throw Refusal(library.path().string() + " has no " + name);
    }
    return function;
}

std::string lastComplaint() {
    std::string message(2048, '\0');
    HEADCHECK_CUDNN(cudnnGetLastErrorString)(message.data(), message.size() - 1);
    message.resize(std::strlen(message.c_str()));
    std::ranges::replace(message, '\n', ' ');
    return message;
}

void checkCudnn(cudnnStatus_t status) {
    if (status != CUDNN_STATUS_SUCCESS) {
        const std::string detail = lastComplaint();
        throw Refusal(HEADCHECK_CUDNN(cudnnGetErrorString)(status) + (detail.empty() ? "" : ": " + detail));
    }
}

cudnnHandle_t handleOfCurrentGpu() {
    static std::map<int, cudnnHandle_t> handles;
    int gpu = 0;
    cuda::check(cudaGetDevice(&gpu), "find the current GPU");
    if (!handles.contains(gpu)) {
        cudnnHandle_t handle = nullptr;
        checkCudnn(HEADCHECK_CUDNN(cudnnCreate)(&handle));
        handles[gpu] = handle;
    }
    return handles[gpu];
}

/// A descriptor whose attributes are still being set.
class Draft {
public:
    explicit Draft(cudnnBackendDescriptorType_t type) {
        cudnnBackendDescriptor_t made = nullptr;
        checkCudnn(HEADCHECK_CUDNN(cudnnBackendCreateDescriptor)(type, &made));
        descriptor_.reset(made, HEADCHECK_CUDNN(cudnnBackendDestroyDescriptor));
    }

    Draft& setAll(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, const auto& list) {
        checkCudnn(HEADCHECK_CUDNN(cudnnBackendSetAttribute)(descriptor_.get(), name, type, std::ssize(list),
                                                             std::data(list)));
        return *this;
    }

    Draft& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type, auto value) {
        return setAll(name, type, std::array{value});
    }

    Draft& link(cudnnBackendAttributeName_t name, const Descriptor& other) {
        return set(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, other.get());
    }

    const Descriptor& unfinished() const { return descriptor_; }

    Descriptor finish() const {
        checkCudnn(HEADCHECK_CUDNN(cudnnBackendFinalize)(descriptor_.get()));
        return descriptor_;
    }

private:
    Descriptor descriptor_;
};

std::int64_t readAttribute(const Descriptor& descriptor, cudnnBackendAttributeName_t name,
                           cudnnBackendAttributeType_t type, std::int64_t most, void* target) {
    std::int64_t count = 0;
    checkCudnn(HEADCHECK_CUDNN(cudnnBackendGetAttribute)(descriptor.get(), name, type, most, &count, target));
    return count;
}

std::vector<Descriptor> proposals(const Descriptor& graph, cudnnBackendHeurMode_t mode) {
    const Descriptor heuristics = Draft(CUDNN_BACKEND_ENGINEHEUR_DESCRIPTOR)
                                      .link(CUDNN_ATTR_ENGINEHEUR_OPERATION_GRAPH, graph)
                                      .set(CUDNN_ATTR_ENGINEHEUR_MODE, CUDNN_TYPE_HEUR_MODE, mode)
                                      .finish();
    std::vector<Descriptor> configurations(8);
    std::vector<cudnnBackendDescriptor_t> targets;
    for (Descriptor& configuration : configurations) {
        configuration = Draft(CUDNN_BACKEND_ENGINECFG_DESCRIPTOR).unfinished();
        targets.push_back(configuration.get());
    }
    configurations.resize(std::min(
        std::ssize(targets), readAttribute(heuristics, CUDNN_ATTR_ENGINEHEUR_RESULTS, CUDNN_TYPE_BACKEND_DESCRIPTOR,
                                           std::ssize(targets), static_cast<void*>(targets.data()))));
    return configurations;
}

}  // namespace

void Plan::run(std::span<const std::int64_t> ids, std::span<const void* const> pointers, void* workspace,
               void* stream) const {
    const Descriptor arguments = Draft(CUDNN_BACKEND_VARIANT_PACK_DESCRIPTOR)
                                     .setAll(CUDNN_ATTR_VARIANT_PACK_DATA_POINTERS, CUDNN_TYPE_VOID_PTR, pointers)
                                     .setAll(CUDNN_ATTR_VARIANT_PACK_UNIQUE_IDS, CUDNN_TYPE_INT64, ids)
                                     .set(CUDNN_ATTR_VARIANT_PACK_WORKSPACE, CUDNN_TYPE_VOID_PTR, workspace)
                                     .finish();
    checkCudnn(HEADCHECK_CUDNN(cudnnSetStream)(handleOfCurrentGpu(), static_cast<cudaStream_t>(stream)));
    checkCudnn(HEADCHECK_CUDNN(cudnnBackendExecute)(handleOfCurrentGpu(), parts_.back().get(), arguments.get()));
}

Value GraphBuilder::value(std::int64_t id, cudnnDataType_t type, const Sizes& sizes, const Sizes& strides, bool inside,
                          bool onHost) {
    const std::int64_t alignment = type == CUDNN_DATA_INT32 && !inside ? 4 : 16;
    return {kept(Draft(CUDNN_BACKEND_TENSOR_DESCRIPTOR)
                     .set(CUDNN_ATTR_TENSOR_DATA_TYPE, CUDNN_TYPE_DATA_TYPE, type)
                     .setAll(CUDNN_ATTR_TENSOR_DIMENSIONS, CUDNN_TYPE_INT64, sizes)
                     .setAll(CUDNN_ATTR_TENSOR_STRIDES, CUDNN_TYPE_INT64, strides)
                     .set(CUDNN_ATTR_TENSOR_UNIQUE_ID, CUDNN_TYPE_INT64, id)
                     .set(CUDNN_ATTR_TENSOR_BYTE_ALIGNMENT, CUDNN_TYPE_INT64, alignment)
                     .set(CUDNN_ATTR_TENSOR_IS_VIRTUAL, CUDNN_TYPE_BOOLEAN, inside)
                     .set(CUDNN_ATTR_TENSOR_IS_BY_VALUE, CUDNN_TYPE_BOOLEAN, onHost)
                     .finish()),
            sizes};
}

Value GraphBuilder::tensor(std::int64_t id, cudnnDataType_t type, const Sizes& sizes, const Sizes& strides) {
    return value(id, type, sizes, strides, false, false);
}

Value GraphBuilder::scalar(std::int64_t id, cudnnDataType_t type) {
    return value(id, type, {1, 1, 1, 1}, {1, 1, 1, 1}, false, true);
}

Value GraphBuilder::temporary(cudnnDataType_t type, const Sizes& sizes, Sizes strides) {
    if (strides == Sizes{}) {
        strides = {sizes[1] * sizes[2] * sizes[3], sizes[2] * sizes[3], sizes[3], 1};
    }
    return value(nextId_++, type, sizes, strides, true, false);
}

Value GraphBuilder::apply(cudnnPointwiseMode_t mode, cudnnDataType_t type, const std::vector<Value>& operands) {
    return apply(mode, type, operands, temporary(type, operands.front().sizes));
}

Value GraphBuilder::apply(cudnnPointwiseMode_t mode, cudnnDataType_t type, const std::vector<Value>& operands,
                          Value result, std::int64_t axis) {
    Draft function(CUDNN_BACKEND_POINTWISE_DESCRIPTOR);
    function.set(CUDNN_ATTR_POINTWISE_MODE, CUDNN_TYPE_POINTWISE_MODE, mode)
        .set(CUDNN_ATTR_POINTWISE_MATH_PREC, CUDNN_TYPE_DATA_TYPE, type);
    if (axis >= 0) {
        function.set(CUDNN_ATTR_POINTWISE_AXIS, CUDNN_TYPE_INT64, axis);
    }
    Draft operation(CUDNN_BACKEND_OPERATION_POINTWISE_DESCRIPTOR);
    operation.link(CUDNN_ATTR_OPERATION_POINTWISE_PW_DESCRIPTOR, kept(function.finish()))
        .link(CUDNN_ATTR_OPERATION_POINTWISE_YDESC, result.descriptor);
    constexpr std::array kPlaces{CUDNN_ATTR_OPERATION_POINTWISE_XDESC, CUDNN_ATTR_OPERATION_POINTWISE_BDESC,
                                 CUDNN_ATTR_OPERATION_POINTWISE_TDESC};
    for (std::size_t i = 0; i < operands.size(); ++i) {
        operation.link(kPlaces.at(i), operands[i].descriptor);
    }
    addOperation(operation.finish());
    return result;
}

Value GraphBuilder::reduce(cudnnReduceTensorOp_t operation, const Value& operand) {
    Value result = temporary(CUDNN_DATA_FLOAT, {operand.sizes[0], operand.sizes[1], operand.sizes[2], 1});
    const Descriptor function =
        kept(Draft(CUDNN_BACKEND_REDUCTION_DESCRIPTOR)
                 .set(CUDNN_ATTR_REDUCTION_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
                 .set(CUDNN_ATTR_REDUCTION_OPERATOR, CUDNN_TYPE_REDUCTION_OPERATOR_TYPE, operation)
                 .finish());
    addOperation(Draft(CUDNN_BACKEND_OPERATION_REDUCTION_DESCRIPTOR)
                     .link(CUDNN_ATTR_OPERATION_REDUCTION_DESC, function)
                     .link(CUDNN_ATTR_OPERATION_REDUCTION_XDESC, operand.descriptor)
                     .link(CUDNN_ATTR_OPERATION_REDUCTION_YDESC, result.descriptor)
                     .finish());
    return result;
}

Value GraphBuilder::loadPages(const Value& pool, const Value& table, const Value& lengths, Value result) {
#if CUDNN_VERSION >= 90500
    addOperation(Draft(CUDNN_BACKEND_OPERATION_PAGED_CACHE_LOAD_DESCRIPTOR)
                     .link(CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_CONTAINER_DESC, pool.descriptor)
                     .link(CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_PAGE_TABLE_DESC, table.descriptor)
                     .link(CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_SEQUENCE_DESC, lengths.descriptor)
                     .link(CUDNN_ATTR_OPERATION_PAGED_CACHE_LOAD_YDESC, result.descriptor)
                     .finish());
    return result;
#else
    static_cast<void>(std::array{&pool, &table, &lengths, &std::as_const(result)});
    throw Refusal("this build's cuDNN headers are older than 9.5, which brought paged caches");
#endif
}

Value GraphBuilder::multiply(const Value& left, const Value& right, const Value& queries, const Value& keys,
                             cudnnBackendAttributeName_t keyAxis, Value result) {
    const Descriptor function = kept(Draft(CUDNN_BACKEND_MATMUL_DESCRIPTOR)
                                         .set(CUDNN_ATTR_MATMUL_COMP_TYPE, CUDNN_TYPE_DATA_TYPE, CUDNN_DATA_FLOAT)
                                         .finish());
    addOperation(Draft(CUDNN_BACKEND_OPERATION_MATMUL_DESCRIPTOR)
                     .link(CUDNN_ATTR_OPERATION_MATMUL_DESC, function)
                     .link(CUDNN_ATTR_OPERATION_MATMUL_ADESC, left.descriptor)
                     .link(CUDNN_ATTR_OPERATION_MATMUL_BDESC, right.descriptor)
                     .link(CUDNN_ATTR_OPERATION_MATMUL_CDESC, result.descriptor)
                     .link(CUDNN_ATTR_OPERATION_MATMUL_GEMM_M_OVERRIDE_DESC, queries.descriptor)
                     .link(keyAxis, keys.descriptor)
                     .finish());
    return result;
}

Plan GraphBuilder::compile(std::int64_t workspaceBytes) {
    const Descriptor graph = kept(Draft(CUDNN_BACKEND_OPERATIONGRAPH_DESCRIPTOR)
                                      .setAll(CUDNN_ATTR_OPERATIONGRAPH_OPS, CUDNN_TYPE_BACKEND_DESCRIPTOR, operations_)
                                      .set(CUDNN_ATTR_OPERATIONGRAPH_HANDLE, CUDNN_TYPE_HANDLE, handleOfCurrentGpu())
                                      .finish());
    std::string reason;
    for (const cudnnBackendHeurMode_t mode : {CUDNN_HEUR_MODE_A, CUDNN_HEUR_MODE_FALLBACK}) {
        for (const Descriptor& configuration : proposals(graph, mode)) {
            try {
                kept(Draft(CUDNN_BACKEND_EXECUTION_PLAN_DESCRIPTOR)
                         .link(CUDNN_ATTR_EXECUTION_PLAN_ENGINE_CONFIG, kept(configuration))
                         .set(CUDNN_ATTR_EXECUTION_PLAN_HANDLE, CUDNN_TYPE_HANDLE, handleOfCurrentGpu())
                         .finish());
                std::int64_t needed = 0;
                readAttribute(parts_.back(), CUDNN_ATTR_EXECUTION_PLAN_WORKSPACE_SIZE, CUDNN_TYPE_INT64, 1, &needed);
                if (needed <= workspaceBytes) {
                    return {parts_, needed};
                }
                reason = "cuDNN wants " + std::to_string(needed >> 20) + " MiB of workspace, more than there is";
            } catch (const Refusal& refusal) {
                reason = reason.empty() ? refusal.what() : reason;
            }
        }
    }
    throw Refusal(reason.empty() ? "cuDNN has no engine for this: " + lastComplaint() : reason);
}

}  // namespace headcheck::kernels::attention::cudnn
