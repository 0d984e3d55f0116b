#pragma once

#include "runtime/machine.hpp"
#include "x87/fpu.hpp"

// A routine that uses the x87 is a template over its model. These choose the model at each call.
namespace podlift {

// There is a version for each of the control words. The first also serves for any other.
template <template <unsigned> class Model, unsigned First, unsigned Second = First, unsigned... Others, class Body>
PODLIFT_INLINE void run_for_control_word([[maybe_unused]] const Machine& machine, Body body) {
#ifndef PODLIFT_TRACE
    if constexpr (Second != First) {
        if (((machine.cpu.fpu.control ^ Second) & x87::tiers::mode_mask) == 0)
            return body.template operator()<Model<Second>>();
        return run_for_control_word<Model, First, Others...>(machine, body);
    }
#endif
    body.template operator()<Model<First>>();
}

template <unsigned Inputs, unsigned Peak>
struct FastModels {
    template <unsigned Control>
    using For = x87::Fast<Inputs, Peak, Control>;
};

template <unsigned Inputs, unsigned Peak, unsigned... Controls, class Body>
PODLIFT_INLINE void run_with_fixed_depth(const Machine& machine, Body body) {
    if (!x87::Fast<Inputs, Peak>::can_enter(machine.cpu.fpu)) return body.template operator()<x87::Reference>();
#if defined(PODLIFT_HOST_X87) && !defined(PODLIFT_TRACE)
    body.template operator()<x87::Host<Inputs, Peak>>();
#else
    run_for_control_word<FastModels<Inputs, Peak>::template For, Controls...>(machine, body);
#endif
}

// The arguments after the template are the number of values that it finds on the stack, the most that it adds to them,
// and the control words that it is to be fast under.
#define PODLIFT_FAST_X87(routine, ...) \
    podlift::run_with_fixed_depth<__VA_ARGS__>(machine, [&]<class Fpu>() { routine<Fpu>(machine); })

// This is for a routine whose stack has no fixed depth. It takes only the control words.
#define PODLIFT_RING_X87(routine, ...) \
    podlift::run_for_control_word<podlift::x87::Ring, __VA_ARGS__>(machine, [&]<class Fpu>() { routine<Fpu>(machine); })

} // namespace podlift
