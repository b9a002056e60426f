#include "app/cli/commands.h"
#include "app/cli/setup_options.h"
#include "app/cli/verdict_page.h"

namespace headcheck {
namespace {

/// For a set-up that could be read, but whose model, GPU or release is not known.
Json setupAsRead(const Setup& setup) {
    const auto known = [](const std::string& text) { return text.empty() ? Json() : Json(text); };
    return {{"model", known(setup.model)},
            {"drafter", known(setup.drafter())},
            {"vllm", known(setup.vllm)},
            {"gpu", known(setup.gpu)},
            {"gpus", setup.gpus ? Json(*setup.gpus) : Json()},
            {"args", setup.args}};
}

class CheckCommand : public Command {
public:
    std::string name() const override { return "check"; }
    std::string summary() const override {
        return "Tell whether vLLM will start with a set-up, and if not, what to change";
    }

    std::vector<Option> options() override {
        return setup_.with(
            {{"--details", "", "Also show the backends that cannot apply, and the memory's arithmetic", &details_},
             {"--no-fixes", "", "Do not search for fixes", &noFixes_}});
    }

    ExitStatus run(const Invocation& invocation) override {
        const Setup setup = setup_.read(invocation);
        Check result;
        try {
            result = check(setup, setup_.catalog(), noFixes_ ? WithFixes::No : WithFixes::Yes);
        } catch (const InputError& error) {
            if (!invocation.json) {
                throw;
            }
            printMessage(std::string("headcheck: ") + error.what());
            printJson({{"format", 1}, {"error", error.what()}, {"setup", setupAsRead(setup)}});
            return ExitStatus::BadInput;
        }
        if (invocation.json) {
            printJson(checkToJson(result));
        } else {
            Page page;
            writeVerdict(page, result, details_ ? Detail::All : Detail::Usual);
            page.print();
        }
        return exitStatusOf(result.verdict.outcome);
    }

private:
    SetupOptions setup_;
    bool details_ = false;
    bool noFixes_ = false;
};

}  // namespace

std::unique_ptr<Command> makeCheckCommand() {
    return std::make_unique<CheckCommand>();
}

}  // namespace headcheck
