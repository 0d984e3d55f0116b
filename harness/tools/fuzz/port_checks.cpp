#include "harness/tools/fuzz/port_checks.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/subject/port/users_port.hpp"

namespace podlift::harness {
namespace {

bool is_open_to_doubt(Verdict verdict) { return verdict == Verdict::match || verdict == Verdict::inconclusive; }

} // namespace

void check_whole_port(const TestedPort& port, const BuiltPort& built, Verdict& verdict,
                      std::vector<std::string>& reasons) {
    if (!port.is_the_users() || verdict == Verdict::mismatch || verdict == Verdict::skipped) return;
    const UsersPort& users = port.users();
    if (const auto problem = users.build_problem(built)) {
        verdict = Verdict::error;
        reasons = {*problem};
        return;
    }
    const auto doubt = [&](std::string reason) {
        if (verdict == Verdict::match) verdict = Verdict::inconclusive;
        reasons.push_back(std::move(reason));
    };
    if (const PortImage& image = users.image(); image.differing > 0) {
        doubt(
            fmt::format("{} is not this binary's image: {} in value or rights, the first at {:#x}. Lift it again, or "
                        "for the same binary run `podlift upgrade`",
                        users.path_of("image.cpp"),
                        image.differing == 1 ? "1 byte differs" : fmt::format("{} bytes differ", image.differing),
                        image.first_differing));
    }
    if (const auto place = users.code_for_harness_only())
        doubt(fmt::format("{} tests PODLIFT_HARNESS, so a program would not get the code that was tested", *place));
}

std::vector<lifter::Assumption> port_assumptions(const Subject& subject, const ListedRoutine& routine,
                                                 const TestedPort& port, std::optional<u16> control_word) {
    std::vector<lifter::Assumption> assumptions;
    if (!port.is_the_users()) return assumptions;
    const UsersPort& users = port.users();
    const auto assume = [&](std::string text) { assumptions.push_back({"port", std::move(text)}); };
    const std::vector<u16> tested = control_word ? std::vector{*control_word} : routine.entry->control_words;
    const PortImage& image = users.image();
    if (!image.failure && std::ranges::count(tested, image.control_word) == 0 &&
        subject.has_x87(subject.program().call_tree(routine.start))) {
        assume(fmt::format("the caller setting the control word to {:#x}, since the port starts with {:#x}",
                           fmt::join(tested, " or "), image.control_word));
    }
    for (const std::string& file : users.edited_cmake_files())
        assume("podlift's own compiler flags, and not those of the edited " + file);
    if (const Command& flags = Compiler::host().users_flags(); !flags.empty())
        assume("the port being built with these CXXFLAGS: " + quote_command(flags));
    if (users.has_other_library())
        assume("a runtime/ or x87/ that is not this podlift's, and has its own limits; `podlift upgrade` renews it");
    return assumptions;
}

void check_users_port(const Subject& subject, const ListedRoutine& routine, const TestedPort& port,
                      const BuiltPort& built, std::span<const CaseRange> cases, RoutineReport& report) {
    check_whole_port(port, built, report.verdict, report.reasons);
    if (!is_open_to_doubt(report.verdict)) return;
    const auto control_word = cases.empty() ? std::nullopt : cases.front().source.generator.control_word;
    for (lifter::Assumption& each : port_assumptions(subject, routine, port, control_word))
        report.assumes.push_back(std::move(each));
    if (!built.edited->empty()) check_edit_coverage(subject, routine, port, built, cases, report);
}

} // namespace podlift::harness
