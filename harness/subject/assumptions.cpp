#include "harness/subject/assumptions.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iterator>

#include "harness/subject/hand_ports.hpp"
#include "lifter/manifest/toml_text.hpp"

namespace podlift::harness {
namespace {

using lifter::Assumption;

bool can_come_to(const Subject& subject, const std::set<Address>& functions, Address entry) {
    return std::ranges::any_of(functions, [&](Address each) {
        const lifter::Function& function = subject.program().functions.at(each);
        return function.callees.contains(entry) || function.tail_callees.contains(entry);
    });
}

Assumption stub_of(const Subject& subject, Address address, const lifter::StubEntry& stub) {
    if (!stub.is_import)
        return {"stub", fmt::format("the stub of {}, whose own code did not run", stub.name), address, stub.name};
    if (stub.hand_port) {
        return {"import",
                fmt::format("the hand port of the import {}, which served both sides and is not itself checked; {} "
                            "bytes of its arguments are compared",
                            lifter::toml_key(stub.name), 4 * stub.stack),
                std::nullopt, stub.name};
    }
    return {"import",
            fmt::format("the stub of the import {}, which only returns {:#x}; {} bytes of its arguments are compared, "
                        "and a port that is lifted now {}",
                        lifter::toml_key(stub.name), stub.returns.value_or(0), 4 * stub.stack,
                        subject.image().import_at(address)->ships ? "has the same stub" : "stops there"),
            std::nullopt, stub.name};
}

} // namespace

std::vector<Assumption> assumptions_of(const Subject& subject, const ListedRoutine& routine,
                                       const std::set<Address>& reached) {
    const std::set<Address> functions = subject.functions_run_by(routine);
    std::vector<Assumption> found;
    for (const auto& [address, stub] : subject.environment_for(routine).stubs) {
        if (reached.contains(address) || can_come_to(subject, functions, address))
            found.push_back(stub_of(subject, address, *stub));
    }
    std::ranges::copy(assumptions_in(subject.image(), subject.program(), functions), std::back_inserter(found));
    if (!subject.has_whole_program()) {
        found.push_back(
            {"selection", "a port of the selected routines alone, since the whole manifest is over a limit"});
    }
    return found;
}

void add_control_words(const Subject& subject, const ListedRoutine& routine, const std::set<u16>& words,
                       std::vector<Assumption>& assumes) {
    if (!words.empty() && subject.has_x87(subject.functions_run_by(routine)))
        assumes.push_back({"control_word", lifter::control_words_text(words)});
}

Assumption scratch_of(const lifter::RoutineEntry& entry) {
    return {"scratch", hand_port_remark(entry), std::nullopt, entry.name};
}

} // namespace podlift::harness
