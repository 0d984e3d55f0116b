#pragma once

#include <memory>
#include <optional>

#include "harness/compare/bisection.hpp"
#include "harness/trace/provenance.hpp"

namespace podlift::harness {

// An instruction that made a difference although nothing that it read differed.
struct Suspect {
    Culprit culprit;
    // How many times the port had passed an `at` in this call when the difference was seen. Empty if it had ended.
    std::optional<u64> mark;
    // A difference that lasts to the end unread is proven. Once it has been read, it may hide another.
    mutable bool is_in_doubt = false;
};

// Null stands for none.
using Origin = std::shared_ptr<const Suspect>;

Origin earlier(const Origin& a, const Origin& b);

// Says for each cell in which the port differs from the oracle where that difference came from.
class Origins : public Provenance<Origin> {
public:
    Origin earliest(const CpuCells& cells) const;
    Origin earliest(Address address, u32 size) const;
    Origin earliest_in_memory() const;

    // It leaves memory alone.
    void keep_only(const CpuCells& cells);

    // Hands the origins of what the event read on to what it wrote. Gives the earliest among its operands.
    Origin follow(const Event& event);
};

} // namespace podlift::harness
