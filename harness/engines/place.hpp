#pragma once

#include "harness/engines/engine.hpp"

namespace podlift::harness {

// Something that two engines can disagree on.
struct Place {
    enum class Kind {
        outcome,
        eip,
        general,
        flag,
        segment,
        x87_control,
        x87_status,
        x87_tags,
        x87_register,
        call,
        memory
    };
    Kind kind = Kind::outcome;
    u32 index = 0; // a register's number, physical for the x87; a flag's mask; a call's position; a byte's address

    auto operator<=>(const Place&) const = default;
};

// What one engine has left after a call.
struct Side {
    const Result& result;
    const Space& memory;
};

} // namespace podlift::harness
