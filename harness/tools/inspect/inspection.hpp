#pragma once

#include "harness/tools/inspect/probe.hpp"
#include "lifter/analysis/interface.hpp"
#include "lifter/analysis/references.hpp"

namespace podlift::harness {

struct FilledTable {
    ZeroTable table;
    std::vector<lifter::Writer> writers;
};

// What the code says about a routine, and where its entry disagrees.
struct Inspection {
    Address address = 0;
    u32 size = 0; // to the end of its last instruction
    std::string sha256;
    std::size_t instructions = 0;
    lifter::Interface interface;
    std::optional<lifter::X87Depth> x87_depth;
    std::vector<std::string> slow_x87; // It says which functions do not get the fast model, and why.
    std::string proposed_signature;
    std::set<Address> callees; // tail calls too
    lifter::Globals globals;
    std::set<Address> jump_tables;
    std::set<Address> patched;                  // instructions
    std::map<Address, std::string> unsupported; // in it or its callees
    std::vector<FilledTable> zero_tables;
    std::vector<std::string> corrections;
    bool has_failed = false; // its Lua could not be run
};

class Inspector {
public:
    Inspector(const Subject& subject, CaseOptions options);

    // The routine must be in the binary.
    Inspection inspect(const ListedRoutine& routine);

    std::vector<lifter::Writer> writers_of(Address first, Address last) const;

    // A routine's or global's name from the manifest, or else the address.
    std::string name_of(Address address) const;
    std::string writers_text(const std::vector<lifter::Writer>& writers) const;

private:
    void read_code(Inspection& inspection);
    void check_entry(const ListedRoutine& routine, Inspection& inspection);
    void try_cases(const ListedRoutine& routine, Inspection& inspection);

    const Subject& subject_;
    CaseOptions options_;
    lifter::Interfaces interfaces_;
    std::set<Address> listed_;
    std::map<Address, std::string> names_;
};

} // namespace podlift::harness
