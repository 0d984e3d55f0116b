#include "harness/subject/subject.hpp"

#include <algorithm>

#include "harness/automatic/callbacks.hpp"
#include "lifter/support/error.hpp"

namespace podlift::harness {
namespace {

using lifter::RoutineEntry;
using enum Obstacle::Kind;

// Zeros and int3 are what linkers leave between routines.
bool is_padding(std::span<const u8> bytes) {
    bytes = bytes.first(std::min<std::size_t>(bytes.size(), 8));
    return std::ranges::all_of(bytes, [&](u8 byte) { return byte == bytes[0] && (byte == 0 || byte == 0xcc); });
}

Routine locate_routine(const RoutineEntry& entry, const lifter::Image& image) {
    Routine routine{&entry};
    try {
        const Address address = lifter::locate(entry, image);
        if (is_padding(image.bytes_at(address))) throw Error("absent: there is no code at {:#x}", address);
        routine.address = address;
    } catch (const Error& problem) {
        const auto is_its_symbol = [&](const lifter::Symbol& symbol) { return symbol.name == entry.symbol; };
        routine.obstacle = {!entry.not_placed && std::ranges::any_of(image.symbols, is_its_symbol) ? error : skipped,
                            problem.what()};
    }
    return routine;
}

} // namespace

Subject::Subject(lifter::Manifest manifest, lifter::Image image, const std::vector<std::string>& names)
    : manifest_(std::move(manifest)), image_(std::move(image)), learned_(lifter::read_learned(manifest_, image_)) {
    for (const RoutineEntry& entry : manifest_.routines) {
        if (const auto address = locate_routine(entry, image_).address) named_.push_back({entry.name, *address});
    }
    for (const RoutineEntry* entry : manifest_.select(names)) routines_.push_back(place(*entry));
    recover();
    const auto needs_callbacks = [&](const Routine& routine) {
        return !routine.obstacle && !routine.entry->inputs &&
               automatic::may_call_back(program_, routine.start, learned_);
    };
    if (std::ranges::none_of(routines_, needs_callbacks)) return;
    automatic::add_callbacks(image_);
    recover();
}

std::optional<Address> Subject::address_of(std::string_view name) const {
    const auto found = std::ranges::find(named_, name, &lifter::NamedEntry::name);
    return found == named_.end() ? std::nullopt : std::optional(found->address);
}

Routine Subject::place(const RoutineEntry& entry) const {
    Routine routine = locate_routine(entry, image_);
    if (routine.obstacle) return routine;
    routine.start_name = entry.enter_at.value_or(entry.name);
    routine.start = address_of(routine.start_name).value_or(0);
    if (entry.lift_only) {
        routine.obstacle = {skipped, "lift only: " + *entry.lift_only};
    } else if (routine.start == 0) {
        routine.obstacle = {
            skipped, fmt::format("absent: it is entered through {}, which is not in this binary", routine.start_name)};
    }
    return routine;
}

void Subject::learn(const lifter::CodeHints& lessons) {
    learned_.merge(lessons);
    recover();
}

void Subject::recover() {
    std::set<Address> entries, boundaries;
    for (const lifter::NamedEntry& named : named_) boundaries.insert(named.address);
    for (const Routine& routine : routines_) {
        if (routine.address) entries.insert(*routine.address);
        if (routine.obstacle) continue;
        entries.insert(routine.start);
        for (const auto& [address, stub] : environment_for(routine).stubs) entries.insert(address);
    }
    program_ = lifter::recover_program(image_, entries, boundaries, manifest_.hints, learned_);
}

lifter::Port Subject::lift(const lifter::PortOptions& options) const {
    return lifter::emit_port(image_, program_, named_, manifest_.globals, options);
}

Environment Subject::environment_for(const Routine& routine) const {
    Environment environment{image_};
    for (const std::string& name : routine.entry->stubs) {
        if (const auto address = address_of(name)) environment.stubs[*address] = manifest_.stub(name);
    }
    return environment;
}

PoppedRegisters Subject::popped_registers(const Routine& routine) const {
    const auto is_fast = [&](Address entry) { return program_.functions.at(entry).fast_x87; };
    return std::ranges::any_of(program_.call_tree(routine.start), is_fast) ? PoppedRegisters::ignored
                                                                           : PoppedRegisters::compared;
}

std::set<Address> Subject::runnable_instructions() const {
    std::set<Address> entries, instructions;
    for (const Routine& routine : routines_) {
        if (routine.obstacle) continue;
        entries.merge(program_.call_tree(routine.start));
        for (const auto& [address, stub] : environment_for(routine).stubs) entries.insert(address);
    }
    for (const lifter::Import& import : image_.imports) {
        if (import.stubbed) entries.insert(import.address);
    }
    for (const Address entry : entries) {
        const std::set<Address>& body = program_.functions.at(entry).body;
        instructions.insert(body.begin(), body.end());
    }
    return instructions;
}

} // namespace podlift::harness
