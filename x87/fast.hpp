#pragma once

#include "x87/reference.hpp"

namespace podlift::x87 {

// Thrown by the fast model when code uses more of the stack than its routine declares.
struct DepthExceeded {};

template <unsigned Inputs, unsigned Peak>
class Fast : public Reference {
public:
    using Reference::Reference;

    static bool can_enter(const State&) { return true; }
};

} // namespace podlift::x87
