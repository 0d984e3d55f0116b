#pragma once

#include <string>
#include <vector>

#include "support/types.hpp"

namespace podlift::harness {

namespace automatic {
struct Corpus;
}

// What a search has found out, for a report.
struct InputFindings {
    // A register, a stack slot, a global or what an instruction loads, and what it was found to be.
    struct Note {
        std::string place;
        std::string kind;
    };
    std::vector<Note> inputs;
    u64 runs = 0;
    u64 kept = 0;               // runs that became cases as they were
    std::vector<Address> areas; // fixed addresses outside the image, round which memory was made up
};

InputFindings findings_of(const automatic::Corpus& corpus);

// A line or two.
std::string findings_text(const InputFindings& findings);

} // namespace podlift::harness
