#pragma once

#include "harness/compare/differences.hpp"
#include "harness/subject/port/build.hpp"
#include "harness/tools/selftest/forms.hpp"

namespace podlift::harness::selftest {

// A routine that runs one form and returns.
struct FormRoutine {
    Form form; // decoded where it lies
    std::string name;
    Address entry = 0;
    Address address = 0;     // of the form
    Address landing = 0;     // where it goes, if it transfers control
    bool owns_stack = false; // it takes esp from `stack_slot`, and leaves without ret

    // The disassembly and the bytes.
    std::string text() const;
};

// Forms as the routines of an image, lifted like any other.
class Suite {
public:
    explicit Suite(const std::vector<Form>& forms);
    Suite(const Suite&) = delete;
    Suite& operator=(const Suite&) = delete;

    const std::vector<FormRoutine>& routines() const { return routines_; }
    const lifter::Program& program() const { return program_; }
    const Environment& environment() const { return environment_; }

    bool has_fast_x87(const FormRoutine& routine) const { return program_.functions.at(routine.entry).fast_x87; }

    // The port, with one addition: it counts each entry into the fast x87 model, in the variable `fast_entries_symbol`.
    lifter::Sources lift() const;

    static constexpr const char* fast_entries_symbol = "podlift_fast_entries";

private:
    std::vector<FormRoutine> routines_;
    lifter::Image image_;
    lifter::Program program_;
    Environment environment_{image_};
};

// The library. Throws Error unless all of it compiles.
std::filesystem::path compile(const lifter::Sources& sources, unsigned jobs, const Progress& progress = {},
                              X87Choice x87 = X87Choice::portable);

} // namespace podlift::harness::selftest
