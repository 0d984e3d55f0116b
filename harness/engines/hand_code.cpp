#include "harness/engines/hand_code.hpp"

#include <chrono>
#include <cstring>

#include "harness/engines/symbols.hpp"
#include "harness/process/guard.hpp"
#include "lifter/manifest/toml_text.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

constexpr std::chrono::seconds time_for_a_body(5);

// An oracle stands between two instructions, and cannot start another run there.
class OracleSurroundings final : public SpaceSurroundings {
public:
    using SpaceSurroundings::SpaceSurroundings;

    Outcome call(const char*, Cpu&) override {
        has_called = true;
        return {Reason::unknown_target};
    }

    bool has_called = false;
};

} // namespace

HandFunction HandCode::function() const {
    if (function_ != nullptr) return function_;
    if (!problem_.empty()) throw Error("{}", problem_);
    function_ = reinterpret_cast<HandFunction>(load_symbol(library_, symbol_));
    if (function_ == nullptr) throw Error("{} has no function {}", library_.string(), symbol_);
    return function_;
}

Outcome SpaceSurroundings::check_load(Address address, u32 size) {
    return memory_.can_read(address, size) ? Outcome{} : Outcome{Reason::memory, address};
}

Outcome SpaceSurroundings::check_store(Address address, u32 size) {
    return memory_.can_write(address, size) ? Outcome{} : Outcome{Reason::memory, address};
}

Outcome run_import_body(const HandCode& body, const lifter::StubEntry& import, Cpu& cpu, Space& memory) {
    const HandFunction function = body.function();
    OracleSurroundings surroundings(memory);
    Outcome outcome;
    const Outcome failure =
        run_guarded(time_for_a_body, [&] { outcome = run_hand_function(function, import.pops, surroundings, cpu); });

    const auto misdeed = [&](const std::string& what) {
        return Error("the hand port of the import {} {}", lifter::toml_key(import.name), what);
    };
    if (failure.reason == Reason::budget) throw misdeed("does not end");
    if (!failure.returned()) throw misdeed(std::string("crashed: ") + strsignal(static_cast<int>(failure.detail)));
    if (surroundings.has_called) throw misdeed("uses `call`, which the oracles cannot do for an import");
    return outcome;
}

} // namespace podlift::harness
