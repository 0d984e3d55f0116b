#pragma once

#include "harness/cases/random.hpp"
#include "harness/inputs/automatic/automatic_cases.hpp"
#include "harness/inputs/automatic/corpus.hpp"

namespace podlift::harness::automatic {

// What automatic inputs are laid over: the entry's own cases, and buffers for pointers to point into.
class Ground {
public:
    // How free the search is with a register or some bytes.
    enum class Freedom { none, preset, free };

    // The arguments must outlive it.
    Ground(const Environment& environment, const BaseCases& make_base, Basis basis);

    Basis basis() const { return basis_; }
    bool has_written_inputs() const { return basis_ == Basis::written_inputs || basis_ == Basis::recorded_calls; }
    Freedom freedom_of(const Input& input) const;

    // The middle of a buffer, aligned to 64 KiB for the first few and to a page for the others.
    Address buffer(u32 number) const;
    bool is_in_buffers(Address address) const;

    // What an input that is called can point at.
    // Constant results are drawn only if they can do no harm.
    Address callback(Random& random, u16 pops, bool may_be_constant) const;

    // Maps the area around an address for all later cases. False if there is no room for it.
    bool add_area(Address address);
    const std::vector<Address>& areas() const { return areas_; }

    // The entry's case with the frame's x87 stack, and without automatic inputs.
    Case case_for(const Frame& frame);
    Case case_for(const Sample& sample);

private:
    bool is_set_up(Address address) const;
    Freedom freedom_in_image(const Input& input) const;

    const lifter::Image& image_;
    const Snapshot* snapshot_ = nullptr; // It is null unless the cases lie on it.
    const BaseCases& make_base_;
    Basis basis_;
    Address buffers_ = 0;
    std::shared_ptr<const Layer> setup_;
    std::vector<Address> areas_;
    std::array<bool, 8> is_junk_{};
    ByteRange window_, unused_stack_;
    std::vector<Region> first_regions_;
    std::map<u64, Case> bases_;
};

// Stores the input as a case does.
void add_input(Case& start, const Input& input);

} // namespace podlift::harness::automatic
