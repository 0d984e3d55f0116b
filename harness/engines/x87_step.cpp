#include "harness/engines/x87_step.hpp"

#include <algorithm>
#include <cstring>

#include "runtime/memory.hpp"

namespace podlift::harness {

using enum lifter::X87Form::Operands;

namespace {

using lifter::Kind;

template <class T>
struct OperandCell {
    using Value = T;

    T load() const {
        T value{};
        std::memcpy(static_cast<void*>(&value), bytes.data(), size_in_memory<T>);
        return value;
    }
    void store(const T& value) const { std::memcpy(bytes.data(), &value, size_in_memory<T>); }

    X87Step::Operand& bytes;
};

} // namespace

struct X87Step::Call {
    const X87Step& step;
    Cpu& cpu;
    Operand& bytes;
    x87::Reference fpu{cpu.fpu};

    x87::Slot slot() const { return {step.slot.value_or(0)}; }
    u32 size() const { return step.memory->size(); }
    template <class T>
    OperandCell<T> cell() const {
        return {bytes};
    }

    // What arithmetic and comparisons take.
    void with_source(const auto& use) {
        if (!step.memory) {
            use(step.into_slot_ ? x87::Slot{0} : slot());
        } else if (step.form->operands == integer || step.form->operands == integer_arithmetic) {
            size() == 2 ? use(cell<i16>()) : use(cell<i32>());
        } else {
            size() == 4 ? use(cell<x87::Float32>()) : use(cell<x87::Float64>());
        }
    }

    // What loads and stores take.
    void with_any(const auto& use) {
        if (step.form->operands == bcd) {
            use(cell<x87::Bcd>());
        } else if (step.memory && size() == 10) {
            use(cell<x87::Float80>());
        } else if (step.form->operands == integer && size() == 8) {
            use(cell<i64>());
        } else {
            with_source(use);
        }
    }

    template <unsigned Short, unsigned Long>
    void with_image(const auto& use) {
        size() == Short ? use(cell<x87::Image<Short>>()) : use(cell<x87::Image<Long>>());
    }

    x87::Slot destination() const { return step.into_slot_ ? slot() : x87::Slot{0}; }

    bool condition() const { return holds(*step.condition_, cpu.flags); }

    void give_word(u16 word) {
        if (step.memory) return cell<u16>().store(word);
        set_register(cpu, lifter::reg::ax, word);
    }
};

namespace {

using Call = X87Step::Call;
using x87::Constant;
using x87::Reference;

template <Reference& (Reference::*Method)()>
void plain(Call& c) {
    (c.fpu.*Method)();
}

template <Constant Which>
void push_constant(Call& c) {
    c.fpu.push(Which);
}

void compare(Call& c) {
    if (c.step.form->operands != flags_compare) return c.with_source([&](auto source) { c.fpu.compare(source); });
    c.fpu.compare(c.cpu.flags, c.slot());
}

void compare_unordered(Call& c) {
    c.step.form->operands == flags_compare ? c.fpu.compare_unordered(c.cpu.flags, c.slot())
                                           : c.fpu.compare_unordered(c.slot());
}

struct Method {
    std::string_view name;
    void (*call)(Call&);
};

// clang-format off
constexpr Method methods[] = {
    {"push", [](Call& c) { c.with_any([&](auto source) { c.fpu.push(source); }); }},
    {"store", [](Call& c) { c.with_any([&](auto destination) { c.fpu.store(destination); }); }},
    {"store_unchecked", [](Call& c) { c.fpu.store_unchecked(c.slot()); }},
    {"add", [](Call& c) { c.with_source([&](auto source) { c.fpu.add(c.destination(), source); }); }},
    {"sub", [](Call& c) { c.with_source([&](auto source) { c.fpu.sub(c.destination(), source); }); }},
    {"subr", [](Call& c) { c.with_source([&](auto source) { c.fpu.subr(c.destination(), source); }); }},
    {"mul", [](Call& c) { c.with_source([&](auto source) { c.fpu.mul(c.destination(), source); }); }},
    {"div", [](Call& c) { c.with_source([&](auto source) { c.fpu.div(c.destination(), source); }); }},
    {"divr", [](Call& c) { c.with_source([&](auto source) { c.fpu.divr(c.destination(), source); }); }},
    {"compare", compare}, {"compare_unordered", compare_unordered},
    {"xch", [](Call& c) { c.fpu.xch(c.slot()); }},
    {"free", [](Call& c) { c.fpu.free(c.slot()); }},
    {"move_if", [](Call& c) { c.fpu.move_if(c.condition(), c.slot()); }},
    {"set_control_word", [](Call& c) { c.fpu.set_control_word(c.cell<u16>().load()); }},
    {"control_word", [](Call& c) { c.give_word(c.fpu.control_word()); }},
    {"status_word", [](Call& c) { c.give_word(c.fpu.status_word()); }},
    {"store_environment", [](Call& c) { c.with_image<14, 28>([&](auto cell) { c.fpu.store_environment(cell); }); }},
    {"load_environment", [](Call& c) { c.with_image<14, 28>([&](auto cell) { c.fpu.load_environment(cell); }); }},
    {"save", [](Call& c) { c.with_image<94, 108>([&](auto cell) { c.fpu.save(cell); }); }},
    {"restore", [](Call& c) { c.with_image<94, 108>([&](auto cell) { c.fpu.restore(cell); }); }},
    {"one", push_constant<Constant::one>}, {"zero", push_constant<Constant::zero>},
    {"pi", push_constant<Constant::pi>}, {"l2t", push_constant<Constant::l2t>}, {"l2e", push_constant<Constant::l2e>},
    {"lg2", push_constant<Constant::lg2>}, {"ln2", push_constant<Constant::ln2>},
    {"tst", plain<&Reference::tst>}, {"xam", plain<&Reference::xam>}, {"abs", plain<&Reference::abs>},
    {"chs", plain<&Reference::chs>}, {"sqrt", plain<&Reference::sqrt>}, {"rndint", plain<&Reference::rndint>},
    {"scale", plain<&Reference::scale>}, {"xtract", plain<&Reference::xtract>}, {"prem", plain<&Reference::prem>},
    {"prem1", plain<&Reference::prem1>}, {"sin", plain<&Reference::sin>}, {"cos", plain<&Reference::cos>},
    {"sincos", plain<&Reference::sincos>}, {"ptan", plain<&Reference::ptan>}, {"patan", plain<&Reference::patan>},
    {"f2xm1", plain<&Reference::f2xm1>}, {"yl2x", plain<&Reference::yl2x>}, {"yl2xp1", plain<&Reference::yl2xp1>},
    {"clex", plain<&Reference::clex>}, {"wait", plain<&Reference::wait>}, {"nop", plain<&Reference::nop>},
    {"init", plain<&Reference::init>}, {"incstp", plain<&Reference::incstp>}, {"decstp", plain<&Reference::decstp>},
};
// clang-format on

} // namespace

std::optional<X87Step> X87Step::of(const lifter::Operation& instruction) {
    X87Step step;
    step.form = lifter::x87_form(instruction);
    if (step.form == nullptr) return std::nullopt;
    step.method_ = std::ranges::find(methods, step.form->method, &Method::name)->call;
    step.slot = lifter::x87_register(instruction);
    for (const lifter::Operand& operand : instruction.visible()) {
        if (!operand.is_memory()) continue;
        step.memory.emplace(instruction, operand);
        step.stores = operand.is_written;
    }
    step.into_slot_ = step.form->operands == real_arithmetic && instruction.computes_into_named_register();
    step.condition_ = instruction.condition;
    return step;
}

void X87Step::apply(Cpu& cpu, Operand& operand) const {
    Call call{*this, cpu, operand};
    method_(call);
    for (int i = 0; i < form->pops; ++i) call.fpu.pop();
}

bool X87Step::is_transcendental() const {
    constexpr Kind transcendentals[] = {Kind::fsin,   Kind::fcos,  Kind::fsincos, Kind::fptan,
                                        Kind::fpatan, Kind::f2xm1, Kind::fyl2x,   Kind::fyl2xp1};
    return std::ranges::count(transcendentals, form->kind) != 0;
}

} // namespace podlift::harness
