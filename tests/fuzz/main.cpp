// libFuzzer's way in. HEADCHECK_FUZZ_TARGET names the target; tools/fuzz sets it.

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "engine/support/error.h"
#include "tests/fuzz/mutator.h"
#include "tests/fuzz/targets.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    using namespace headcheck::fuzz;
    static const char* const name = std::getenv("HEADCHECK_FUZZ_TARGET");
    static const auto target = std::ranges::find(kTargets, name != nullptr ? name : "", &Target::name);
    expect(target != kTargets.end(), "HEADCHECK_FUZZ_TARGET names a target");
    try {
        target->run({reinterpret_cast<const char*>(data), size});
    } catch (const headcheck::InputError& error) {
        expect(*error.what() != '\0', "a refusal has a message");
    }
    return 0;
}

extern "C" std::size_t LLVMFuzzerMutate(std::uint8_t* data, std::size_t size, std::size_t most);

extern "C" std::size_t LLVMFuzzerCustomMutator(std::uint8_t* data, std::size_t size, std::size_t most, unsigned seed) {
    if (seed % 3 == 0) {
        return LLVMFuzzerMutate(data, size, most);
    }
    const std::string changed = headcheck::fuzz::withOnePartChanged({data, data + size}, seed);
    return changed.copy(reinterpret_cast<char*>(data), most);
}
