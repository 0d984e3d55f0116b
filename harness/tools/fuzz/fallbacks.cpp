#include "harness/tools/fuzz/fallbacks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lifter/manifest/toml_text.hpp"

namespace podlift::harness {
namespace {

using lifter::Expectation;
using lifter::RoutineEntry;

std::string lines_to_keep(const RoutineEntry& written, const RoutineEntry& used) {
    std::vector<std::string> lines{fmt::format("[routine.{}]", lifter::toml_key(written.name))};
    if (used.setup && (!written.setup || used.setup->text != written.setup->text))
        lines.push_back("setup = " + lifter::toml_string(used.setup->text));
    std::vector<std::string> dropped;
    if (written.setup && !used.setup) dropped.emplace_back("setup");
    if (written.inputs && !used.inputs) dropped.emplace_back("inputs");
    if (written.enter_at && !used.enter_at) dropped.emplace_back("enter_at");
    if (!written.expect.empty() && !used.inputs) dropped.emplace_back("expect");
    if (!dropped.empty()) lines.push_back(fmt::format("# no {}", fmt::join(dropped, ", no ")));
    return fmt::to_string(fmt::join(lines, "\n"));
}

} // namespace

// Shares belong to the inputs that they were written for, but what must happen at all still must.
RoutineEntry with_automatic_inputs(const RoutineEntry& entry, std::optional<lifter::Script> setup) {
    RoutineEntry automatic = entry;
    automatic.setup = std::move(setup);
    automatic.inputs.reset();
    automatic.enter_at.reset();
    automatic.guesses.clear();
    std::erase_if(automatic.expect, [&](const Expectation& each) {
        const bool must_happen = each.at_least ? *each.at_least > 0 : !each.at_most;
        return !must_happen || entry.enter_at || each.kind == Expectation::Kind::faulted;
    });
    for (Expectation& each : automatic.expect) {
        each.at_least.reset();
        each.at_most.reset();
        if (each.kind == Expectation::Kind::changed) each.name.clear();
    }
    return automatic;
}

Fallbacks::Fallbacks(const Subject& subject, const ListedRoutine& routine, const CaseOptions& options, std::string why,
                     bool allows_automatic)
    : subject_(subject),
      routine_(routine),
      options_(options),
      why_(std::move(why)),
      kinds_{Fallback::Kind::amended},
      setup_(routine.entry->setup) {
    if (allows_automatic)
        kinds_.insert(kinds_.end(), {Fallback::Kind::automatic, Fallback::Kind::automatic_without_setup});
}

std::optional<Fallbacks::Way> Fallbacks::next(Adviser& adviser) {
    while (!kinds_.empty()) {
        const Fallback::Kind kind = kinds_.front();
        kinds_.pop_front();
        if (auto way = kind == Fallback::Kind::amended ? amended_way(adviser) : automatic_way(kind)) return way;
    }
    return std::nullopt;
}

std::optional<Fallbacks::Way> Fallbacks::amended_way(Adviser& adviser) {
    const std::optional<Amendment>& amendment = adviser.amendment_for(routine_);
    if (!amendment) return std::nullopt;
    const ListedRoutine& variant = subject_.variant_of(routine_, amended(*routine_.entry, *amendment));
    setup_ = variant.entry->setup;
    return Way{variant,
               {Fallback::Kind::amended, why_, amendment->changes, lines_to_keep(*routine_.entry, *variant.entry)}};
}

std::optional<Fallbacks::Way> Fallbacks::automatic_way(Fallback::Kind kind) const {
    const RoutineEntry& entry = *routine_.entry;
    const bool keeps_setup = kind == Fallback::Kind::automatic;
    const bool is_anything_new = keeps_setup ? entry.inputs || entry.enter_at : setup_.has_value();
    if (!is_anything_new) return std::nullopt;
    const ListedRoutine& variant =
        subject_.variant_of(routine_, with_automatic_inputs(entry, keeps_setup ? setup_ : std::nullopt));
    if (lua_failure(subject_, variant, options_, 0)) return std::nullopt;
    return Way{variant, {kind, why_, {}, lines_to_keep(entry, *variant.entry)}};
}

} // namespace podlift::harness
