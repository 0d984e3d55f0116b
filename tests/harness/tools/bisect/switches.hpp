#pragma once

#include "runtime/cpu.hpp"

// Both the test and the edited port include this. The test chooses which of the port's edits are in force.
namespace podlift::testing {

struct Edit {
    enum class Kind {
        none,
        // These follow the line's own statement.
        register_byte,
        flag,
        memory_byte,
        x87_sign,
        x87_conditions,
        // These take its place.
        deleted,
        other_operation,
    };

    Kind kind = Kind::none;
    Address line = 0;
    u64 first_step = 0, last_step = 0; // They count the editable lines that a call runs, from 0.
    unsigned target = 0;               // It is a register's number, or a flag's mask.
    unsigned offset = 0;               // It is a byte of that register, or is added to it for an address.
    u8 bits = 0;                       // These are inverted.
};

struct Switches {
    Address entry = 0;
    u32 entry_esp = 0;
    Edit harmless, slip;

    u64 step = 0;
    Edit current;

    void enter_function(const Cpu& cpu) {
        if (cpu.eip == entry && cpu.esp == entry_esp) step = 0;
    }

    [[gnu::noinline]] Edit::Kind begin_line(Address line) {
        current = {};
        for (const Edit* edit : {&harmless, &slip}) {
            if (edit->line == line && step >= edit->first_step && step <= edit->last_step) current = *edit;
        }
        ++step;
        return current.kind;
    }
};

} // namespace podlift::testing
