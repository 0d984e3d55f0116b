#include "harness/tools/fuzz/attempts.hpp"

#include <algorithm>

#include "harness/subject/hand_ports.hpp"
#include "support/error.hpp"

namespace podlift::harness {

void Attempts::Attempt::take(const std::function<void()>& step) {
    try {
        if (!obstacle) step();
    } catch (const Error& error) {
        obstacle = {Obstacle::Kind::error, error.what()};
    }
}

void Attempts::Attempt::run() {
    take([&] {
        examination.run_own_cases();
        examination.run_further_cases();
    });
}

bool Attempts::Attempt::is_final() const {
    if (obstacle) return false;
    const RoutineReport judged = examination.judgement();
    return judged.verdict != Verdict::error && judged.shortfall == Shortfall::none;
}

void Attempts::run(Adviser& adviser, const std::optional<Obstacle>& obstacle, const Tally* of_shards) {
    const FuzzOptions& options = setting_.options;
    attempts_.push_back({Examination(setting_, routine_, of_shards), obstacle});
    attempts_.back().run();
    const auto is_done = [&] {
        return attempts_.back().is_final() || !lessons().empty() ||
               (options.is_interrupted && options.is_interrupted());
    };
    // A shard sees only some of the cases, so this is left to `merge`.
    if (obstacle || !options.falls_back || options.source.saved || options.shard.count > 1 || is_done()) return;
    try {
        for (std::optional<Fallbacks> fallbacks = plan_fallbacks(); fallbacks && !is_done();) {
            const auto way = fallbacks->next(adviser);
            if (!way) break;
            attempts_.push_back({Examination(setting_, way->routine), std::nullopt, way->fallback});
            attempts_.back().run();
        }
    } catch (const Error&) {
        return; // The attempts so far have told what is wrong.
    }
}

// A hand port need only handle what the written inputs give, and a mistake in the Lua is for its author to mend.
std::optional<Fallbacks> Attempts::plan_fallbacks() const {
    const Attempt& first = attempts_.front();
    const bool has_lua = routine_.entry->setup || routine_.entry->inputs;
    if (!has_lua || first.examination.is_recorded() || !hand_ports_of(setting_.built, routine_).empty())
        return std::nullopt;
    const CaseOptions& source = setting_.options.source;
    bool allows_automatic = first.examination.wants_further_cases();
    std::string why;
    if (const auto& failure = first.examination.tally().failure; first.obstacle || failure) {
        const auto in_lua = lua_failure(setting_.subject, routine_, source, first.obstacle ? 0 : failure->index);
        if (!in_lua || in_lua->is_mistake) return std::nullopt;
        why = "The entry's Lua failed: " + in_lua->message;
    } else {
        const RoutineReport judged = first.examination.judgement();
        allows_automatic &= judged.shortfall == Shortfall::evidence;
        why = "The entry's inputs gave no evidence: " + judged.reasons.front();
    }
    return std::optional<Fallbacks>(std::in_place, setting_.subject, routine_, source, why, allows_automatic);
}

// If no attempt is final, the first that ran its cases tells most about the entry.
Attempts::Attempt& Attempts::telling() {
    if (attempts_.back().is_final() || !lessons().empty()) return attempts_.back();
    const auto first = std::ranges::find_if(
        attempts_, [](const Attempt& each) { return !each.obstacle && !each.examination.tally().failure; });
    return first == attempts_.end() ? attempts_.front() : *first;
}

RoutineReport Attempts::report() {
    Attempt& attempt = telling();
    RoutineReport report;
    attempt.take([&] { report = attempt.examination.report(); });
    if (attempt.obstacle) report = report_obstacle(setting_.subject, routine_, *attempt.obstacle);
    report.fallback = attempt.fallback;
    if (attempt.fallback) report.assumes.insert(report.assumes.begin(), {"fallback", attempt.fallback->text()});
    for (const Attempt& other : attempts_) {
        if (other.fallback && &other != &attempt && !attempt.is_final())
            report.warnings.push_back(fmt::format("it did no better with {}", other.fallback->text()));
    }
    return report;
}

} // namespace podlift::harness
