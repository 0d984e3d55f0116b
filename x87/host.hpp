#pragma once

#include <type_traits>

#include "x87/tiers/fallback.hpp"

#ifndef __x86_64__
#error "PODLIFT_HOST_X87 needs an x86-64 host"
#endif

namespace podlift::x87 {

// The same as Fast, on the x87 of an x86 host: the routine's stack is the host's, and an instruction is itself. It is
// spelt in bytes, since assemblers disagree on the names of the reversed ones. What differs between makers, such as the
// last place of a sine, is still left to the reference model.
template <unsigned Inputs, unsigned Peak>
class Host {
public:
    PODLIFT_X87_INLINE static bool can_enter(const State& state) {
        return masks_everything(state.control) && tiers::has_shape(state, Inputs, Peak);
    }

    PODLIFT_X87_INLINE explicit Host(State& state) : state_(state), bottom_(state.physical(Inputs)) {
        take_over(Inputs);
    }
    Host(const Host&) = delete;
    Host& operator=(const Host&) = delete;

    // A fault leaves values behind, where the host's own code expects none.
    PODLIFT_X87_INLINE ~Host() {
        if (is_on_host_) asm volatile("fninit");
    }

    PODLIFT_X87_INLINE bool allows(unsigned values, unsigned room) const {
        return depth_ >= values && depth_ + room <= capacity;
    }

    PODLIFT_X87_INLINE void spill() {
        state_.status = status_word();
        if (depth_ != 0 || spilled_depth_ != 0) write_stack(state_, bottom_, spilled_depth_, depth_);
        is_on_host_ = false;
    }

    PODLIFT_X87_INLINE void reload() {
        unsigned depth = (bottom_ - state_.top()) & 7;
        if (depth == 0 && capacity == 8 && !state_.is_empty(0)) depth = 8;
        if (depth > capacity || !tiers::has_shape(state_, depth, capacity - depth)) tiers::exceed_depth();
        take_over(depth);
        may_trap_ = !masks_everything(state_.control);
    }

    template <MemoryOperand Cell>
    PODLIFT_X87_INLINE Host& push(const Cell& source) {
        using T = typename Cell::Value;
        const auto& value = in_place(source);
        grow();
        if constexpr (std::is_same_v<T, Float32>) asm volatile("flds %0" : : "m"(value));
        if constexpr (std::is_same_v<T, Float64>) asm volatile("fldl %0" : : "m"(value));
        if constexpr (std::is_same_v<T, Float80>) asm volatile("fldt %0" : : "m"(value));
        if constexpr (std::is_same_v<T, std::int16_t>) asm volatile("filds %0" : : "m"(value));
        if constexpr (std::is_same_v<T, std::int32_t>) asm volatile("fildl %0" : : "m"(value));
        if constexpr (std::is_same_v<T, std::int64_t>) asm volatile("fildll %0" : : "m"(value));
        if constexpr (std::is_same_v<T, Bcd>) load(soft::pack(soft::unpack(source.load())));
        return check().set_c1(false);
    }

    template <unsigned I>
    PODLIFT_X87_INLINE Host& push(St<I> source) {
        need(source).grow();
        run<0xd9, 0xc0 + I>();
        return set_c1(false);
    }

    PODLIFT_X87_INLINE Host& push(Constant constant) {
        grow();
        if (constant == Constant::one) {
            asm volatile("fld1");
        } else if (constant == Constant::zero) {
            asm volatile("fldz");
        } else {
            load(soft::constant(state_.control, constant));
        }
        return set_c1(false);
    }

    PODLIFT_X87_INLINE Host& pop() {
        need(st0).keep_c1().template run<0xdd, 0xd8>();
        --depth_;
        return *this;
    }

    template <unsigned I>
    PODLIFT_X87_INLINE auto store(St<I> destination) {
        need(destination);
        return step([](Host& host, bool pops) PODLIFT_X87_LAMBDA {
            pops ? run<0xdd, 0xd8 + I>() : run<0xdd, 0xd0 + I>();
            host.set_c1(false);
        });
    }

    template <MemoryOperand Cell>
    PODLIFT_X87_INLINE auto store(const Cell& destination) {
        need(st0);
        return step([destination](Host& host, bool pops) PODLIFT_X87_LAMBDA {
            typename Cell::Value value;
            convert(value, pops);
            host.is_c1_on_host_ = true;
            if constexpr (requires { destination.check_store(); }) {
                if (host.may_trap_) destination.check_store();
            }
            host.check();
            destination.store(value);
        });
    }

    PODLIFT_X87_INLINE auto store_unchecked(auto destination) { return store(destination); }

    // The numbers are the digits of the opcodes, for a result in st0.
    PODLIFT_X87_INLINE decltype(auto) add(auto to, const auto& source) { return apply<0>(to, source); }
    PODLIFT_X87_INLINE decltype(auto) mul(auto to, const auto& source) { return apply<1>(to, source); }
    PODLIFT_X87_INLINE decltype(auto) sub(auto to, const auto& source) { return apply<4>(to, source); }
    PODLIFT_X87_INLINE decltype(auto) subr(auto to, const auto& source) { return apply<5>(to, source); }
    PODLIFT_X87_INLINE decltype(auto) div(auto to, const auto& source) { return apply<6>(to, source); }
    PODLIFT_X87_INLINE decltype(auto) divr(auto to, const auto& source) { return apply<7>(to, source); }

    template <unsigned I>
    PODLIFT_X87_INLINE Host& compare(St<I> source) {
        need(source).template run<0xd8, 0xd0 + I>();
        return take_codes();
    }

    PODLIFT_X87_INLINE Host& compare(const MemoryOperand auto& source) {
        need(st0).template with_memory<2>(source);
        return take_codes();
    }

    template <unsigned I>
    PODLIFT_X87_INLINE Host& compare_unordered(St<I> source) {
        need(source).template run<0xdd, 0xe0 + I>();
        return take_codes();
    }

    template <unsigned I>
    PODLIFT_X87_INLINE Host& compare(auto& flags, St<I> source) {
        need(source).keep_c1().template run<0xd8, 0xd0 + I>();
        set_flags(flags, host_status());
        return check();
    }

    template <unsigned I>
    PODLIFT_X87_INLINE Host& compare_unordered(auto& flags, St<I> source) {
        need(source).keep_c1().template run<0xdd, 0xe0 + I>();
        set_flags(flags, host_status());
        return check();
    }

    PODLIFT_X87_INLINE Host& tst() {
        need(st0).template run<0xd9, 0xe4>();
        return take_codes();
    }

    template <unsigned I>
    PODLIFT_X87_INLINE Host& move_if(bool condition, St<I> source) {
        need(source).keep_c1();
        asm volatile("testb %0, %0\n\t.byte 0xdb, %c1" : : "q"(condition), "i"(0xc8 + I) : "cc"); // fcmovne
        return *this;
    }

    template <unsigned I>
    PODLIFT_X87_INLINE Host& xch(St<I> other) {
        need(other).template run<0xd9, 0xc8 + I>();
        return set_c1(false);
    }

    PODLIFT_X87_INLINE Host& chs() { return on_top<0xe0>().set_c1(false); }
    PODLIFT_X87_INLINE Host& abs() { return on_top<0xe1>().set_c1(false); }
    PODLIFT_X87_INLINE Host& sqrt() { return on_top<0xfa>(); }
    PODLIFT_X87_INLINE Host& rndint() { return on_top<0xfc>(); }

    PODLIFT_X87_INLINE Host& xam() { return delegate<1, 1>(&Reference::xam); }
    PODLIFT_X87_INLINE Host& scale() { return delegate<2, 2>(&Reference::scale); }
    PODLIFT_X87_INLINE Host& xtract() { return delegate<1, 2>(&Reference::xtract); }
    PODLIFT_X87_INLINE Host& prem() { return delegate<2, 2>(&Reference::prem); }
    PODLIFT_X87_INLINE Host& prem1() { return delegate<2, 2>(&Reference::prem1); }
    PODLIFT_X87_INLINE Host& sin() { return delegate<1, 1>(&Reference::sin); }
    PODLIFT_X87_INLINE Host& cos() { return delegate<1, 1>(&Reference::cos); }
    PODLIFT_X87_INLINE Host& patan() { return delegate<2, 1>(&Reference::patan); }
    PODLIFT_X87_INLINE Host& f2xm1() { return delegate<1, 1>(&Reference::f2xm1); }
    PODLIFT_X87_INLINE Host& yl2x() { return delegate<2, 1>(&Reference::yl2x); }
    PODLIFT_X87_INLINE Host& yl2xp1() { return delegate<2, 1>(&Reference::yl2xp1); }

    // The State has the condition codes but C1, and the flags from before. The host has raised the rest.
    PODLIFT_X87_INLINE std::uint16_t status_word() const {
        const unsigned host = host_status(), c1 = is_c1_on_host_ ? host & status::c1 : c1_ ? status::c1 : 0;
        return (state_.status & ~(status::c1 | status::top)) | (host & status::exceptions) | c1 |
               ((bottom_ - depth_) & 7) << status::top_shift;
    }

    PODLIFT_X87_INLINE std::uint16_t control_word() const { return state_.control; }

    PODLIFT_X87_INLINE Host& set_control_word(std::uint16_t control) {
        state_.control = as_loaded(control);
        may_trap_ = !masks_everything(control);
        if (may_trap_) {
            state_.status |= keep_c1().host_status() & status::exceptions;
            if (tiers::unmasked_exceptions(state_) != 0) tiers::throw_unmasked(state_);
        }
        asm volatile("fldcw %0" : : "m"(state_.control));
        return *this;
    }

    PODLIFT_X87_INLINE Host& clex() {
        keep_c1();
        asm volatile("fnclex");
        Reference(state_).clex();
        return *this;
    }

    PODLIFT_X87_INLINE Host& wait() { return *this; }
    PODLIFT_X87_INLINE Host& nop() { return *this; }

private:
    static constexpr unsigned capacity = Inputs + Peak;

    // An instruction that runs when it is known whether it pops. A pop of its own would clear C1.
    template <class Instruction>
    class Step {
    public:
        PODLIFT_X87_INLINE Step(Host& host, Instruction instruction) : host_(host), instruction_(instruction) {}
        Step(const Step&) = delete;
        Step& operator=(const Step&) = delete;

        PODLIFT_X87_INLINE ~Step() noexcept(false) {
            if (!has_run_) instruction_(host_, false);
        }

        PODLIFT_X87_INLINE Host& pop() {
            has_run_ = true;
            instruction_(host_, true);
            --host_.depth_;
            return host_;
        }

    private:
        Host& host_;
        Instruction instruction_;
        bool has_run_ = false;
    };

    // clang 19 crashes if it is left to deduce the argument of a nested class.
    template <class Instruction>
    PODLIFT_X87_INLINE Step<Instruction> step(Instruction instruction) {
        return {*this, instruction};
    }

    template <unsigned Opcode, unsigned ModRm>
    PODLIFT_X87_INLINE static void run() {
        asm volatile(".byte %c0, %c1" : : "i"(Opcode), "i"(ModRm));
    }

    // The x87 reads an operand where it lies in guest memory. A copy would cost as much as the instruction.
    template <MemoryOperand Cell>
    PODLIFT_X87_INLINE static const auto& in_place(const Cell& source) {
        using Bytes = char[sizeof(typename Cell::Value)];
        return *static_cast<const Bytes*>(source.bytes_to_load());
    }

    // The operand is at rsi.
    template <unsigned Digit, MemoryOperand Cell>
    PODLIFT_X87_INLINE static void with_memory(const Cell& source) {
        using T = typename Cell::Value;
        const auto& value = in_place(source);
        constexpr unsigned opcode = std::is_same_v<T, Float32>   ? 0xd8
                                    : std::is_same_v<T, Float64> ? 0xdc
                                    : sizeof(T) == 4             ? 0xda
                                                                 : 0xde;
        asm volatile(".byte %c0, %c1" : : "i"(opcode), "i"(Digit << 3 | 6), "S"(&value), "m"(value));
    }

    template <class T>
    PODLIFT_X87_INLINE static void convert(T& value, bool pops) {
        constexpr bool always_pops = sizeof(T) > 8 || std::is_same_v<T, std::int64_t>;
        if (always_pops && !pops) asm volatile("fld %st(0)");
        if constexpr (std::is_same_v<T, Float80>) asm volatile("fstpt %0" : "=m"(value));
        if constexpr (std::is_same_v<T, Bcd>) asm volatile("fbstp %0" : "=m"(value));
        if constexpr (std::is_same_v<T, std::int64_t>) asm volatile("fistpll %0" : "=m"(value));
        if (pops) {
            if constexpr (std::is_same_v<T, Float32>) asm volatile("fstps %0" : "=m"(value));
            if constexpr (std::is_same_v<T, Float64>) asm volatile("fstpl %0" : "=m"(value));
            if constexpr (std::is_same_v<T, std::int16_t>) asm volatile("fistps %0" : "=m"(value));
            if constexpr (std::is_same_v<T, std::int32_t>) asm volatile("fistpl %0" : "=m"(value));
        } else {
            if constexpr (std::is_same_v<T, Float32>) asm volatile("fsts %0" : "=m"(value));
            if constexpr (std::is_same_v<T, Float64>) asm volatile("fstl %0" : "=m"(value));
            if constexpr (std::is_same_v<T, std::int16_t>) asm volatile("fists %0" : "=m"(value));
            if constexpr (std::is_same_v<T, std::int32_t>) asm volatile("fistl %0" : "=m"(value));
        }
    }

    PODLIFT_X87_INLINE static void load(const Float80& value) { asm volatile("fldt %0" : : "m"(value)); }

    PODLIFT_X87_INLINE static unsigned host_status() {
        std::uint16_t word = 0;
        asm volatile("fnstsw %0" : "=a"(word));
        return word;
    }

    static void read_stack(const State& state, unsigned depth) {
        while (depth > 0) load(state.st(--depth));
    }

    // The State's top has been set already.
    static void write_stack(State& state, unsigned bottom, unsigned replaced, unsigned depth) {
        for (unsigned i = 1; i <= replaced; ++i) state.occupied &= ~(1U << ((bottom - i) & 7));
        for (unsigned i = 0; i < depth; ++i) {
            convert(state.st(i), true);
            state.occupied |= 1U << state.physical(i);
        }
    }

    // Writing the host's words is much slower than reading them. It may keep the flags that the guest has too.
    PODLIFT_X87_INLINE void take_over(unsigned depth) {
        std::uint16_t control = 0;
        asm volatile("fnstcw %0" : "=m"(control));
        if ((host_status() & ~(state_.status & state_.control) & status::exceptions) != 0) asm volatile("fnclex");
        if (control != state_.control) asm volatile("fldcw %0" : : "m"(state_.control));
        if (depth != 0) read_stack(state_, depth);
        depth_ = spilled_depth_ = depth;
        is_on_host_ = true;
        set_c1((state_.status & status::c1) != 0);
    }

    template <unsigned I>
    PODLIFT_X87_INLINE Host& need(St<I>) {
        if (I >= depth_) tiers::exceed_depth();
        return *this;
    }

    PODLIFT_X87_INLINE void grow() {
        if (depth_ >= capacity) tiers::exceed_depth();
        ++depth_;
    }

    PODLIFT_X87_INLINE Host& set_c1(bool value) {
        c1_ = value;
        is_c1_on_host_ = false;
        return *this;
    }

    PODLIFT_X87_INLINE Host& keep_c1() { return is_c1_on_host_ ? set_c1((host_status() & status::c1) != 0) : *this; }

    // The host would report an unmasked exception at its next instruction, so that must not come.
    PODLIFT_X87_INLINE Host& check() {
        if (!PODLIFT_X87_USUALLY(!may_trap_ || (host_status() & status::summary) == 0)) {
            state_.status |= host_status() & status::exceptions;
            asm volatile("fninit");
            tiers::throw_unmasked(state_);
        }
        return *this;
    }

    PODLIFT_X87_INLINE Host& take_codes() {
        state_.status = (state_.status & ~status::conditions) | (host_status() & status::unordered);
        return check().set_c1(false);
    }

    template <unsigned ModRm>
    PODLIFT_X87_INLINE Host& on_top() {
        need(st0).template run<0xd9, ModRm>();
        is_c1_on_host_ = true;
        return check();
    }

    // With the result in another register, subtraction and division change digits with their reversed forms.
    template <unsigned Digit, unsigned To, unsigned From>
    PODLIFT_X87_INLINE auto apply(St<To> to, St<From> source) {
        static_assert(To == 0 || From == 0, "one operand of x87 arithmetic is st0");
        need(to).need(source);
        return step([](Host& host, bool pops) PODLIFT_X87_LAMBDA {
            constexpr unsigned into_other = 0xc0 | (Digit < 4 ? Digit : Digit ^ 1) << 3 | To;
            if (From != 0) {
                run<0xd8, 0xc0 | Digit << 3 | From>();
            } else {
                pops ? run<0xde, into_other>() : run<0xdc, into_other>();
            }
            host.finish_arithmetic(From != 0 && pops);
        });
    }

    template <unsigned Digit>
    PODLIFT_X87_INLINE Host& apply(St<0>, const MemoryOperand auto& source) {
        need(st0).template with_memory<Digit>(source);
        finish_arithmetic(false);
        return *this;
    }

    // Only an edit can ask for a pop that no instruction has.
    PODLIFT_X87_INLINE void finish_arithmetic(bool must_pop) {
        is_c1_on_host_ = true;
        check();
        if (must_pop) keep_c1().template run<0xdd, 0xd8>();
    }

    template <unsigned Takes, unsigned Gives>
    PODLIFT_X87_INLINE Host& delegate(Reference& (Reference::*instruction)()) {
        need(St<Takes - 1>{});
        if constexpr (Gives > Takes) grow();
        if constexpr (Gives < Takes) --depth_;
        return set_c1(run_on_reference(state_, instruction, Takes, Gives));
    }

    static bool run_on_reference(State& state, Reference& (Reference::*instruction)(), unsigned takes, unsigned gives) {
        State scratch{state.control, static_cast<std::uint16_t>(state.status & ~status::top)};
        write_stack(scratch, 0, 0, takes);
        Reference reference(scratch);
        (reference.*instruction)();
        read_stack(scratch, gives);
        state.status = (scratch.status & ~status::top) | (state.status & status::top);
        return (scratch.status & status::c1) != 0;
    }

    State& state_;
    unsigned bottom_; // the physical register below all that the routine uses
    unsigned depth_ = 0;
    unsigned spilled_depth_ = 0; // of the State's stack
    bool is_on_host_ = false;
    bool c1_ = false, is_c1_on_host_ = false;
    bool may_trap_ = false; // everything is masked at entry
};

} // namespace podlift::x87
