#include "harness/inputs/automatic/findings.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/inputs/automatic/corpus.hpp"
#include "runtime/cpu.hpp"
#include "runtime/thread_cells.hpp"

namespace podlift::harness {
namespace {

using automatic::Kind;
using automatic::Role;
using automatic::RoleKey;

constexpr std::size_t places_in_text = 6; // of each kind

std::string place_text(const RoleKey& key) {
    if (key.place == RoleKey::Place::global && key.number == thread_cell::callback_result) return "a callback's result";
    switch (key.place) {
    case RoleKey::Place::general: return general_registers[key.number].name;
    case RoleKey::Place::stack: return fmt::format("stack{}", key.number);
    case RoleKey::Place::global: return fmt::format("[{:#x}]", key.number);
    default: return fmt::format("load@{:#x}", key.number);
    }
}

const char* kind_text(const Role& role) {
    constexpr const char* names[] = {"value", "count", "index", "pointer", "end pointer", "float", "callback"};
    if (role.kind == Kind::real && role.real.width > 4) return role.real.width == 8 ? "double" : "long double";
    return names[static_cast<int>(role.kind)];
}

} // namespace

InputFindings findings_of(const automatic::Corpus& corpus) {
    InputFindings findings{.runs = corpus.runs, .kept = corpus.replays.size(), .areas = corpus.areas};
    for (int i = 0; i < corpus.roles.x87_inputs; ++i)
        findings.inputs.push_back({fmt::format("st{}", i), "long double"});
    for (const auto& [key, role] : corpus.roles.known) {
        const bool is_later_part = key.offset != 0 || (role.kind == Kind::real && role.real.offset != 0);
        if (role.is_used && !is_later_part) findings.inputs.push_back({place_text(key), kind_text(role)});
    }
    return findings;
}

std::string findings_text(const InputFindings& findings) {
    std::map<std::string, std::vector<std::string>> places;
    for (const InputFindings::Note& note : findings.inputs) places[note.kind].push_back(note.place);
    std::string text = places.empty() ? "automatic inputs: it takes none" : "automatic inputs:";
    for (auto& [kind, list] : places) {
        if (const std::size_t count = list.size(); count > places_in_text + 1) {
            list.resize(places_in_text);
            list.push_back(fmt::format("and {} more", count - places_in_text));
        }
        text += fmt::format("\n  {}: {}", kind, fmt::join(list, ", "));
    }
    return text;
}

} // namespace podlift::harness
