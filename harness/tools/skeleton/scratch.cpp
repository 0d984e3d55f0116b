#include "harness/tools/skeleton/skeleton.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/process/pool.hpp"
#include "harness/trace/event_stream.hpp"
#include "lifter/analysis/references.hpp"
#include "lifter/analysis/signatures.hpp"
#include "lifter/flow/code_references.hpp"

namespace podlift::harness {
namespace {

using lifter::RegisterBytes;

// Follows the stores that these instructions make to fixed addresses.
class Temporaries final : public EventStream {
public:
    Temporaries(const Environment& environment, const std::set<Address>& instructions)
        : EventStream(environment), instructions_(instructions) {}

    void begin_call(const Case& start, std::size_t call, const Space& memory) override {
        stored_.clear();
        EventStream::begin_call(start, call, memory);
    }

    std::set<Address> bytes() const {
        std::set<Address> found;
        for (const auto& [address, size] : used_stores_) {
            for (Address byte = address; byte != address + size; ++byte) {
                if (!inputs_.contains(byte)) found.insert(byte);
            }
        }
        return found;
    }

private:
    void on_event(const Event& event, const Paused&) override {
        const auto& instruction = event.footprint->instruction;
        const bool is_own = instructions_.contains(event.address);
        for (u32 i = 0; instruction && i < instruction->length; ++i) note_read(event.address + i, is_own);
        for (const MemoryAccess& access : event.accesses) {
            for (u32 i = 0; access.read && i < access.size; ++i) note_read(access.address + i, is_own);
            if (!access.written || !is_own || access.operand == nullptr || !access.operand->memory.is_fixed()) continue;
            for (u32 i = 0; i < access.size; ++i) stored_[access.address + i] = {access.address, access.size};
        }
    }

    // What other code reads is a result.
    void note_read(Address address, bool is_own) {
        const auto store = stored_.find(address);
        if (store != stored_.end() && is_own) {
            used_stores_.insert(store->second);
        } else if (!environment().image.bytes_at(address).empty()) {
            inputs_.insert(address);
        }
    }

    const std::set<Address>& instructions_;
    std::map<Address, std::pair<Address, u32>> stored_; // for each byte, the store that has set it in this call
    std::set<std::pair<Address, u32>> used_stores_;
    std::set<Address> inputs_;
};

std::set<Address> temporary_bytes(const Subject& subject, const ListedRoutine& routine, const CaseOptions& cases,
                                  const std::set<Address>& instructions) {
    constexpr u64 case_count = 100;
    return in_worker([&] {
        const Environment environment = subject.environment_for(routine);
        CaseSource source(subject, routine, cases);
        Temporaries temporaries(environment, instructions);
        const auto engine = make_unicorn_engine(environment);
        for (u64 index = 0; index < case_count; ++index)
            engine->run(source.make(index), routine.entry->budget, &temporaries);
        return temporaries.bytes();
    });
}

// A variable is a result if another function reads it and never stores to it.
void remove_results(const Subject& subject, const std::set<Address>& own_functions, std::set<Address>& bytes) {
    for (const auto& [entry, function] : subject.program().functions) {
        if (own_functions.contains(entry)) continue;
        const lifter::Globals globals = globals_of(subject.image(), subject.program(), function.body);
        for (const Address read : globals.read) {
            // The store may be of a wider value that holds it.
            const auto store = globals.written.upper_bound(read + 3);
            const bool is_stored = store != globals.written.begin() && *std::prev(store) + 8 > read;
            if (!is_stored && bytes.contains(read)) bytes.erase(bytes.find(read), bytes.lower_bound(read + 4));
        }
    }
}

void add_memory(const Subject& subject, const ListedRoutine& routine, const CaseOptions& cases,
                HandPortOutline& outline) {
    std::set<Address> instructions = subject.program().own_instructions(*routine.address);
    instructions.merge(subject.program().callee_instructions(*routine.address));
    std::set<Address> bytes = temporary_bytes(subject, routine, cases, instructions);
    remove_results(subject, subject.program().call_tree(*routine.address), bytes);

    const lifter::CodeReferences references(subject.image());
    const auto is_elsewhere = [&](Address place) {
        const auto next = instructions.upper_bound(place);
        return next == instructions.begin() || place - *std::prev(next) >= lifter::max_instruction_length;
    };
    std::vector<Address> shared;
    for (auto first = bytes.begin(); first != bytes.end();) {
        const Address address = *first;
        u32 size = 0;
        for (; first != bytes.end() && *first == address + size; ++first, ++size) {
            if (std::ranges::any_of(references.places_that_mention(*first), is_elsewhere)) shared.push_back(*first);
        }
        outline.scratch.push_back(fmt::format("{{ address = {:#x}, size = {} }}", address, size));
    }
    if (!shared.empty())
        outline.warnings.push_back(
            fmt::format("other code also uses {:#x}. Take out of `scratch` what it needs from this routine",
                        fmt::join(shared, ", ")));
}

// The registers that the instructions just after the routine's calls read before they set them.
RegisterBytes read_by_callers(const lifter::Program& program, Address entry) {
    constexpr int instructions_looked_at = 32;
    RegisterBytes read;
    for (const auto& [address, call] : program.sites) {
        if (call.flow != lifter::Flow::call || !call.continues || !call.targets.contains(entry)) continue;
        RegisterBytes set;
        const lifter::Site* site = program.find(call.after());
        for (int i = 0; i < instructions_looked_at && site != nullptr && site->instruction; ++i) {
            const lifter::RegisterEffect effect = register_effect(*site->instruction);
            read |= effect.reads.without(set);
            set |= effect.overwrites;
            site = site->continues && site->flow != lifter::Flow::call ? program.find(site->after()) : nullptr;
        }
    }
    return lifter::without_stale_bytes(read);
}

} // namespace

HandPortOutline outline_hand_port(const Subject& subject, const ListedRoutine& routine, const CaseOptions& cases) {
    const lifter::Program& program = subject.program();
    const lifter::Interface interface = lifter::Interfaces(program).of(*routine.address);
    HandPortOutline outline{routine.entry->signature
                                ? parse_signature(*routine.entry->signature)
                                : propose_signature(interface, program.functions.at(*routine.address).x87_depth),
                            interface.pops.empty() ? 0 : *interface.pops.begin()};
    if (!interface.is_complete)
        outline.warnings.emplace_back("not all of its code could be followed, so it may have more arguments");

    const RegisterBytes wanted = read_by_callers(program, *routine.address);
    for (const std::string& name : location_names(clobbered(interface, outline.signature))) {
        const lifter::Location location = *lifter::parse_location(name);
        if (wanted.overlaps(bytes_of(location))) {
            outline.signature.results.push_back({"new_" + name, {}, lifter::InRegisters{{location}}});
        } else {
            outline.scratch.push_back('"' + name + '"');
        }
    }
    outline.scratch.emplace_back("\"flags\"");
    if (subject.has_x87(program.call_tree(*routine.address))) outline.scratch.emplace_back("\"x87_status\"");
    for (const unsigned number : interface.stack_writes) outline.scratch.push_back(fmt::format("\"stack{}\"", number));
    add_memory(subject, routine, cases, outline);
    return outline;
}

} // namespace podlift::harness
