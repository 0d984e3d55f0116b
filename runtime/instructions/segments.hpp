#pragma once

#include "runtime/instructions/stack.hpp"

// Segment registers in flat code. They can be saved, copied and restored; leaving the flat model is a trap.
namespace podlift {

PODLIFT_INLINE void check_selector(Segment segment, u16 selector) {
    if (!keeps_flat_model(segment, selector)) stop(Reason::segment, selector);
}

class Selector {
public:
    using Value = u16;

    Selector(Cpu& cpu, Segment segment) : cpu_(cpu), segment_(segment) {}

    PODLIFT_INLINE operator u16() const {
        const u16 selectors[] = {cpu_.es, code_selector, data_selector, cpu_.ds, fs_selector, gs_selector};
        return selectors[static_cast<int>(segment_)];
    }

    PODLIFT_INLINE Selector& operator=(u16 selector) {
        check_selector(segment_, selector);
        if (segment_ == Segment::es) cpu_.es = selector;
        if (segment_ == Segment::ds) cpu_.ds = selector;
        return *this;
    }

private:
    Cpu& cpu_;
    Segment segment_;
};

struct FarPointer {
    Address offset;
    u16 selector;
};

template <class T = u32>
PODLIFT_INLINE FarPointer far_pointer(Memory mem, Address address) {
    return {mem.cell<T>(address), mem.u16(address + sizeof(T))};
}

// lds, les and their kin: returns the offset.
PODLIFT_INLINE Address load_far(Selector segment, FarPointer pointer) {
    segment = pointer.selector;
    return pointer.offset;
}

PODLIFT_INLINE Address far_target(FarPointer pointer) {
    check_selector(Segment::cs, pointer.selector);
    return pointer.offset;
}

template <class T = u32>
PODLIFT_INLINE Address pop_far_return(Stack stack, u32 pops = 0) {
    const Address offset = stack.mem.cell<T>(stack.esp);
    const Address target = far_target({offset, static_cast<u16>(stack.mem.cell<T>(stack.esp + sizeof(T)).load())});
    stack.esp += 2 * sizeof(T) + pops;
    return target;
}

template <class T = u32>
PODLIFT_INLINE Address pop_interrupt_return(Stack stack, Flags& flags) {
    const T word = stack.mem.cell<T>(stack.esp + 2 * sizeof(T));
    const Address target = far_target(far_pointer<T>(stack.mem, stack.esp));
    load_flags(flags, word);
    stack.esp += 3 * sizeof(T);
    return target;
}

// The selector is stored only if its privilege level was raised.
template <class A>
PODLIFT_INLINE void arpl(Flags& flags, A&& destination, u16 source) {
    const u16 selector = destination;
    flags.zf = (selector & 3) < (source & 3);
    if (flags.zf) destination = static_cast<u16>((selector & ~3) | (source & 3));
}

} // namespace podlift
