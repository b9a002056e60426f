// NCCL is loaded at run time, and the few of its declarations that are needed stand here, so no build needs it.

#include <fmt/format.h>

#include <vector>

#include "kernels/cuda/cuda.h"
#include "kernels/cuda/launchers.h"
#include "kernels/loader/shared_library.h"

namespace headcheck::kernels::cuda {
namespace {

class NcclCollectives : public Collectives {
public:
    explicit NcclCollectives(std::span<Device* const> ranks) : ranks_(ranks.begin(), ranks.end()) {
        if (!library_) {
            throw DeviceUnavailable("several GPUs need NCCL (libnccl2, or nvidia-nccl from PyPI): " + library_.error());
        }
        std::vector<int> indices;
        indices.reserve(ranks.size());
        for (const Device* device : ranks) {
            indices.push_back(device->hardware().index);
        }
        std::vector<void*> opened(ranks.size());
        call("ncclCommInitAll", opened.data(), static_cast<int>(ranks.size()), indices.data());
        for (void* communicator : opened) {
            communicators_.emplace_back(communicator, library_.function<int(void*)>("ncclCommAbort"));
        }
    }

    void allReduce(std::span<const Tensor> tensors) override {
        checkParts(tensors);
        constexpr int kSum = 0;
        call("ncclGroupStart");
        for (size_t rank = 0; rank < ranks_.size(); ++rank) {
            const Tensor& tensor = tensors[rank];
            call("ncclAllReduce", tensor.data, tensor.data, static_cast<size_t>(tensor.count()), typeOf(tensor), kSum,
                 communicators_[rank].get(), contextOf(*ranks_[rank]).stream());
        }
        call("ncclGroupEnd");
    }

    void allGather(std::span<const Tensor> parts, std::span<const Tensor> wholes) override {
        checkParts(parts);
        require(wholes.size() == ranks_.size(), "each rank has a whole");
        const Tensor& shape = parts[0];
        std::vector<Tensor> stacked(
            ranks_.size(), {nullptr, shape.type, shape.rows * std::ssize(ranks_), shape.columns, shape.columns});
        for (size_t rank = 0; rank < ranks_.size(); ++rank) {
            stacked[rank].data = contextOf(*ranks_[rank])
                                     .scratch(Context::Slot::Collectives, stacked[rank].count() * sizeOf(shape.type));
        }
        call("ncclGroupStart");
        for (size_t rank = 0; rank < ranks_.size(); ++rank) {
            call("ncclAllGather", parts[rank].data, stacked[rank].data, static_cast<size_t>(shape.count()),
                 typeOf(shape), communicators_[rank].get(), contextOf(*ranks_[rank]).stream());
        }
        call("ncclGroupEnd");
        for (size_t rank = 0; rank < ranks_.size(); ++rank) {
            for (int64_t part = 0; part < std::ssize(ranks_); ++part) {
                ranks_[rank]->run(Gather{.source = stacked[rank].sliceRows(part * shape.rows, shape.rows),
                                         .target = wholes[rank].sliceColumns(part * shape.columns, shape.columns)});
            }
        }
    }

private:
    /// The values of ncclDataType_t.
    static int typeOf(const Tensor& tensor) {
        return tensor.type == DataType::F32 ? 7 : tensor.type == DataType::Bf16 ? 9 : 2;
    }

    void checkParts(std::span<const Tensor> parts) const {
        require(parts.size() == ranks_.size(), "each rank has a tensor");
        for (const Tensor& part : parts) {
            require(part.contiguous() && part.count() == parts[0].count() && part.type != DataType::Fp8,
                    "the ranks' tensors are contiguous and alike");
        }
    }

    template <typename... Arguments>
    void call(const char* name, Arguments... arguments) const {
        auto* function = library_.function<int(Arguments...)>(name);
        if (function == nullptr) {
            throw DeviceUnavailable(fmt::format("{} has no {}", library_.path().string(), name));
        }
        if (const int status = function(arguments...); status != 0) {
            throw DeviceError(
                fmt::format("{} failed: {}", name, library_.function<const char*(int)>("ncclGetErrorString")(status)));
        }
    }

    SharedLibrary library_{"libnccl.so.2"};
    std::vector<Device*> ranks_;
    std::vector<std::unique_ptr<void, int (*)(void*)>> communicators_;
};

}  // namespace

std::unique_ptr<Collectives> openCollectives(std::span<Device* const> ranks) {
    return std::make_unique<NcclCollectives>(ranks);
}

}  // namespace headcheck::kernels::cuda
