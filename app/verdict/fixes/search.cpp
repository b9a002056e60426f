// A best-first search by loss. Only moves that bear on a set-up's first obstacle are tried, and a route goes on only
// if its last move got past that obstacle or, for memory, made it smaller. Moves are judged when their turn comes.

#include "app/verdict/fixes/search.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "app/verdict/judge.h"
#include "app/verdict/logged_start.h"

namespace headcheck {
namespace {

constexpr std::size_t kMostMoves = 7;
constexpr double kLossOfEachMove = 2;
constexpr double kLossOfTightMemory = 25;
constexpr double kLossOfNewWarning = 6;

using Families = std::set<std::string>;

Families familiesOf(const std::vector<Move>& moves) {
    Families families;
    for (const Move& move : moves) {
        families.insert(move.family);
    }
    return families;
}

bool isReleaseMove(const Move& move) {
    return move.family == "upgrade" || move.family == "downgrade";
}

/// What the cache lacks at the low end of the estimate.
double shortfallOf(const Verdict& verdict) {
    return verdict.memory ? verdict.memory->neededBytes - verdict.memory->cacheBytes.low : 0;
}

bool makesProgress(const Verdict& before, const Finding& obstacle, const Verdict& after, const Move& move) {
    const Finding* next = obstacleOf(after);
    if (next == nullptr) {
        return true;
    }
    const auto isSame = [&](const Finding& left, const Finding& right) {
        // Where no backend accepts, a move may take away only some of the reasons.
        const bool byWording = left.stage == Stage::Backend && !isReleaseMove(move);
        return left.id == right.id && left.layer == right.layer && left.reasons == right.reasons &&
               left.severity == right.severity && (!byWording || left.error == right.error);
    };
    const auto has = [&](const Verdict& verdict, const Finding& finding) {
        return std::ranges::any_of(verdict.findings, [&](const Finding& other) { return isSame(finding, other); });
    };
    if (isShortage(obstacle) && isShortage(*next)) {
        return !has(after, obstacle) || shortfallOf(after) < shortfallOf(before) - 0.1 * kGib;
    }
    if (isShortage(obstacle)) {  // Another checkpoint may need a small change of its own.
        return move.family == "checkpoint";
    }
    return !has(after, obstacle) && (next->stage >= obstacle.stage || has(before, *next) || isReleaseMove(move));
}

class RouteSearch {
public:
    RouteSearch(const Route& start, const Catalog& catalog, SearchLimits limits)
        : start_(start), catalog_(catalog), limits_(limits) {}

    std::vector<Route> run() {
        arrive(start_);
        while (!waiting_.empty() && limits_.trials > 0 && std::ssize(found_) < limits_.routes) {
            take(std::move(waiting_.extract(waiting_.begin()).mapped()));
        }
        found_.insert(found_.end(), tight_.begin(), found_.empty() ? tight_.end() : tight_.begin());
        std::ranges::stable_sort(found_, {}, &Route::loss);
        return std::move(found_);
    }

private:
    struct Step {
        std::shared_ptr<const Route> from;
        Move move;
    };

    bool repeatsAFix(const Families& families) const {
        return std::ranges::any_of(
            found_, [&](const Route& route) { return std::ranges::includes(families, familiesOf(route.moves)); });
    }

    void take(Step step) {
        Route route = *step.from;
        route.moves.push_back(std::move(step.move));
        const Move& move = route.moves.back();
        const Verdict& before = step.from->trial->verdict;
        const Finding& aim = aimOf(before);
        // The nearest release that helps stands for those beyond it, but for one more try.
        int& helpers = helpfulSiblings_[{step.from, move.family}];
        const std::string attempt = move.phrase + aim.id + aim.layer + aim.error;
        if (isTooLong(route) || repeatsAFix(familiesOf(route.moves)) || (isReleaseMove(move) && helpers >= 2) ||
            useless_.contains(attempt) || isPassedOver(move, step.from) || !isNew(route.moves)) {
            return;
        }
        --limits_.trials;
        route.trial = tryChanges(step.from->trial->setup, move.changes, catalog_);
        if (route.trial && makesProgress(before, aim, route.trial->verdict, move)) {
            ++helpers;
            route.loss += move.loss + kLossOfEachMove;
            arrive(route);
        } else if (!isShortage(aim)) {
            useless_.insert(attempt);
        }
    }

    /// Loading releases takes most of a search's time. So while nothing else works each is tried, and after that only
    /// the two neighbours, and the first later one that helps as bisection finds it.
    bool isPassedOver(const Move& move, const std::shared_ptr<const Route>& from) {
        if (!isReleaseMove(move) || (found_.empty() && !givesUpDrafter())) {
            return false;
        }
        const auto [kept, isFirst] = releasesWorthTrying_.try_emplace(from);
        if (isFirst) {
            kept->second = releasesWorthTrying(*from->trial);
        }
        return !kept->second.contains(move.phrase);
    }

    bool givesUpDrafter() const { return familiesOf(start_.moves).contains("drafter"); }

    std::set<std::string> releasesWorthTrying(const Trial& trial) {
        std::vector<Move> later = releaseMoves(trial, catalog_);
        std::set<std::string> phrases;
        if (const auto earlier = std::ranges::find(later, "downgrade", &Move::family); earlier != later.end()) {
            phrases.insert(earlier->phrase);
        }
        std::erase_if(later, [](const Move& move) { return move.family != "upgrade"; });
        const auto fails = [&](const Move& move) {
            --limits_.trials;
            const auto moved = tryChanges(trial.setup, move.changes, catalog_);
            return !moved || !makesProgress(trial.verdict, aimOf(trial.verdict), moved->verdict, move);
        };
        if (!later.empty() && !fails(later.front())) {
            phrases.insert(later.front().phrase);
        } else if (later.size() > 1 && !fails(later.back())) {
            phrases.insert(std::partition_point(later.begin() + 1, later.end() - 1, fails)->phrase);
        }
        return phrases;
    }

    /// Nobody takes a fix of many more changes than another.
    bool isTooLong(const Route& route) const {
        return route.moves.size() > start_.moves.size() + kMostMoves ||
               std::ranges::any_of(found_, [&](const Route& fix) { return route.moves.size() > fix.moves.size() + 1; });
    }

    bool isNew(const std::vector<Move>& moves) {
        std::set<std::string> phrases;
        for (const Move& move : moves) {
            phrases.insert(move.phrase);
        }
        return tried_.insert(std::move(phrases)).second;
    }

    static const Finding& aimOf(const Verdict& verdict) {
        const Finding* obstacle = obstacleOf(verdict);
        return obstacle != nullptr ? *obstacle : *std::ranges::find_if(verdict.findings, isShortage);
    }

    /// A route that was after memory must end safely inside it.
    bool isTight(const Route& route) const {
        const Verdict& verdict = route.trial->verdict;
        const Finding* first = obstacleOf(start_.trial->verdict);
        const auto& plan = start_.trial->verdict.memory;
        const bool wasShort =
            (first != nullptr && isShortage(*first)) || (plan && plan->fit == MemoryPlan::Fit::DoesNotFit);
        return wasShort && std::ranges::any_of(verdict.findings, isShortage);
    }

    void arrive(const Route& route) {
        const bool passes = obstacleOf(route.trial->verdict) == nullptr;
        if (passes && route.trial->verdict.outcome != Outcome::Starts && !unknownAtStart()) {
            return;
        }
        if (passes && !isTight(route)) {
            keep(route);
            return;
        }
        if (passes && tight_.empty()) {
            tight_.push_back(route);
            tight_.back().loss += kLossOfTightMemory;
        }
        offerMoves(route);
    }

    bool unknownAtStart() const { return std::ranges::any_of(start_.trial->verdict.findings, &Finding::leavesUnknown); }

    void offerMoves(const Route& route) {
        const Trial& trial = *route.trial;
        const Finding& aim = aimOf(trial.verdict);
        std::vector<Move> moves =
            isShortage(aim) ? movesForRoom(trial, aim, catalog_) : movesPastRefusal(trial, aim, catalog_);
        if (!isShortage(aim) && std::ranges::none_of(route.moves, isReleaseMove)) {
            std::ranges::move(releaseMoves(trial, catalog_), std::back_inserter(moves));
        }
        const auto from = std::make_shared<const Route>(route);
        const Families used = familiesOf(route.moves);
        for (Move& move : moves) {
            if (!used.contains(move.family)) {
                // A dear move is tried early, since it may do alone what many cheap ones cannot; and with a queue of
                // long routes, short ones go first.
                const double turn = 0.5 * (route.loss + move.loss) + 6 * static_cast<double>(route.moves.size());
                waiting_.emplace(turn, Step{from, std::move(move)});
            }
        }
    }

    /// A later move can make an earlier one needless.
    void dropSpareMoves(Route& route) {
        for (std::size_t spare = start_.moves.size(); spare + 1 < route.moves.size();) {
            std::vector<Change> changes;
            for (std::size_t index = start_.moves.size(); index < route.moves.size(); ++index) {
                if (index != spare) {
                    changes.insert(changes.end(), route.moves[index].changes.begin(), route.moves[index].changes.end());
                }
            }
            --limits_.trials;
            Route shorter{route.moves, tryChanges(start_.trial->setup, changes, catalog_),
                          route.loss - route.moves[spare].loss - kLossOfEachMove};
            if (shorter.trial && obstacleOf(shorter.trial->verdict) == nullptr && !isTight(shorter) &&
                shorter.trial->verdict.outcome == route.trial->verdict.outcome) {
                shorter.moves.erase(shorter.moves.begin() + static_cast<std::ptrdiff_t>(spare));
                route = std::move(shorter);
            } else {
                ++spare;
            }
        }
    }

    void keep(Route route) {
        dropSpareMoves(route);
        if (repeatsAFix(familiesOf(route.moves))) {
            return;
        }
        for (const Finding& finding : route.trial->verdict.findings) {
            const std::vector<Finding>& old = start_.trial->verdict.findings;
            if (finding.severity == Severity::Warning &&
                std::ranges::find(old, finding.id, &Finding::id) == old.end()) {
                route.loss += kLossOfNewWarning;
            }
        }
        found_.push_back(std::move(route));
    }

    const Route& start_;
    const Catalog& catalog_;
    SearchLimits limits_;
    std::multimap<double, Step> waiting_;
    std::set<std::set<std::string>> tried_;
    std::set<std::string> useless_;  ///< A move that left a refusal as it was will do so on other routes too.
    std::map<std::pair<std::shared_ptr<const Route>, std::string>, int> helpfulSiblings_;
    std::map<std::shared_ptr<const Route>, std::set<std::string>> releasesWorthTrying_;
    std::vector<Route> found_;
    std::vector<Route> tight_;  ///< The first that probably fits, in case none surely does.
};

}  // namespace

std::shared_ptr<const Trial> tryChanges(const Setup& setup, const std::vector<Change>& changes,
                                        const Catalog& catalog) {
    try {
        auto trial = std::make_shared<Trial>();
        trial->setup = applyChanges(setup, changes);
        trial->deployment = resolveWithLog(trial->setup, catalog);
        trial->verdict = judge(trial->deployment);
        return trial;
    } catch (const InputError&) {
        return nullptr;
    }
}

bool isShortage(const Finding& finding) {
    static constexpr std::array<std::string_view, 6> kIds = {"utilization-too-high", "weights-do-not-fit",
                                                             "no-memory-for-cache",  "cache-too-small",
                                                             "too-few-state-blocks", "out-of-memory"};
    return std::ranges::find(kIds, finding.id) != kIds.end();
}

const Finding* obstacleOf(const Verdict& verdict) {
    if (const Finding* blocker = verdict.firstBlocker()) {
        return blocker;
    }
    const auto shortage = std::ranges::find_if(verdict.findings, isShortage);
    return shortage != verdict.findings.end() && verdict.memory && !verdict.memory->probablyFits ? &*shortage : nullptr;
}

std::vector<Route> searchRoutes(const Route& start, const Catalog& catalog, SearchLimits limits) {
    return RouteSearch(start, catalog, limits).run();
}

}  // namespace headcheck
