#include "app/verdict/check.h"

#include "app/verdict/judge.h"
#include "app/verdict/logged_start.h"

namespace headcheck {

Check check(const Setup& setup, const Catalog& catalog, WithFixes withFixes) {
    Check result{.setup = setup, .deployment = resolveWithLog(setup, catalog)};
    result.verdict = judge(result.deployment);
    if (withFixes == WithFixes::Yes) {
        FixSearch search = findFixes(setup, catalog);
        result.fixes = std::move(search.fixes);
        result.advice = std::move(search.advice);
    }
    return result;
}

}  // namespace headcheck
