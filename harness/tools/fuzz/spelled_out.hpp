#pragma once

#include <map>
#include <string>

#include "harness/subject/port/edits/changes.hpp"
#include "harness/subject/tested_port.hpp"

namespace podlift::harness {

// Any instruction may be written with all its flags, and any branch as a goto. That is podlift's own text for it too,
// so a routine that has nothing else in the places which no case reaches has no untested edit.
class SpelledOut {
public:
    SpelledOut(const Subject& subject, const SourceIndex& index, const std::set<Address>& functions,
               const std::set<Address>& reached);

    // `line` is the code of the change's line.
    bool excuses(const edits::Change& change, const std::string& line) const;

private:
    bool is_spelled_out(const lifter::Function& function, const std::set<Address>& reached);

    const Subject& subject_;
    const SourceIndex& index_;
    lifter::Names names_;
    std::map<Address, std::string> statements_; // They have no white space.
};

} // namespace podlift::harness
