#pragma once

#include "lifter/flow/known_code.hpp"

namespace podlift::lifter {

inline constexpr std::size_t max_variants = 32; // of one instruction

// Tells which bytes of a site are patched, and to what.
class PatchFinder {
public:
    PatchFinder(const Image& image, const KnownCode& known, const CodeHints& hints)
        : image_(image), known_(known), hints_(hints) {}

    // Reads a site that is not in the program yet.
    Site read(Address address) const;

    // Adds the variants that the hints name, or that the code known so far stores. Returns whether any is new.
    // Throws Error past max_variants.
    bool add_variants(Site& site) const;

private:
    std::vector<Bytes> written_over(Address address) const;
    std::optional<Site> variant_of(Address address, const Bytes& bytes) const;
    void mark_operands(Site& form) const;

    const Image& image_;
    const KnownCode& known_;
    const CodeHints& hints_;
};

} // namespace podlift::lifter
