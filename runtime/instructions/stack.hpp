#pragma once

#include "runtime/instructions/flags.hpp"
#include "runtime/memory.hpp"

namespace podlift {

// The guest's stack. esp moves last, so a fault leaves it as it was. T is u16 under an operand-size prefix.
struct Stack {
    Memory mem;
    u32& esp;

    template <class T = u32>
    PODLIFT_INLINE void push(Same<T> value) const {
        mem.cell<T>(esp - sizeof(T)) = value;
        esp -= sizeof(T);
    }

    // The return address of a far call.
    template <class T = u32>
    PODLIFT_INLINE void push_far(Same<T> offset) const {
        mem.cell<T>(esp - sizeof(T)) = code_selector;
        mem.cell<T>(esp - 2 * sizeof(T)) = offset;
        esp -= 2 * sizeof(T);
    }

    template <class T = u32>
    PODLIFT_INLINE T pop() const {
        const T value = mem.cell<T>(esp);
        esp += sizeof(T);
        return value;
    }

    // For a destination that can refuse the value: memory, or a segment register.
    template <class T = u32, class Destination>
    PODLIFT_INLINE void pop_to(Destination destination) const {
        destination = static_cast<ValueOf<Destination>>(mem.cell<T>(esp).load());
        esp += sizeof(T);
    }

    template <class T = u32>
    PODLIFT_INLINE void pop_flags(Flags& flags) const {
        load_flags<T>(flags, mem.cell<T>(esp));
        esp += sizeof(T);
    }

    template <class T = u32>
    PODLIFT_INLINE Address pop_return(u32 pops = 0) const {
        const Address target = pop<T>();
        esp += pops;
        return target;
    }

    template <class T = u32>
    PODLIFT_INLINE void enter(u32& ebp, u32 size, u32 level) const {
        level %= 32;
        const Address frame = esp - sizeof(T);
        mem.cell<T>(frame) = static_cast<T>(ebp);
        for (u32 i = 1; i <= level; ++i) {
            mem.cell<T>(frame - i * sizeof(T)) =
                i < level ? mem.cell<T>(ebp - i * sizeof(T)).load() : static_cast<T>(frame);
        }
        const Address bottom = frame - level * sizeof(T) - size;
        mem.cell<T>(bottom).check_store(); // the processor makes sure that the frame exists
        Part<T, 0>{ebp} = static_cast<T>(frame);
        esp = bottom;
    }

    template <class T = u32>
    PODLIFT_INLINE void leave(u32& ebp) const {
        const T outer = mem.cell<T>(ebp);
        esp = ebp + sizeof(T);
        Part<T, 0>{ebp} = outer;
    }
};

} // namespace podlift
