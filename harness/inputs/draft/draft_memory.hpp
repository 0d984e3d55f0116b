#pragma once

#include <memory>
#include <span>

#include "harness/cases/layout.hpp"
#include "harness/inputs/draft/options.hpp"
#include "harness/inputs/draft/overlay.hpp"
#include "lifter/image/image.hpp"

namespace podlift::harness {

// Guest memory while a case is being made: the image, what the set-up added, and what the case has added so far.
// Junk is computed where it is read, and never kept.
class DraftMemory {
public:
    // In a dry run, unmapped memory reads as zero and ignores stores. Otherwise both throw Error.
    DraftMemory(const lifter::Image& image, u64 stack_junk, const GeneratorOptions& options);

    const Layout& layout() const { return layout_; }

    Address add_buffer(u64 size, u32 alignment, u64 junk);
    // Maps the pages of these bytes, except those that are mapped already.
    void map(Address address, u32 size, u64 junk);
    void make_read_only(Address inside_buffer);
    void load(Address address, std::span<u8> bytes) const;
    void store(Address address, std::span<const u8> bytes);

    // All so far becomes the layer that every case shares.
    void finish_setup();
    bool in_setup() const { return shared_ == nullptr; }
    void start_case();

    // Loads still see the stores so far, but `patches` starts afresh.
    void start_next_call();
    std::vector<Patch> patches() const { return case_.stores.patches(); }
    const std::vector<Region>& case_regions() const { return case_.regions; }
    const std::shared_ptr<const Layer>& shared() const { return shared_; }

    // Gives `start` the memory as it is now.
    void describe(Case& start) const;

private:
    struct Level {
        std::vector<Region> regions; // ascending
        Overlay stores;

        const Region* region_at(Address address) const;
    };

    Level& current() { return in_setup() ? setup_ : case_; }
    const Region* region_at(Address address) const;
    void add_region(const Region& region);
    Layer setup_layer() const;
    bool has_page(Address address) const;
    // Returns false, or throws Error, if the page is not mapped.
    bool is_mapped(Address address, const char* access) const;

    const lifter::Image& image_;
    GeneratorOptions options_;
    Layout layout_, layout_after_setup_;
    Level setup_, case_;
    Overlay earlier_calls_;
    std::shared_ptr<const Layer> shared_;
};

} // namespace podlift::harness
