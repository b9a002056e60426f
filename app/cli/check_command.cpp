#include "app/cli/commands.h"
#include "app/cli/setup_options.h"
#include "app/cli/verdict_page.h"

namespace headcheck {
namespace {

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
        const Check result =
            check(setup_.read(invocation), setup_.catalog(), noFixes_ ? WithFixes::No : WithFixes::Yes);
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
