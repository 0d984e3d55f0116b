#pragma once

#include "harness/compare/trial.hpp"
#include "harness/report/document.hpp"
#include "harness/tools/selftest/suite.hpp"

// Compares the port of every instruction form with an oracle.
namespace podlift::harness::selftest {

struct Options {
    u64 cases = 0; // of each form
    u64 seed = 1;
    unsigned jobs = 1;
    Progress progress;
};

struct Counts {
    u64 forms = 0;
    u64 cases = 0;
    u64 returned = 0;
    u64 fast_x87 = 0, reference_x87 = 0; // the cases of x87 forms, by the model that ran
    u64 overruled = 0;                   // the host CPU disagreed with Unicorn, its scout

    Counts& operator+=(const Counts& other);
};

// A form's first case that did not agree.
struct FormFailure {
    Family family = Family::moves;
    std::string form;
    u64 index = 0;
    std::vector<std::string> operands;
    std::string problem; // if there was nothing to compare
    std::vector<Difference> differences;
};

struct OracleReport {
    OracleKind oracle = OracleKind::unicorn;
    std::map<Family, Counts> families;
    Corrections corrections;
    std::vector<FormFailure> failures;

    Counts total() const;
};

// A repeated instruction can cross all of the data.
inline constexpr u64 case_budget = 100'000;

// `library` is the suite's port. Throws Error if a worker fails.
OracleReport compare_forms(const Suite& suite, const std::filesystem::path& library, OracleKind oracle,
                           const Options& options);

// Gives the families' counts, the corrections made to the oracle, and each difference.
Document report_text(const OracleReport& report);

// Writes {"format": 1, "routines": [], "seed": ..., "oracles": [...]}
void write_json(const std::filesystem::path& path, const std::vector<OracleReport>& reports, u64 seed);

} // namespace podlift::harness::selftest
