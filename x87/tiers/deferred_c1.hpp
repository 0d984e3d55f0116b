#pragma once

#include "x87/tiers/fallback.hpp"

namespace podlift::x87::tiers {

// The status word's C1. After a calculation it is costly to find and seldom read, so the operands stand for it until
// it is. A compiler drops them where every path overwrites it.
class DeferredC1 {
public:
    PODLIFT_X87_INLINE explicit DeferredC1(bool value) : value_(value) {}

    PODLIFT_X87_INLINE DeferredC1& operator=(bool value) {
        defer(Operation::add, 0, {}, {});
        is_deferred_ = false;
        value_ = value;
        return *this;
    }

    PODLIFT_X87_INLINE void defer(Operation operation, unsigned control, Value a, Value b) {
        is_deferred_ = true;
        operation_ = operation;
        control_ = control;
        a_hi_ = a.hi;
        a_lo_ = a.lo;
        b_hi_ = b.hi;
        b_lo_ = b.lo;
    }

    PODLIFT_X87_INLINE operator bool() const {
        return is_deferred_ ? rounds_up(operation_, control_, a_hi_, a_lo_, b_hi_, b_lo_) : value_;
    }

private:
    bool value_;
    bool is_deferred_ = false;
    Operation operation_ = Operation::add;
    unsigned control_ = 0;
    double a_hi_ = 0, a_lo_ = 0, b_hi_ = 0, b_lo_ = 0;
};

} // namespace podlift::x87::tiers
