#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>

#include "lifter/flow/program.hpp"
#include "lifter/isa/register_effect.hpp"

namespace podlift::lifter {

// How a routine is called, as far as its code and its callees' show.
struct Interface {
    RegisterBytes reads;             // Some path uses these entry values. Saving and restoring one is no use.
    std::set<unsigned> stack_reads;  // It reads these dwords of arguments, 0 being next to the return address.
    RegisterBytes kept;              // Every return finds these whole registers as they were at entry.
    RegisterBytes passes;            // Some return leaves these entry values in place.
    std::set<u32> pops;              // Its returns pop so many bytes of arguments.
    bool is_complete = true;         // It is not if it goes to unknown code, recurses, or loses track of esp.
    std::set<unsigned> stack_writes; // It stores to these dwords of arguments.
};

class Interfaces {
public:
    explicit Interfaces(const Program& program) : program_(program) {}

    const Interface& of(Address entry);

private:
    const Program& program_;
    std::map<Address, Interface> known_;
    int depth_ = 0;
};

// Such as eax, dl, bx and stack0: each register by the smallest name that covers its bytes.
std::vector<std::string> location_names(RegisterBytes registers, const std::set<unsigned>& stack = {});

} // namespace podlift::lifter
