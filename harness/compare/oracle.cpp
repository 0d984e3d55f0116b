#include "harness/compare/oracle.hpp"

#include <cassert>
#include <chrono>

#include "harness/compare/differences.hpp"
#include "harness/engines/native/native_engine.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"

namespace podlift::harness {

const char* name_of(OracleKind kind) { return kind == OracleKind::unicorn ? "unicorn" : "native"; }

Oracle::Oracle(OracleKind kind, const Environment& environment, const lifter::Program& program)
    : unicorn_(make_unicorn_engine(environment)), path_(environment, program) {
    if (kind == OracleKind::native) native_ = std::make_unique<NativeEngine>(environment);
}

Oracle::~Oracle() = default;

Engine& Oracle::engine() { return native_ ? *native_ : *unicorn_; }

void Oracle::load(const Case& start, std::size_t call) {
    assert(call == 0 || call == call_ + 1);
    case_ = &start;
    call_ = call;
    if (call == 0) is_stepping_ = false;
    path_.begin_call(start, call, unicorn_->memory());
    if (is_scouted && !is_stepping_) unicorn_->load(start, call);
    if (native_) native_->load(start, call);
}

Result Oracle::execute(u64 budget) {
    if (!is_scouted) return run_alone(budget);
    if (is_stepping_) return native_->execute(budget, &path_);
    Result scouted = unicorn_->execute(budget, &path_);
    if (!native_ || scouted.outcome.reason == Reason::budget) return scouted;

    const bool needs_attention = native_->expect(path_.reached);
    has_relied_on_scout_ |=
        needs_attention || path_.has_repeated || !path_.unforeseen.empty() || !path_.undefined_reads.empty();
    Result result = native_->execute(budget, nullptr);
    const auto agrees = [&] {
        const Side host{result, native_->memory()}, scout{scouted, unicorn_->memory()};
        return find_differences(scout, host, path_.undefined, PoppedRegisters::compared, 1).empty();
    };
    if (agrees()) return result;
    has_relied_on_scout_ = true;
    result = step_from_the_start(budget);
    // Only stepping places an unmasked x87 exception at its own instruction, so Unicorn may have been right after all.
    if (!result.outcome.returned() && agrees()) is_stepping_ = false;
    return result;
}

Result Oracle::run_alone(u64 budget) {
    constexpr u64 most_steps_a_nanosecond = 64;
    const auto start = std::chrono::steady_clock::now();
    Result result = native_->execute(budget, nullptr);
    const std::chrono::nanoseconds taken = std::chrono::steady_clock::now() - start;
    path_.steps = (taken.count() + 1000) * most_steps_a_nanosecond;
    if (path_.steps > budget) result.outcome = {Reason::budget};
    return result;
}

Result Oracle::run(const Case& start, u64 budget) {
    return run_calls(start.call_count(), [&](std::size_t call) {
        load(start, call);
        return execute(budget);
    });
}

Result Oracle::step_from_the_start(u64 budget) {
    is_stepping_ = true;
    return run_calls(call_ + 1, [&](std::size_t call) { return native_->run_call(*case_, call, budget, &path_); });
}

} // namespace podlift::harness
