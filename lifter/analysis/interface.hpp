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
    RegisterBytes reads = 0;        // entry values that some path uses; saving and restoring one is no use
    std::set<unsigned> stack_reads; // dwords of arguments, 0 being next to the return address
    u8 kept = 0;                    // registers, by encoding, that every return finds as they were at entry
    RegisterBytes passes = 0;       // entry values that some return leaves in place
    std::set<u32> pops;             // bytes of arguments, by its returns
    bool is_complete = true;        // false if it goes to unknown code, recurses, or loses track of esp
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
