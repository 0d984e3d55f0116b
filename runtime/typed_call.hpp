#pragma once

#include <bit>
#include <type_traits>

#include "runtime/access.hpp"
#include "runtime/process.hpp"
#include "x87/soft/operations.hpp"

// What a port's typed entry points are made of.
namespace podlift {

// Where a value is passed.
namespace place {

struct Register {
    u32 Cpu::* whole;
    unsigned bits = 32;
    unsigned shift = 0;

    u32 mask() const { return ~u32{0} >> (32 - bits) << shift; }
};

struct Pair {
    Register high, low;
};

// 0 is the dword next to the return address.
struct Stack {
    u32 dword;
};

struct St {
    unsigned index;
};

inline constexpr Register eax{&Cpu::eax}, ax{&Cpu::eax, 16}, al{&Cpu::eax, 8}, ah{&Cpu::eax, 8, 8};
inline constexpr Register ecx{&Cpu::ecx}, cx{&Cpu::ecx, 16}, cl{&Cpu::ecx, 8}, ch{&Cpu::ecx, 8, 8};
inline constexpr Register edx{&Cpu::edx}, dx{&Cpu::edx, 16}, dl{&Cpu::edx, 8}, dh{&Cpu::edx, 8, 8};
inline constexpr Register ebx{&Cpu::ebx}, bx{&Cpu::ebx, 16}, bl{&Cpu::ebx, 8}, bh{&Cpu::ebx, 8, 8};
inline constexpr Register ebp{&Cpu::ebp}, bp{&Cpu::ebp, 16};
inline constexpr Register esi{&Cpu::esi}, si{&Cpu::esi, 16};
inline constexpr Register edi{&Cpu::edi}, di{&Cpu::edi, 16};

} // namespace place

// As fld does, but with every exception masked and no flag raised.
template <class T>
x87::Float80 to_float80(T value) {
    x87::soft::Context context{x87::status::exceptions};
    if constexpr (std::is_same_v<T, float>) {
        return x87::soft::load(context, x87::soft::unpack(std::bit_cast<x87::Float32>(value)));
    } else if constexpr (std::is_same_v<T, double>) {
        return x87::soft::load(context, x87::soft::unpack(std::bit_cast<x87::Float64>(value)));
    } else {
        return value;
    }
}

// As fst does under this control word, but with every exception masked and no flag raised.
template <class T>
T from_float80(x87::Float80 value, u16 control_word = x87::State{}.control) {
    if constexpr (std::is_same_v<T, x87::Float80>) {
        return value;
    } else {
        x87::soft::Context context{control_word | x87::status::exceptions};
        std::conditional_t<std::is_same_v<T, float>, x87::Float32, x87::Float64> narrow;
        x87::soft::convert(context, x87::soft::unpack(value), narrow);
        return std::bit_cast<T>(narrow);
    }
}

// One call: put the arguments, run, and get the results. Every step may throw Fault. However the call ends, both
// stacks and the direction flag are then as before it, so that a fault does not spoil the next call.
class TypedCall {
public:
    TypedCall(Process& process, std::size_t stack_dwords, unsigned x87_arguments)
        : process_(process), cpu_(process.cpu), before_(process.cpu) {
        constexpr u32 alignment = 16;
        if (stack_dwords > cpu_.esp / 4) throw Fault({Reason::memory, 0});
        for (unsigned i = 1; i <= x87_arguments; ++i) {
            if (i > x87_registers || !cpu_.fpu.is_empty(x87_registers - i)) throw Fault({Reason::x87_depth});
        }
        // Process::call puts the return address straight below an aligned esp.
        arguments_ = (cpu_.esp - 4 * static_cast<u32>(stack_dwords)) / alignment * alignment;
        cpu_.esp = arguments_;
        set_x87_top(cpu_.fpu.top() + x87_registers - x87_arguments);
    }

    ~TypedCall() {
        cpu_.esp = before_.esp;
        cpu_.flags.df = before_.flags.df;
        if (has_returned_) {
            set_x87_top(before_.fpu.top());
            cpu_.fpu.occupied = before_.fpu.occupied;
        } else {
            cpu_.fpu = before_.fpu;
        }
    }

    TypedCall(const TypedCall&) = delete;
    TypedCall& operator=(const TypedCall&) = delete;

    template <class T>
    void put(place::Register where, T value) {
        put_bits(where, bits_of(value));
    }

    template <class T>
    void put(place::Pair where, T value) {
        put_bits(where.high, bits_of(value) >> where.low.bits);
        put_bits(where.low, bits_of(value));
    }

    template <class T>
    void put(place::Stack where, T value) {
        if constexpr (sizeof(T) < sizeof(u32)) {
            store(process_, address_of(where), static_cast<u32>(bits_of(value)));
        } else {
            store(process_, address_of(where), value);
        }
    }

    template <class T>
    void put(place::St where, T value) {
        cpu_.fpu.st(where.index) = to_float80(value);
        cpu_.fpu.occupied |= 1 << cpu_.fpu.physical(where.index);
    }

    void run(Routine routine) {
        const Outcome outcome = process_.call(routine);
        if (!outcome.returned()) throw Fault(outcome, process_);
        has_returned_ = true;
    }

    template <class T>
    T get(place::Register where) const {
        return from_bits<T>(bits_in(where));
    }

    template <class T>
    T get(place::Pair where) const {
        return from_bits<T>(bits_in(where.high) << where.low.bits | bits_in(where.low));
    }

    template <class T>
    T get(place::Stack where) const {
        return static_cast<T>(load<std::conditional_t<std::is_same_v<T, bool>, u8, T>>(process_, address_of(where)));
    }

    template <class T>
    T get(place::St where) const {
        if (cpu_.fpu.is_empty(where.index)) throw Fault({Reason::x87_depth}, process_);
        return from_float80<T>(cpu_.fpu.st(where.index), cpu_.fpu.control);
    }

    // How many values the x87's stack holds above those that it held before the call.
    unsigned x87_values() const {
        unsigned count = 0;
        const auto was_empty = [&](unsigned i) { return (before_.fpu.occupied >> cpu_.fpu.physical(i) & 1) == 0; };
        while (count < x87_registers && !cpu_.fpu.is_empty(count) && was_empty(count)) ++count;
        return count;
    }

private:
    static constexpr unsigned x87_registers = 8;

    template <class T>
    using BitsOfFloat = std::conditional_t<std::is_same_v<T, float>, u32, u64>;

    // An integer is extended as its type says.
    template <class T>
    static u64 bits_of(T value) {
        if constexpr (std::is_floating_point_v<T>) {
            return std::bit_cast<BitsOfFloat<T>>(value);
        } else {
            return static_cast<u64>(value);
        }
    }

    template <class T>
    static T from_bits(u64 bits) {
        if constexpr (std::is_floating_point_v<T>) {
            return std::bit_cast<T>(static_cast<BitsOfFloat<T>>(bits));
        } else {
            return static_cast<T>(bits);
        }
    }

    void put_bits(place::Register where, u64 bits) {
        u32& whole = cpu_.*where.whole;
        whole = (whole & ~where.mask()) | (static_cast<u32>(bits) << where.shift & where.mask());
    }

    u64 bits_in(place::Register where) const { return (cpu_.*where.whole & where.mask()) >> where.shift; }

    Address address_of(place::Stack where) const { return arguments_ + 4 * where.dword; }

    void set_x87_top(unsigned top) {
        const unsigned field = top % x87_registers << x87::status::top_shift;
        cpu_.fpu.status = static_cast<u16>((cpu_.fpu.status & ~x87::status::top) | field);
    }

    Process& process_;
    Cpu& cpu_;
    const Cpu before_;
    Address arguments_ = 0;
    bool has_returned_ = false;
};

} // namespace podlift
