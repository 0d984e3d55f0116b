#pragma once

#include "harness/report/document.hpp"
#include "harness/report/json.hpp"
#include "harness/tools/fixtures/export.hpp"

namespace podlift::harness {

struct RecordedRoutine {
    const ListedRoutine* routine = nullptr;
    u64 calls = 0;    // It was called so often.
    Exported fixture; // It has no cases if none of those calls can run by itself.
    std::string problem;
    std::filesystem::path file; // The command fills this in.
};

struct Recording {
    std::string first_routine, origin;
    std::optional<std::string> bad_end;
    lifter::CodeHints lessons;
    std::vector<RecordedRoutine> routines; // Those that were called are in the manifest's order.
};

// Runs one call on the subject's snapshot, and makes a fixture for each listed routine that it passes through.
// A routine keeps the calls that reach new code, and others up to `most_calls`. What the run has shown of jump targets
// and patches is learned and saved. Throws Error if there is no call to start with.
Recording record_calls(Subject& subject, const ListedRoutine* wanted, u64 most_calls);

Document document_of(const Subject& subject, const Recording& recording);
Json json_of(const RecordedRoutine& recorded);

} // namespace podlift::harness
