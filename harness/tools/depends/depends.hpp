#pragma once

#include <map>
#include <string>
#include <vector>

#include "harness/report/json.hpp"
#include "harness/report/report.hpp"
#include "harness/subject/case_source.hpp"

// What a routine's results depend on, besides its inputs. Each case is run again on Unicorn with one thing changed.
namespace podlift::harness {

// What one change has done to the cases.
struct Effect {
    u64 cases = 0; // in which it was tried
    u64 changed = 0;
    u64 first_case = ~u64{0};                  // of those that changed
    std::map<std::string, u64> outputs;        // in how many cases each changed
    std::map<Address, u64> instructions;       // in those cases: the first to differ, or the ones that read the junk
    Address lowest = ~Address{0}, highest = 0; // of the junk in memory that those cases read

    void add(const Effect& other);
};

enum class JunkKind { stale_stack, callers_stack, unset_register, flags, beyond_buffer, unset_buffer, unset_global };

const char* name_of(JunkKind kind);

struct JunkSource {
    JunkKind kind = JunkKind::stale_stack;
    std::string name; // such as "the upper 16 bits of ecx"

    auto operator<=>(const JunkSource&) const = default;
};

struct Dependencies {
    u64 cases = 0;
    u64 studied = 0; // those that returned or ended in a listed fault
    u16 control_word = 0;
    std::map<u16, Effect> control_words;
    std::map<JunkSource, Effect> junk; // all that was read, whether or not it mattered

    void add(const Dependencies& other);
};

struct DependsOptions {
    u64 cases = 0;
    GeneratorOptions generator;     // without a control word, the entry's first
    std::vector<u16> control_words; // to try; without any, the other precisions, and rounding toward zero
    unsigned jobs = 1;
};

// The result does not depend on `jobs`. Throws Error if the cases cannot be made.
Dependencies find_dependencies(const Subject& subject, const ListedRoutine& routine, const DependsOptions& options);

// A study is inconclusive if fewer than half the cases could be studied.
bool is_inconclusive(const Dependencies& found);

// The report starts without sections. A section's remarks are what the terminal gets.
Section dependencies_section(const Subject& subject, const ListedRoutine& routine, const Dependencies& found);
Report dependencies_report();

Json json_of(const ListedRoutine& routine, const Dependencies& found);

} // namespace podlift::harness
