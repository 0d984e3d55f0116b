#pragma once

#include <array>
#include <span>

#include "runtime/types.hpp"

namespace podlift::harness::automatic {

// One input's part in a value: roughly the input times 2^shift, or minus that.
struct Term {
    enum class Form : u8 {
        whole,  // all its upper bits are there, so it can be the base of an address
        field,  // only some of its bits
        opaque, // it has been multiplied, or has been through the FPU
    };
    u16 input = 0;
    i8 shift = 0;
    Form form = Form::whole;
    bool negated = false;

    bool is_unchanged() const { return form == Form::whole && shift == 0 && !negated; }
    bool operator==(const Term&) const = default;
};

// The inputs that a value comes from, as a sum. It is a guide and no proof: only a few terms are kept.
class Taint {
public:
    Taint() = default;
    explicit Taint(u16 input) : count_(1), terms_{Term{input}} {}

    bool empty() const { return count_ == 0; }
    std::span<const Term> terms() const { return {terms_.data(), count_}; }

    Taint shifted(int bits) const;
    Taint negated() const;
    Taint blurred(Term::Form form) const;
    Taint operator+(const Taint& other) const;
    bool operator==(const Taint& other) const;

private:
    void add(const Term& term);
    void remove(std::size_t position);

    u8 count_ = 0;
    std::array<Term, 6> terms_{};
};

} // namespace podlift::harness::automatic
