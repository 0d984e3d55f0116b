#include <fmt/format.h>

#include "harness/report/html.hpp"

namespace podlift::harness::html {
namespace {

std::string function_name(const Subject& subject, Address entry) {
    for (const lifter::RoutineEntry& routine : subject.manifest().routines) {
        if (subject.address_of(routine.name) == entry) return routine.name;
    }
    for (const lifter::Symbol& symbol : subject.image().symbols) {
        if (symbol.address == entry) return symbol.name;
    }
    const lifter::Import* import = subject.image().import_at(entry);
    return import != nullptr ? import->name : fmt::format("sub_{:x}", entry);
}

Listing listing_of(const Subject& subject, const std::set<Address>& instructions) {
    Listing listing;
    for (const Address address : instructions) {
        const lifter::Site* site = subject.program().find(address);
        Line& line = listing[address];
        line.disassembly = site != nullptr && site->instruction ? site->instruction->text() : "(no instruction)";
        if (subject.program().functions.contains(address)) line.label = function_name(subject, address);
    }
    return listing;
}

} // namespace

Line* Section::line_at(Address address) {
    for (Listing* listing : {&own, &callees}) {
        if (const auto found = listing->find(address); found != listing->end()) return &found->second;
    }
    return nullptr;
}

void Section::add_note(Address address, Text note) {
    if (Line* line = line_at(address)) {
        line->notes.push_back(std::move(note));
    } else {
        remarks.push_back({fmt::format("At {:#x}: {}", address, note.words), note.tone});
    }
}

Page page_for(const Subject& subject, const std::string& command) {
    return {fmt::format("podlift {}: {}", command, subject.image().path.filename().string()),
            {"SHA-256 " + subject.image().sha256}};
}

Section section_for(const Subject& subject, const Routine& routine) {
    Section section{routine.name()};
    if (!routine.address || !subject.program().functions.contains(*routine.address)) return section;
    section.own = listing_of(subject, subject.program().own_instructions(*routine.address));
    section.callees = listing_of(subject, subject.program().callee_instructions(*routine.address));
    return section;
}

Text verdict_of(Verdict verdict) {
    constexpr Tone tones[] = {Tone::good, Tone::bad, Tone::doubtful, Tone::doubtful, Tone::faint};
    return {name_of(verdict), tones[static_cast<int>(verdict)]};
}

void add_assumptions(Section& section, const std::vector<lifter::Assumption>& assumes) {
    for (const lifter::Assumption& each : assumes) {
        if (each.kind != "scratch") section.remarks.push_back({"Rests on: " + each.text, Tone::faint});
    }
}

void mark_coverage(Section& section, const std::set<Address>& reached) {
    for (Listing* listing : {&section.own, &section.callees}) {
        for (auto& [address, line] : *listing) {
            line.tone = reached.contains(address) ? Tone::good : Tone::doubtful;
            if (!reached.contains(address)) line.notes.push_back({"not reached", Tone::doubtful});
        }
    }
}

} // namespace podlift::harness::html
