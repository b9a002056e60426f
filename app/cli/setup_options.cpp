#include "app/cli/setup_options.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "app/cli/terminal.h"
#include "app/remote/host_models.h"
#include "app/remote/remote_engine.h"
#include "app/setup/read.h"
#include "app/setup/saved.h"
#include "engine/support/error.h"
#include "engine/support/files.h"
#include "engine/support/text.h"

namespace headcheck {
namespace {

constexpr int kMostGpus = 4096;

/// Adds a saved file's first set-up, or a text, to the input.
void addSetupFile(Input& input, std::vector<Json>& runs, const std::string& file) {
    std::string bytes = file == "-" ? readStandardInput() : readFile(file);
    const std::string name = file == "-" ? "standard input" : file;
    if (!isSavedWork(bytes)) {
        std::size_t total = bytes.size();
        for (const Source& source : input.sources) {
            total += source.bytes.size();
        }
        if (total > kMaxTextBytes) {
            throw InputError(fmt::format("{}: with it, the texts are more than {} MB", name, kMaxTextBytes >> 20));
        }
        input.sources.push_back({name, std::move(bytes)});
        return;
    }
    const SavedWork work = parseSavedWork(bytes, name);
    if (work.setups.empty() || work.setups.front().input.sources.empty()) {
        throw InputError(name + " holds no set-up.");
    }
    const Input& saved = work.setups.front().input;
    input.sources.insert(input.sources.end(), saved.sources.begin(), saved.sources.end());
    input.overrides = saved.overrides;
    runs.insert(runs.end(), work.setups.front().runs.begin(), work.setups.front().runs.end());
}

void takeGpusOfHost(Overrides& overrides, const std::string& host, bool countGiven, const GpuTable& table) {
    Hello hello = greetHost(host);
    std::erase_if(hello.devices, [](const DeviceDescription& device) { return device.computeCapability == 0; });
    if (hello.devices.empty()) {
        printMessage(fmt::format("{} has no GPU that CUDA can use: {}", host, hello.cudaProblem));
        return;
    }
    const DeviceDescription& first = hello.devices.front();
    overrides.gpu = table.choiceFor(first.name, first.computeCapability, first.memoryBytes);
    overrides.gpus = countGiven ? overrides.gpus : static_cast<int>(hello.devices.size());
}

}  // namespace

std::vector<Option> SetupOptions::with(std::vector<Option> own) {
    std::vector<Option> options = {
        {"files", "FILE", "The set-up, in any form; - for standard input. Or put a command after --", &files_},
        {"--vllm", "VERSION", "The vLLM release or image tag", &vllm_},
        {"--gpu", "NAME", "The GPU, by a loose name or as a profile FILE.json", &gpu_},
        {"--gpus", "N", "How many GPUs the server can see", &gpus_},
        {"--package", "NAME=VERSION", "An installed Python package, such as transformers=5.14.1", &packages_},
        {"--models", "DIR", "A folder of <org>--<name>/config.json, searched first", &modelFolders_},
        {"--service", "NAME", "Which launch to read, where a file holds several", &service_},
        {"--offline", "", "Never ask the hub (also HF_HUB_OFFLINE=1)", &offline_},
    };
    if (const auto host = std::ranges::find(own, "--host", &Option::names); host != own.end()) {
        host_ = std::get<std::string*>(host->target);
    } else {
        options.push_back({"--host", "USER@HOST", "Take the GPUs of this machine, asked over ssh", &ownHost_});
    }
    options.insert(options.end(), own.begin(), own.end());
    return options;
}

Overrides SetupOptions::overridden(Overrides overrides) {
    overrides.vllm = vllm_.empty() ? overrides.vllm : vllm_;
    overrides.gpu = gpu_.empty() ? overrides.gpu : gpu_;
    overrides.service = service_.empty() ? overrides.service : service_;
    if (gpus_) {
        if (*gpus_ < 1 || *gpus_ > kMostGpus) {
            throw InputError(fmt::format("--gpus takes a number from 1 to {}, not {}.", kMostGpus, *gpus_));
        }
        overrides.gpus = static_cast<int>(*gpus_);
    }
    if (!host_->empty() && gpu_.empty()) {
        takeGpusOfHost(overrides, *host_, gpus_.has_value(), catalog().gpus());
    }
    for (const std::string& package : packages_) {
        const std::vector<std::string_view> parts = splitAt(package, '=');
        if (parts.size() < 2 || parts.front().empty() || parts.back().empty()) {
            throw InputError(fmt::format("--package takes NAME=VERSION, not \"{}\".", package));
        }
        overrides.packages[lowerCase(parts.front())] = parts.back();
    }
    return overrides;
}

Setup SetupOptions::read(const Invocation& invocation) {
    if (!given(invocation)) {
        throw InputError("Give a set-up: a file, - for standard input, or a command after --.");
    }
    Input input;
    if (!invocation.words.empty()) {
        input.sources.push_back(sourceOfWords(invocation.words));
    }
    for (const std::string& file : files_) {
        addSetupFile(input, savedRuns_, file);
    }
    input.overrides = overridden(input.overrides);
    Setup setup = readSetup(std::move(input), catalog().flagSource());
    if (!host_->empty()) {
        takeModelsOfHost(setup, *host_, catalog());
    }
    return setup;
}

std::string SetupOptions::fileNames() const {
    return fmt::format("{}", fmt::join(files_, ", "));
}

void SetupOptions::requireNotAnInput(const std::string& output) const {
    std::error_code ignored;
    for (const std::string& file : files_) {
        if (std::filesystem::is_regular_file(file, ignored) && std::filesystem::equivalent(file, output, ignored)) {
            throw InputError(fmt::format("{} is part of the set-up, and would be lost. Name another file.", output));
        }
    }
}

const Catalog& SetupOptions::catalog() {
    if (!catalog_) {
        catalog_ = std::make_unique<Catalog>(catalogChoices());
    }
    return *catalog_;
}

CatalogOptions SetupOptions::catalogChoices() const {
    CatalogOptions options = catalogOptions(modelFolders_, offline_);
    options.askLocalVllm = host_->empty();
    return options;
}

CatalogOptions catalogOptions(const std::vector<std::string>& modelFolders, bool offline) {
    for (const std::string& folder : modelFolders) {
        if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored)) {
            throw InputError(fmt::format("--models: {} is not a folder.", folder));
        }
    }
    return {.modelFolders = {modelFolders.begin(), modelFolders.end()}, .offline = offline};
}

}  // namespace headcheck
