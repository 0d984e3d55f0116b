#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/common.hpp"
#include "harness/engines/native/native_engine.hpp"
#include "harness/tools/selftest/selftest.hpp"

namespace podlift::cli {
namespace {

namespace selftest = harness::selftest;
using harness::OracleKind;

std::vector<selftest::Form> forms_of(const Arguments& arguments) {
    const std::vector<std::string> families = arguments.all("family");
    for (const std::string& family : families) {
        if (std::ranges::count(selftest::family_names, family) == 0)
            throw Error("--family: '{}' is not one of {}", family, fmt::join(selftest::family_names, ", "));
    }
    // Slices are interleaved, so that each has some of every family.
    const harness::Shard slice = shard_of(arguments, "slice");
    std::vector<selftest::Form> forms;
    std::size_t position = 0;
    for (selftest::Form& form : selftest::all_forms()) {
        if (!families.empty() && std::ranges::count(families, name_of(form.family)) == 0) continue;
        if (position++ % slice.count == slice.index) forms.push_back(std::move(form));
    }
    if (forms.empty())
        throw Error("--slice: {}/{} is empty, since there are {} forms", slice.index + 1, slice.count, position);
    return forms;
}

std::vector<OracleKind> oracles_of(const Arguments& arguments) {
    const std::string choice = arguments.choice("oracle", {"both", "unicorn", "native"});
    if (choice == "unicorn") return {OracleKind::unicorn};
    if (const auto& obstacle = harness::native_engine_obstacle()) {
        warn(*obstacle + "; comparing with Unicorn alone");
        return {OracleKind::unicorn};
    }
    return choice == "native" ? std::vector{OracleKind::native} : std::vector{OracleKind::unicorn, OracleKind::native};
}

Status run(const Arguments& arguments) {
    const selftest::Options options{.cases = arguments.number("cases").value_or(1000),
                                    .seed = arguments.number("seed").value_or(1),
                                    .jobs = jobs_of(arguments),
                                    .progress = show_progress};
    const std::vector<OracleKind> oracles = oracles_of(arguments);
    const selftest::Suite suite(forms_of(arguments));
    if (arguments.has("list")) {
        for (const selftest::FormRoutine& routine : suite.routines())
            print(fmt::format("{:<15} {}\n", name_of(routine.form.family), routine.text()));
        return Status::success;
    }

    const std::filesystem::path library =
        selftest::compile(suite.lift(), options.jobs, options.progress, x87_choice_of(arguments));
    std::vector<selftest::OracleReport> reports;
    for (const OracleKind oracle : oracles) {
        reports.push_back(selftest::compare_forms(suite, library, oracle, options));
        if (reports.size() > 1) print("\n");
        print(report_text(reports.back()));
    }
    if (const auto path = arguments.text("json")) write_json(*path, reports, options.seed);
    const bool agrees = std::ranges::all_of(reports, [](const auto& report) { return report.failures.empty(); });
    return agrees ? Status::success : Status::mismatch;
}

} // namespace

CommandSpec selftest_command() {
    return {"selftest",
            "Lift every instruction form, and compare it with Unicorn and the host CPU",
            {},
            {{"cases", "N", "cases of each form, on each oracle (default 1000)", Range{1, u64{1} << 40}},
             seed_option,
             {"oracle", "NAME", "what to compare with: both (default), unicorn or native"},
             {"family", "NAME", "only this family of forms, such as shifts or x87; repeatable"},
             {"slice", "I/N", "only every Nth form, starting with the Ith"},
             {"list", nullptr, "print the forms instead of testing them"},
             host_x87_option,
             jobs_option,
             json_option},
            "podlift selftest --family x87 --oracle native --cases 10000",
            run};
}

} // namespace podlift::cli
