#pragma once

#include "cli/common.hpp"

namespace podlift::cli {

// Prints a line for each routine when it is done, ahead of the report. A single routine needs none.
class EarlyResults {
public:
    explicit EarlyResults(const harness::Subject& subject) : total_(runnable_routines(subject).size()) {}

    void tell(const std::string& routine, const std::string& result) {
        if (total_ < 2) return;
        const bool is_new = told_.insert(routine).second;
        print(fmt::format("[{}/{}] {} - {}{}\n", told_.size(), total_, routine, result,
                          is_new ? "" : ", after lifting again"));
    }

    void finish() const {
        if (!told_.empty()) print("\n");
    }

private:
    std::size_t total_;
    std::set<std::string> told_;
};

} // namespace podlift::cli
