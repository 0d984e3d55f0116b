#include "harness/compare/trial.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/compare/generated_code.hpp"
#include "lifter/flow/patches.hpp"
#include "lifter/manifest/toml_text.hpp"

namespace podlift::harness {

using enum Finding::Kind;

constexpr std::size_t calls_always_examined = 8;

Finding Trial::run(const Case& start, const TrialRules& rules) {
    Finding finding;
    for (std::size_t call = 0; call < start.call_count(); ++call) {
        oracle.load(start, call);
        if (call == 0) {
            watched_.resize(start.watches.size());
            for (std::size_t i = 0; i < watched_.size(); ++i) {
                watched_[i].assign(start.watches[i].size, 0);
                oracle.engine().memory().read(start.watches[i].address, watched_[i]);
            }
        }
        const Path& path = oracle.path();
        finding.oracle = oracle.execute(rules.budget);
        if (const auto code = generated_code(start, finding.oracle, rules)) {
            if (start.is_astray) return {astray};
            return {
                port_trapped, finding.oracle, {}, refusal_of_generated_code(environment_, start, rules.budget, *code)};
        }
        if (finding.oracle.outcome.reason == Reason::budget) {
            finding.kind = exhausted;
            return finding;
        }
        if (start.is_astray && !path.unforeseen.empty()) return {astray};
        if (rules.learns && !path.unforeseen.empty()) return {unforeseen, finding.oracle, path.unforeseen};

        // A repeated instruction is one step of the path, and may have taken the whole budget.
        port.load(start, call);
        const Result result = port.execute((path.has_repeated ? rules.budget : path.steps) * rules.patience, nullptr);
        const bool is_gap = result.outcome.reason == Reason::code_write ||
                            result.outcome.reason == Reason::unknown_target ||
                            result.outcome.reason == Reason::unknown_variant;
        if (start.is_astray && is_gap) return {astray};
        if (result.outcome.kind() == OutcomeKind::trap && explain_trap(result, rules, finding)) return finding;

        const Side expected{finding.oracle, oracle.engine().memory()}, actual{result, port.memory()};
        auto places = port.hand_runner ? find_differences(expected, actual, path.undefined, *port.hand_runner)
                                       : find_differences(expected, actual, path.undefined, rules.popped, 200);
        // Each look runs the case from its start, so a case of very many calls does not get one after each.
        const bool is_last = call + 1 == start.call_count() || !finding.oracle.outcome.returned();
        if (!path.undefined_reads.empty() && (call < calls_always_examined || is_last || !places.empty()) &&
            !allow_for_undefined({start, call, expected, path, rules.budget}, result, rules, places, finding)) {
            finding.kind = undefined;
            return finding;
        }
        if (!places.empty()) {
            finding.kind = differed;
            finding.differences = describe(places, expected, actual);
            finding.places = std::move(places);
            finding.is_timed_out = result.outcome.reason == Reason::budget;
            return finding;
        }
        if (!result.outcome.returned()) break;
    }
    return finding;
}

std::optional<Address> Trial::generated_code(const Case& start, const Result& end, const TrialRules& rules) {
    if (oracle.path().generated) return oracle.path().generated;
    const bool is_in_buffer =
        oracle.path().has_just_jumped() &&
        has_come_to_code_in_buffer(environment_, start, end, oracle.engine().memory(), rules.trusts_inputs);
    return is_in_buffer ? std::optional(end.cpu.eip) : std::nullopt;
}

// Takes the places in which processors may differ out of `places`. False if the case cannot be judged.
bool Trial::allow_for_undefined(const LatitudeFinder::Run& run, const Result& actual, const TrialRules& rules,
                                std::vector<Place>& places, Finding& finding) {
    constexpr unsigned further_choices = 24;
    if (!latitude_finder_) latitude_finder_ = std::make_unique<LatitudeFinder>(environment_, program_);
    const std::set<Address>& suspects = run.path.undefined_reads;
    Latitude latitude;
    const auto is_covered = [&](Place place) { return latitude.covers(place, run.end.result.cpu, actual.cpu); };
    // The list of places was cut short, and what it lacks must not pass unseen.
    if (!port.hand_runner && !places.empty())
        places = find_differences(run.end, {actual, port.memory()}, run.path.undefined, rules.popped, 1 << 20);

    unsigned choices = LatitudeFinder::usual_choices;
    latitude_finder_->widen(latitude, run, suspects, 0, choices);
    if (!std::ranges::all_of(places, is_covered)) {
        latitude_finder_->widen(latitude, run, suspects, choices, further_choices);
        choices += further_choices;
    }
    std::erase_if(places, is_covered);
    if (!latitude.reaches_result) return true;

    std::set<Address> causes;
    for (const Address suspect : suspects) {
        Latitude own;
        if (suspects.size() > 1) latitude_finder_->widen(own, run, {suspect}, 0, choices);
        if (own.reaches_result) causes.insert(suspect);
    }
    if (causes.empty()) causes = suspects;
    finding.undefined_causes.insert(causes.begin(), causes.end());

    if (latitude.places.contains({Place::Kind::outcome})) return false;
    const bool is_accepted =
        rules.accepted_undefined != nullptr && std::ranges::includes(*rules.accepted_undefined, causes);
    return is_accepted || places.empty();
}

// False if the trap is no gap in the port: the oracle has met it too, or the port had gone astray before.
bool Trial::explain_trap(const Result& trapped, const TrialRules& rules, Finding& finding) {
    const Address address = trapped.cpu.eip, detail = trapped.outcome.detail;
    Path& path = oracle.path();
    if (!path.has_reached(address)) return false;
    switch (trapped.outcome.reason) {
    case Reason::unsupported: {
        const auto instruction = decode_at(oracle.engine().memory(), address);
        finding.problem = fmt::format("`{}` at {:#x} is not an instruction of the Pentium Pro or the Pentium MMX",
                                      instruction ? instruction->text() : "", address);
        break;
    }
    case Reason::unknown_target:
        if (!path.has_reached(detail)) return false;
        finding.problem = fmt::format("the port has no code for {:#x}, where {:#x} goes", detail, address);
        // The path takes this for a return, but the port has dropped that call as abandoned.
        finding.lessons.targets[address] = {detail};
        break;
    case Reason::import:
        if (const auto* import = environment_.image.import_at(address); import != nullptr && import->has_body) {
            finding.problem =
                fmt::format("the port has no body for the import {}; `podlift upgrade` adds podlift's own",
                            lifter::toml_key(import->name));
            break;
        }
        return false;
    case Reason::code_write: learn_patches(detail, finding); break;
    case Reason::unknown_variant:
        finding.problem = fmt::format("the code at {:#x} is patched to an instruction that the port lacks", address);
        finding.lessons = path.unforeseen;
        // If the original has run a form that the port should know, the port has patched the wrong bytes.
        if (finding.lessons.empty()) return false;
        break;
    default: return false;
    }
    const bool is_lesson = rules.learns && !finding.lessons.empty();
    finding.kind = is_lesson ? unforeseen : port_trapped;
    if (!is_lesson && !finding.lessons.empty()) {
        finding.problem +=
            "; lift again with this in the manifest:\n" + to_manifest_text(std::exchange(finding.lessons, {}));
    }
    return true;
}

// The port stops at the first such store. The oracle has gone on, and its memory shows the others.
void Trial::learn_patches(Address stored, Finding& finding) {
    const Space& memory = oracle.engine().memory();
    finding.problem = fmt::format("the code at {:#x} is patched at run time", stored);
    std::size_t opcodes = 0;
    for (const auto& [address, site] : program_.sites) {
        if (!site.instruction || address >= lifter::import_area) continue;
        const auto original = environment_.image.bytes_at(address);
        for (Address byte = address; byte != site.instruction->next(); ++byte) {
            if (byte != stored && (site.patched_opcode || *memory.host(byte) == original[byte - address])) continue;
            const bool is_known = immediate_bytes(*site.instruction).contains(byte)      ? site.patched_immediate
                                  : displacement_bytes(*site.instruction).contains(byte) ? site.patched_displacement
                                                                                         : false;
            if (!is_known || byte == stored) finding.lessons.patched.insert(byte);
            opcodes += is_operand_byte(*site.instruction, byte) ? 0 : 1;
        }
    }
    finding.lessons.merge(oracle.path().unforeseen);
    constexpr std::size_t most_opcodes = 256;
    if (opcodes <= most_opcodes) return;
    finding.problem = fmt::format(
        "{} bytes of opcodes are overwritten, such as {:#x}; that is generated code, or a "
        "store that has run wild",
        opcodes, stored);
    finding.lessons = {};
}

bool Trial::has_changed(const Case& start, const std::string& watch) {
    const Space& memory = oracle.engine().memory();
    for (std::size_t i = 0; i < start.watches.size(); ++i) {
        const Watch& each = start.watches[i];
        if (each.name == watch && memory.can_read(each.address, each.size) &&
            !std::equal(watched_[i].begin(), watched_[i].end(), memory.host(each.address)))
            return true;
    }
    return false;
}

} // namespace podlift::harness
