#pragma once

#include <set>
#include <vector>

#include "lifter/flow/known_code.hpp"

namespace podlift::lifter {

// Finds the functions that a pointer may hold: those whose address an instruction takes, or that are listed in data
// which an instruction refers to. It is a guess. A function too many only makes the port longer, and one too few is a
// trap.
class TakenAddresses {
public:
    TakenAddresses(const Image& image, const Program& program, const KnownCode& known)
        : image_(image), program_(program), known_(known) {}

    // Looks at the program's new instructions, and gives the functions that it has not given before.
    std::set<Address> find_more();
    bool looks_like_function(Address entry) const;

private:
    void look_at(const Site& site);
    void note_methods(u32 offset);
    void note_pointer(Address pointer);
    void scan_data(Address start);
    bool holds_pointer(Address slot) const;
    bool starts_other_object(Address address) const;

    const Image& image_;
    const Program& program_;
    const KnownCode& known_;
    std::set<Address> seen_sites_, seen_pointers_, seen_slots_;
    std::set<u32> seen_method_offsets_;
    std::set<Address> used_as_data_; // places in code sections
    std::vector<Address> data_to_scan_, code_to_judge_;
};

} // namespace podlift::lifter
