#pragma once

#include "x87/tiers/unit.hpp"

namespace podlift::x87 {

namespace tiers {

// A ring's registers, by their physical numbers. A variable index keeps them in memory, so they are no member of it.
struct RingStorage {
    Value values[8];
};

// stack.cpp. A mask has a bit for each physical register.
void read_ring(const State& state, RingStorage& storage) noexcept;
void write_ring(State& state, const RingStorage& storage, unsigned changed) noexcept;

} // namespace tiers

// The fast model's arithmetic for a routine whose stack has no fixed depth. It keeps the tags and the popped registers.
// A stack fault, an unmasked exception and a rare instruction are left to the reference model, one at a time.
template <unsigned Control = 0x27f>
class Ring {
public:
    using Storage = tiers::RingStorage;

    PODLIFT_X87_INLINE Ring(State& state, Storage& storage) : unit_(state), storage_(storage) { take_stack(); }

    PODLIFT_X87_INLINE void spill() {
        State& state = unit_.state;
        const unsigned occupied = (tags_ & all_tags) << top_;
        state.occupied = static_cast<std::uint8_t>(occupied | occupied >> 8);
        state.status = status_word();
        if (changed_ != 0) tiers::write_ring(state, storage_, changed_);
        changed_ = 0;
    }

    PODLIFT_X87_INLINE void reload() {
        unit_.reload();
        take_stack();
    }

    template <MemoryOperand Cell>
    PODLIFT_X87_INLINE Ring& push(const Cell& source) {
        const typename Cell::Value value = source.load();
        if (!can_push(0)) return on_reference([=](Reference& fpu) { fpu.push(Held<typename Cell::Value>{value}); });
        return push_value(unit_.template read<true>(value).value);
    }

    PODLIFT_X87_INLINE Ring& push(Slot source) {
        if (!can_push(tag_of(source))) return on_reference([=](Reference& fpu) { fpu.push(source); });
        return push_value(get(source).value);
    }

    PODLIFT_X87_INLINE Ring& push(Constant constant) {
        const bool is_plain = constant == Constant::one || constant == Constant::zero;
        if (!is_plain || !can_push(0)) return on_reference([=](Reference& fpu) { fpu.push(constant); });
        return push_value({constant == Constant::one ? 1.0 : 0.0});
    }

    PODLIFT_X87_INLINE Ring& pop() {
        tags_ = (tags_ & unusable) | (tags_ & all_tags) >> 1;
        top_ = (top_ + 1) % 8;
        unit_.forget_boxes();
        return *this;
    }

    PODLIFT_X87_INLINE Ring& store(Slot destination) {
        if (!has(st0)) return on_reference([=](Reference& fpu) { fpu.store(destination); });
        tags_ |= tag_of(destination);
        unit_.c1 = false;
        return set(destination, get(st0).value);
    }

    template <MemoryOperand Cell>
    PODLIFT_X87_INLINE Ring& store(const Cell& destination) {
        if (!PODLIFT_X87_USUALLY(has(st0))) {
            if constexpr (requires { destination.check_store(); }) destination.check_store();
            typename Cell::Value value{};
            on_reference([&value](Reference& fpu) { fpu.store(Kept<typename Cell::Value>{value}); });
            destination.store(value);
            return *this;
        }
        typename Cell::Value value{};
        unit_.write(get(st0), value);
        destination.store(value);
        return *this;
    }

#define PODLIFT_RING_ARITHMETIC(name, operation, is_reversed)                                       \
    PODLIFT_X87_INLINE Ring& name(Slot to, const auto& source) {                                    \
        const auto held = hold(source);                                                             \
        if (!has(to, held)) return on_reference([=](Reference& fpu) { fpu.name(to, held); });       \
        const Register a = get(to), b = get(held);                                                  \
        if constexpr (is_reversed) return set(to, unit_.template calculate<operation>(b, a).value); \
        return set(to, unit_.template calculate<operation>(a, b).value);                            \
    }
    PODLIFT_RING_ARITHMETIC(add, Operation::add, false)
    PODLIFT_RING_ARITHMETIC(sub, Operation::sub, false)
    PODLIFT_RING_ARITHMETIC(subr, Operation::sub, true)
    PODLIFT_RING_ARITHMETIC(mul, Operation::mul, false)
    PODLIFT_RING_ARITHMETIC(div, Operation::div, false)
    PODLIFT_RING_ARITHMETIC(divr, Operation::div, true)
#undef PODLIFT_RING_ARITHMETIC

    PODLIFT_X87_INLINE Ring& compare(const auto& source) {
        const auto held = hold(source);
        if (!has(st0, held)) return on_reference([=](Reference& fpu) { fpu.compare(held); });
        return set_codes(unit_.compare(Comparison::ordered, get(st0).value, get(held).value));
    }

    PODLIFT_X87_INLINE Ring& compare_unordered(Slot source) {
        if (!has(st0, source)) return on_reference([=](Reference& fpu) { fpu.compare_unordered(source); });
        return set_codes(unit_.compare(Comparison::unordered, get(st0).value, get(source).value));
    }

    PODLIFT_X87_INLINE Ring& compare(auto& flags, Slot source) {
        return compare_into(flags, Comparison::ordered, source);
    }
    PODLIFT_X87_INLINE Ring& compare_unordered(auto& flags, Slot source) {
        return compare_into(flags, Comparison::unordered, source);
    }

    PODLIFT_X87_INLINE Ring& xch(Slot other) {
        if (!has(st0, other)) return on_reference([=](Reference& fpu) { fpu.xch(other); });
        const Value moved = get(other).value;
        unit_.c1 = false;
        return set(other, get(st0).value).set(st0, moved);
    }

    PODLIFT_X87_INLINE Ring& chs() {
        if (!has(st0) || !tiers::is_narrow(get(st0).value)) return on_reference([](Reference& fpu) { fpu.chs(); });
        unit_.c1 = false;
        return set(st0, {-get(st0).value.hi});
    }

    PODLIFT_X87_INLINE Ring& abs() {
        if (!has(st0) || !tiers::is_narrow(get(st0).value)) return on_reference([](Reference& fpu) { fpu.abs(); });
        unit_.c1 = false;
        return set(st0, {__builtin_fabs(get(st0).value.hi)});
    }

    PODLIFT_X87_INLINE Ring& sqrt() {
        if (!has(st0)) return on_reference([](Reference& fpu) { fpu.sqrt(); });
        return set(st0, unit_.square_root(get(st0).value).value);
    }

    PODLIFT_X87_INLINE std::uint16_t status_word() const {
        return (unit_.state.status & ~(status::c1 | status::top)) | (unit_.c1 ? status::c1 : 0) |
               top_ << status::top_shift;
    }

    PODLIFT_X87_INLINE std::uint16_t control_word() const { return unit_.state.control; }

    PODLIFT_X87_INLINE Ring& set_control_word(std::uint16_t control) {
        if (!masks_everything(control) || (tags_ & unusable) != 0)
            return on_reference([=](Reference& fpu) { fpu.set_control_word(control); });
        unit_.state.control = as_loaded(control);
        unit_.state.status &= ~(status::summary | status::busy);
        unit_.update_gate();
        return *this;
    }

    PODLIFT_X87_INLINE Ring& wait() {
        return (tags_ & unusable) == 0 ? *this : on_reference([](Reference& fpu) { fpu.wait(); });
    }
    PODLIFT_X87_INLINE Ring& nop() { return wait(); }

    // These work on the state itself, between a spill and a reload.
#define PODLIFT_RING_RARE(name)                              \
    PODLIFT_X87_INLINE Ring& name(const auto&... operands) { \
        spill();                                             \
        Reference(unit_.state).name(operands...);            \
        reload();                                            \
        return *this;                                        \
    }
    PODLIFT_RING_RARE(store_unchecked)
    PODLIFT_RING_RARE(tst)
    PODLIFT_RING_RARE(xam)
    PODLIFT_RING_RARE(move_if)
    PODLIFT_RING_RARE(rndint)
    PODLIFT_RING_RARE(scale)
    PODLIFT_RING_RARE(xtract)
    PODLIFT_RING_RARE(prem)
    PODLIFT_RING_RARE(prem1)
    PODLIFT_RING_RARE(sin)
    PODLIFT_RING_RARE(cos)
    PODLIFT_RING_RARE(sincos)
    PODLIFT_RING_RARE(ptan)
    PODLIFT_RING_RARE(patan)
    PODLIFT_RING_RARE(f2xm1)
    PODLIFT_RING_RARE(yl2x)
    PODLIFT_RING_RARE(yl2xp1)
    PODLIFT_RING_RARE(clex)
    PODLIFT_RING_RARE(init)
    PODLIFT_RING_RARE(free)
    PODLIFT_RING_RARE(incstp)
    PODLIFT_RING_RARE(decstp)
    PODLIFT_RING_RARE(store_environment)
    PODLIFT_RING_RARE(save)
    PODLIFT_RING_RARE(load_environment)
    PODLIFT_RING_RARE(restore)
#undef PODLIFT_RING_RARE

private:
    using Register = tiers::Register;
    using Value = tiers::Value;

    // Bit i of the tags is set if st(i) is occupied. The next one is set while some exception is unmasked.
    static constexpr unsigned all_tags = 0xff, last_tag = 0x80, unusable = 0x100;

    PODLIFT_X87_INLINE void take_stack() {
        const State& state = unit_.state;
        top_ = state.top();
        tags_ = (state.occupied * 0x101U >> top_ & all_tags) | (masks_everything(state.control) ? 0 : unusable);
        if (state.occupied != 0) tiers::read_ring(state, storage_);
    }

    // A memory operand is read first, so that its fault comes before all else.
    PODLIFT_X87_INLINE static Slot hold(Slot slot) { return slot; }
    template <MemoryOperand Cell>
    PODLIFT_X87_INLINE static Held<typename Cell::Value> hold(const Cell& cell) {
        return {cell.load()};
    }

    PODLIFT_X87_INLINE static unsigned tag_of(Slot slot) { return 1U << slot.index; }
    PODLIFT_X87_INLINE static unsigned tag_of(const MemoryOperand auto&) { return 0; }

    PODLIFT_X87_INLINE bool has(const auto&... operands) const {
        const unsigned wanted = (tag_of(operands) | ...);
        return PODLIFT_X87_USUALLY((tags_ & (wanted | unusable)) == wanted);
    }

    PODLIFT_X87_INLINE bool can_push(unsigned wanted) const {
        return PODLIFT_X87_USUALLY((tags_ & (wanted | last_tag | unusable)) == (wanted & ~last_tag)) &&
               wanted != last_tag;
    }

    PODLIFT_X87_INLINE Register get(Slot slot) const {
        const Value& value = storage_.values[(top_ + slot.index) % 8];
        return Value{value.hi, value.lo};
    }
    PODLIFT_X87_INLINE Register get(const MemoryOperand auto& held) { return unit_.template read<false>(held.load()); }

    PODLIFT_X87_INLINE Ring& set(Slot slot, Value value) {
        const unsigned physical = (top_ + slot.index) % 8;
        storage_.values[physical].hi = value.hi;
        storage_.values[physical].lo = value.lo;
        changed_ |= 1U << physical;
        return *this;
    }

    PODLIFT_X87_INLINE Ring& push_value(Value value) {
        tags_ = tags_ << 1 | 1;
        top_ = (top_ + 7) % 8;
        unit_.c1 = false;
        return set(st0, value);
    }

    PODLIFT_X87_INLINE Ring& set_codes(unsigned codes) {
        unit_.state.status = (unit_.state.status & ~status::conditions) | codes;
        unit_.c1 = false;
        return *this;
    }

    PODLIFT_X87_INLINE Ring& compare_into(auto& flags, Comparison comparison, Slot source) {
        if (has(st0, source)) {
            set_flags(flags, unit_.compare(comparison, get(st0).value, get(source).value));
            return *this;
        }
        spill();
        set_flags(flags, Reference(unit_.state).order(comparison, source));
        reload();
        return *this;
    }

    // All that a ring keeps outside its state and its storage.
    struct Locals {
        unsigned top, tags, changed;
        bool c1;
    };

    // It is not inlined, so it works on a ring of its own: the address of the routine's must not be taken.
    template <class Instruction>
    [[gnu::noinline, gnu::cold]] static void run_slowly(State& state, Storage& storage, Locals locals,
                                                        Instruction instruction) {
        Ring ring(state, storage, locals);
        ring.spill();
        Reference reference(state);
        instruction(reference);
    }

    Ring(State& state, Storage& storage, Locals locals)
        : unit_(state), storage_(storage), top_(locals.top), tags_(locals.tags), changed_(locals.changed) {
        unit_.c1 = locals.c1;
    }

    PODLIFT_X87_INLINE Ring& on_reference(auto instruction) {
        run_slowly(unit_.state, storage_, {top_, tags_, changed_, unit_.c1}, instruction);
        changed_ = 0;
        reload();
        return *this;
    }

    tiers::Unit<Control & tiers::mode_mask> unit_;
    Storage& storage_;
    unsigned top_ = 0, tags_ = 0;
    unsigned changed_ = 0; // the physical registers that the State does not have yet
};

} // namespace podlift::x87
