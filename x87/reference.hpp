#pragma once

#include "x87/operands.hpp"
#include "x87/soft/operations.hpp"
#include "x87/state.hpp"

namespace podlift::x87 {

// The whole x87, as a ring of eight tagged registers in integer arithmetic. It works directly on a State.
// A method is the instruction of that name; the popping forms chain pop().
class Reference {
public:
    [[gnu::always_inline]] explicit Reference(State& state) : state_(state) {}

    [[gnu::always_inline]] void spill() const {}
    [[gnu::always_inline]] void reload() const {}

    Reference& push(Slot source);
    Reference& push(Constant constant);
    Reference& push(const MemoryOperand auto& source) { return push_value(source.load()); }
    Reference& pop();

    Reference& store(Slot destination);
    Reference& store_unchecked(Slot destination); // the alias of fstp at D9 D8+i
    template <MemoryOperand Cell>
    Reference& store(const Cell& destination) {
        // A refused store goes before an unmasked exception.
        if constexpr (requires { destination.check_store(); }) destination.check_store();
        typename Cell::Value value{};
        convert_top(value);
        destination.store(value);
        return *this;
    }

    Reference& add(Slot to, const auto& source) { return calculate(Operation::add, to, operand(source)); }
    Reference& sub(Slot to, const auto& source) { return calculate(Operation::sub, to, operand(source)); }
    Reference& subr(Slot to, const auto& source) { return calculate(Operation::subr, to, operand(source)); }
    Reference& mul(Slot to, const auto& source) { return calculate(Operation::mul, to, operand(source)); }
    Reference& div(Slot to, const auto& source) { return calculate(Operation::div, to, operand(source)); }
    Reference& divr(Slot to, const auto& source) { return calculate(Operation::divr, to, operand(source)); }

    Reference& compare(const auto& source) { return compare_to_codes(Comparison::ordered, operand(source)); }
    Reference& compare_unordered(const auto& source) {
        return compare_to_codes(Comparison::unordered, operand(source));
    }
    [[gnu::always_inline]] Reference& compare(auto& flags, Slot source) {
        set_flags(flags, order(Comparison::ordered, source));
        return *this;
    }
    [[gnu::always_inline]] Reference& compare_unordered(auto& flags, Slot source) {
        set_flags(flags, order(Comparison::unordered, source));
        return *this;
    }
    unsigned order(Comparison comparison, Slot source); // fcomi, whose flags it gives as condition codes
    Reference& tst();
    Reference& xam();

    Reference& move_if(bool condition, Slot source);
    Reference& xch(Slot other);
    Reference& abs();
    Reference& chs();
    Reference& sqrt();
    Reference& rndint();
    Reference& scale();
    Reference& xtract();
    Reference& prem();
    Reference& prem1();

    Reference& sin();
    Reference& cos();
    Reference& sincos();
    Reference& ptan();
    Reference& patan();
    Reference& f2xm1();
    Reference& yl2x();
    Reference& yl2xp1();

    std::uint16_t status_word() const { return state_.status; }
    std::uint16_t control_word() const { return state_.control; }
    Reference& set_control_word(std::uint16_t control);
    Reference& clex();
    Reference& wait();
    Reference& nop() { return wait(); }
    Reference& init();
    Reference& free(Slot slot);
    Reference& incstp();
    Reference& decstp();

    template <MemoryOperand Cell>
    Reference& store_environment(const Cell& destination) {
        typename Cell::Value image{};
        write_image(image.bytes, sizeof image);
        destination.store(image);
        return set_control_word(state_.control | status::exceptions);
    }
    Reference& save(const MemoryOperand auto& destination) { return store_environment(destination).init(); }
    Reference& load_environment(const MemoryOperand auto& source) {
        const auto image = source.load();
        return read_image(image.bytes, sizeof image);
    }
    Reference& restore(const MemoryOperand auto& source) { return load_environment(source); }

    // MMX register n is the significand of physical register n.
    std::uint64_t mmx(unsigned n) const { return state_.registers[n & 7].significand; }
    void set_mmx(unsigned n, std::uint64_t value) { state_.registers[n & 7] = {value, 0xffff}; }
    Reference& enter_mmx() { return reset_stack(0xff); }
    Reference& emms() { return reset_stack(0); }

private:
    using Number = soft::Number;
    using Context = soft::Context;

    Number operand(Slot slot) const;
    static Number operand(const MemoryOperand auto& cell) { return soft::unpack(cell.load()); }

    Reference& push_value(Float80 value);
    Reference& push_value(auto value) { return push_number(soft::unpack(value)); }
    Reference& push_number(Number number);
    Reference& push_result(Context context, Float80 value);

    void convert_top(Float80& result);
    void convert_top(auto& result) {
        Context context = begin();
        soft::convert(context, operand(st0), result);
        report(context);
    }

    Reference& calculate(Operation operation, Slot destination, Number source);
    Reference& compare_to_codes(Comparison comparison, Number source);
    Reference& change_sign(unsigned keep, unsigned flip);
    Reference& remainder(Rounding quotient_rounding);
    Reference& replace_top(Float80 (*function)(Context&, Number));
    Reference& replace_both(Float80 (*function)(Context&, Number, Number));
    Reference& split_top(soft::Pair (*function)(Context&, Number));
    bool accept_angle(bool pushes);

    Context begin() const { return {state_.control}; }
    // Enters what an instruction raised into the status word, after clearing the condition codes that it defines.
    void report(Context context, unsigned defined = status::c1);
    // A register's bits, for moves. An empty one is a stack underflow.
    Float80 read(Context& context, Slot slot) const;
    Reference& write(Slot slot, Float80 value);
    void rotate(int steps);

    Reference& reset_stack(std::uint8_t occupied) {
        state_.status &= ~status::top;
        state_.occupied = occupied;
        return *this;
    }

    void write_image(std::uint8_t* bytes, unsigned size) const;
    Reference& read_image(const std::uint8_t* bytes, unsigned size);

    State& state_;
};

} // namespace podlift::x87
