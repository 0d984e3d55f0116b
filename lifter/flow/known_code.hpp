#pragma once

#include <map>
#include <set>

#include "lifter/flow/code_view.hpp"
#include "lifter/flow/program.hpp"

namespace podlift::lifter {

// The code that the explorer has found so far.
class KnownCode : public CodeView {
public:
    // `patched` are the bytes that the hints name.
    KnownCode(const Image& image, const Program& program, const std::set<Address>& patched)
        : image_(image), program_(program), patched_(patched), references_(image) {}

    void add_edge(Address from, Address to) { predecessors_[to].insert(from); }
    void add_entry(Address entry) { entries_.insert(entry); }

    std::vector<const Operation*> predecessors(const Operation& instruction) const override;
    bool is_entry(Address address) const override { return entries_.contains(address); }
    const Operation* instruction_at(Address address) const override;
    CallEffect effect_of_call(const Operation& call) const override;
    bool is_patched(ByteRange range) const override;
    std::vector<DirectStore> stores_into(ByteRange range) const override {
        return references_.stores_into(range, program_);
    }

    std::vector<Address> places_that_mention(Address address) const { return references_.places_that_mention(address); }
    // A table of operands' addresses is there for a loop that patches them.
    bool is_listed_in_table(ByteRange field) const {
        return field.size() != 0 && references_.is_listed_in_table(field.begin);
    }
    bool overlaps_instruction(ByteRange range) const;
    bool is_inside_instruction(Address address) const;

private:
    CallEffect effect_of(const Function& function) const;

    const Image& image_;
    const Program& program_;
    const std::set<Address>& patched_;
    CodeReferences references_;
    std::map<Address, std::set<Address>> predecessors_;
    std::set<Address> entries_;
    mutable std::map<std::pair<Address, std::size_t>, CallEffect> effects_; // by entry and size, since bodies grow
};

} // namespace podlift::lifter
