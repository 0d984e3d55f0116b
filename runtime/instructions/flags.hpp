#pragma once

#include "runtime/cpu.hpp"
#include "runtime/operand.hpp"
#include "runtime/outcome.hpp"

// Conditions, and the instructions that move flags. An instruction leaves an undefined flag at whatever costs least.
namespace podlift {

template <class T>
PODLIFT_INLINE T set_result_flags(Flags& flags, T result) {
    flags.zf = result == 0;
    flags.sf = top_bit(result);
    flags.pf = __builtin_parity(result & 0xffU) == 0;
    return result;
}

PODLIFT_INLINE bool below_or_equal(const Flags& flags) { return flags.cf || flags.zf; }
PODLIFT_INLINE bool above(const Flags& flags) { return !below_or_equal(flags); }
PODLIFT_INLINE bool less(const Flags& flags) { return flags.sf != flags.of; }
PODLIFT_INLINE bool greater_or_equal(const Flags& flags) { return !less(flags); }
PODLIFT_INLINE bool less_or_equal(const Flags& flags) { return flags.zf || less(flags); }
PODLIFT_INLINE bool greater(const Flags& flags) { return !less_or_equal(flags); }

// The test of `loop`.
template <class Counter>
PODLIFT_INLINE bool count_down(Counter& counter) {
    counter = counter - 1;
    return counter != 0;
}

PODLIFT_INLINE u8 lahf(const Flags& flags) { return static_cast<u8>(flags.pack()); }

PODLIFT_INLINE void sahf(Flags& flags, u8 bits) {
    flags.cf = (bits & eflags::cf) != 0;
    flags.pf = (bits & eflags::pf) != 0;
    flags.af = (bits & eflags::af) != 0;
    flags.zf = (bits & eflags::zf) != 0;
    flags.sf = (bits & eflags::sf) != 0;
}

// What popf and iret do with the word. A 16-bit one leaves the upper half alone.
template <class T>
PODLIFT_INLINE void load_flags(Flags& flags, T word) {
    if ((word & eflags::tf) != 0) stop(Reason::single_step);
    sahf(flags, static_cast<u8>(word));
    flags.df = (word & eflags::df) != 0;
    flags.of = (word & eflags::of) != 0;
    Part<T, 0>{flags.inert} = word & eflags::inert;
}

} // namespace podlift
