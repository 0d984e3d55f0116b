#include "tests/x87/forms.hpp"

#include <algorithm>
#include <stdexcept>

#include "tests/x87/host.hpp"

// The statement for either model. `st` is the form's register, and `m` its cell of memory.
#define CALL(statement) \
    [](auto& fpu, [[maybe_unused]] auto st, [[maybe_unused]] auto m, [[maybe_unused]] Flags& flags) { statement; }

namespace podlift::x87::test {
namespace {

using std::int16_t, std::int32_t, std::int64_t, std::uint16_t;

enum class Models { both, reference };

template <class T>
constexpr Memory memory_of = std::is_same_v<T, Float32>    ? Memory::f32
                             : std::is_same_v<T, Float64>  ? Memory::f64
                             : std::is_same_v<T, Float80>  ? Memory::f80
                             : std::is_same_v<T, Bcd>      ? Memory::bcd
                             : std::is_same_v<T, int16_t>  ? Memory::i16
                             : std::is_same_v<T, int32_t>  ? Memory::i32
                             : std::is_same_v<T, int64_t>  ? Memory::i64
                             : std::is_same_v<T, uint16_t> ? Memory::control_word
                             : sizeof(T) % 4 != 0          ? Memory::image16
                                                           : Memory::image32;

class Table {
public:
    Table() {
        add_moves();
        add_arithmetic<0xd8, Float32>("f");
        add_arithmetic<0xdc, Float64>("f");
        add_arithmetic<0xda, int32_t>("fi");
        add_arithmetic<0xde, int16_t>("fi");
        add_register_arithmetic();
        add_comparisons();
        add_functions();
        add_control();
    }

    std::vector<Form> forms;

private:
    template <class Call, class Model, class Register, class T>
    static void run(Model& model, Situation& situation) {
        Call{}(model, Register{}, situation.cell<T>(), situation.flags);
    }

    template <int Opcode, int ModRm, Models M = Models::both, class Call>
    void plain(const std::string& name, unsigned reads, int growth, Call) {
        forms.push_back(
            {name, "", Memory::none, reads, growth, on_host<Opcode, ModRm>, run<Call, Reference, St<0>, char>});
        if constexpr (M == Models::both) forms.back().fast = run<Call, TestedFast, St<0>, char>;
    }

    template <int Opcode, int Digit, class T, Models M = Models::both, class Call>
    void memory(const std::string& name, unsigned reads, int growth, Call) {
        constexpr int prefix = memory_of<T> == Memory::image16 ? 0x66 : 0x90;
        forms.push_back({name, "m" + std::to_string(Cell<T>::size * 8), memory_of<T>, reads, growth, on_host < Opcode,
                         Digit << 3 | 6, prefix >, run<Call, Reference, St<0>, T>});
        if constexpr (M == Models::both) forms.back().fast = run<Call, TestedFast, St<0>, T>;
    }

    // The fast model is instantiated for three registers only, to keep the build short.
    template <int Opcode, int ModRm, Models M = Models::both, unsigned I = 0, class Call>
    void registers(const std::string& name, int growth, Call call) {
        forms.push_back({name, "st" + std::to_string(I), Memory::none, I + 1, growth, on_host<Opcode, ModRm + I>,
                         run<Call, Reference, St<I>, char>});
        if constexpr (M == Models::both && (I < 2 || I == 4)) forms.back().fast = run<Call, TestedFast, St<I>, char>;
        if constexpr (I < 7) registers<Opcode, ModRm, M, I + 1>(name, growth, call);
    }

    void add_moves() {
        const auto push = CALL(fpu.push(m));
        memory<0xd9, 0, Float32>("fld", 0, 1, push);
        memory<0xdd, 0, Float64>("fld", 0, 1, push);
        memory<0xdb, 5, Float80>("fld", 0, 1, push);
        memory<0xdf, 0, int16_t>("fild", 0, 1, push);
        memory<0xdb, 0, int32_t>("fild", 0, 1, push);
        memory<0xdf, 5, int64_t>("fild", 0, 1, push);
        memory<0xdf, 4, Bcd>("fbld", 0, 1, push);
        const auto store = CALL(fpu.store(m));
        memory<0xd9, 2, Float32>("fst", 1, 0, store);
        memory<0xdd, 2, Float64>("fst", 1, 0, store);
        memory<0xdf, 2, int16_t>("fist", 1, 0, store);
        memory<0xdb, 2, int32_t>("fist", 1, 0, store);
        const auto store_and_pop = CALL(fpu.store(m).pop());
        memory<0xd9, 3, Float32>("fstp", 1, -1, store_and_pop);
        memory<0xdd, 3, Float64>("fstp", 1, -1, store_and_pop);
        memory<0xdb, 7, Float80>("fstp", 1, -1, store_and_pop);
        memory<0xdf, 3, int16_t>("fistp", 1, -1, store_and_pop);
        memory<0xdb, 3, int32_t>("fistp", 1, -1, store_and_pop);
        memory<0xdf, 7, int64_t>("fistp", 1, -1, store_and_pop);
        memory<0xdf, 6, Bcd>("fbstp", 1, -1, store_and_pop);

        registers<0xd9, 0xc0>("fld", 1, CALL(fpu.push(st)));
        registers<0xdd, 0xd0>("fst", 0, CALL(fpu.store(st)));
        registers<0xdd, 0xd8>("fstp", -1, CALL(fpu.store(st).pop()));
        registers<0xd9, 0xd8>("fstpnce", -1, CALL(fpu.store_unchecked(st).pop()));
        registers<0xd9, 0xc8>("fxch", 0, CALL(fpu.xch(st)));
        registers<0xda, 0xc0>("fcmovb", 0, CALL(fpu.move_if(flags.cf, st)));

        plain<0xd9, 0xe8>("fld1", 0, 1, CALL(fpu.push(Constant::one)));
        plain<0xd9, 0xe9>("fldl2t", 0, 1, CALL(fpu.push(Constant::l2t)));
        plain<0xd9, 0xea>("fldl2e", 0, 1, CALL(fpu.push(Constant::l2e)));
        plain<0xd9, 0xeb>("fldpi", 0, 1, CALL(fpu.push(Constant::pi)));
        plain<0xd9, 0xec>("fldlg2", 0, 1, CALL(fpu.push(Constant::lg2)));
        plain<0xd9, 0xed>("fldln2", 0, 1, CALL(fpu.push(Constant::ln2)));
        plain<0xd9, 0xee>("fldz", 0, 1, CALL(fpu.push(Constant::zero)));
    }

    template <int Opcode, class T>
    void add_arithmetic(const std::string& prefix) {
        memory<Opcode, 0, T>(prefix + "add", 1, 0, CALL(fpu.add(st0, m)));
        memory<Opcode, 1, T>(prefix + "mul", 1, 0, CALL(fpu.mul(st0, m)));
        memory<Opcode, 2, T>(prefix + "com", 1, 0, CALL(fpu.compare(m)));
        memory<Opcode, 3, T>(prefix + "comp", 1, -1, CALL(fpu.compare(m).pop()));
        memory<Opcode, 4, T>(prefix + "sub", 1, 0, CALL(fpu.sub(st0, m)));
        memory<Opcode, 5, T>(prefix + "subr", 1, 0, CALL(fpu.subr(st0, m)));
        memory<Opcode, 6, T>(prefix + "div", 1, 0, CALL(fpu.div(st0, m)));
        memory<Opcode, 7, T>(prefix + "divr", 1, 0, CALL(fpu.divr(st0, m)));
    }

    void add_register_arithmetic() {
        registers<0xd8, 0xc0>("fadd", 0, CALL(fpu.add(st0, st)));
        registers<0xd8, 0xc8>("fmul", 0, CALL(fpu.mul(st0, st)));
        registers<0xd8, 0xe0>("fsub", 0, CALL(fpu.sub(st0, st)));
        registers<0xd8, 0xe8>("fsubr", 0, CALL(fpu.subr(st0, st)));
        registers<0xd8, 0xf0>("fdiv", 0, CALL(fpu.div(st0, st)));
        registers<0xd8, 0xf8>("fdivr", 0, CALL(fpu.divr(st0, st)));
        registers<0xde, 0xc0>("faddp", -1, CALL(fpu.add(st, st0).pop()));
        registers<0xde, 0xc8>("fmulp", -1, CALL(fpu.mul(st, st0).pop()));
        registers<0xde, 0xe0>("fsubrp", -1, CALL(fpu.subr(st, st0).pop()));
        registers<0xde, 0xe8>("fsubp", -1, CALL(fpu.sub(st, st0).pop()));
        registers<0xde, 0xf0>("fdivrp", -1, CALL(fpu.divr(st, st0).pop()));
        registers<0xde, 0xf8>("fdivp", -1, CALL(fpu.div(st, st0).pop()));
    }

    void add_comparisons() {
        registers<0xd8, 0xd0>("fcom", 0, CALL(fpu.compare(st)));
        registers<0xdd, 0xe0>("fucom", 0, CALL(fpu.compare_unordered(st)));
        registers<0xdb, 0xf0>("fcomi", 0, CALL(fpu.compare(flags, st)));
        registers<0xdf, 0xe8>("fucomip", -1, CALL(fpu.compare_unordered(flags, st).pop()));
        plain<0xde, 0xd9>("fcompp", 2, -2, CALL(fpu.compare(st1).pop().pop()));
        plain<0xda, 0xe9>("fucompp", 2, -2, CALL(fpu.compare_unordered(st1).pop().pop()));
        plain<0xd9, 0xe4>("ftst", 1, 0, CALL(fpu.tst()));
        plain<0xd9, 0xe5>("fxam", 1, 0, CALL(fpu.xam()));
    }

    void add_functions() {
        plain<0xd9, 0xe0>("fchs", 1, 0, CALL(fpu.chs()));
        plain<0xd9, 0xe1>("fabs", 1, 0, CALL(fpu.abs()));
        plain<0xd9, 0xfa>("fsqrt", 1, 0, CALL(fpu.sqrt()));
        plain<0xd9, 0xfc>("frndint", 1, 0, CALL(fpu.rndint()));
        plain<0xd9, 0xfd>("fscale", 2, 0, CALL(fpu.scale()));
        plain<0xd9, 0xf4>("fxtract", 1, 1, CALL(fpu.xtract()));
        plain<0xd9, 0xf8>("fprem", 2, 0, CALL(fpu.prem()));
        plain<0xd9, 0xf5>("fprem1", 2, 0, CALL(fpu.prem1()));
        plain<0xd9, 0xfe>("fsin", 1, 0, CALL(fpu.sin()));
        plain<0xd9, 0xff>("fcos", 1, 0, CALL(fpu.cos()));
        plain<0xd9, 0xfb, Models::reference>("fsincos", 1, 1, CALL(fpu.sincos()));
        plain<0xd9, 0xf2, Models::reference>("fptan", 1, 1, CALL(fpu.ptan()));
        plain<0xd9, 0xf3>("fpatan", 2, -1, CALL(fpu.patan()));
        plain<0xd9, 0xf0>("f2xm1", 1, 0, CALL(fpu.f2xm1()));
        plain<0xd9, 0xf1>("fyl2x", 2, -1, CALL(fpu.yl2x()));
        plain<0xd9, 0xf9>("fyl2xp1", 2, -1, CALL(fpu.yl2xp1()));
    }

    void add_control() {
        using enum Models;
        memory<0xd9, 5, uint16_t>("fldcw", 0, 0, CALL(fpu.set_control_word(m.load())));
        memory<0xd9, 7, uint16_t>("fnstcw", 0, 0, CALL(m.store(fpu.control_word())));
        memory<0xdd, 7, uint16_t>("fnstsw", 0, 0, CALL(m.store(fpu.status_word())));
        plain<0xdb, 0xe2>("fnclex", 0, 0, CALL(fpu.clex()));
        plain<0xd9, 0xd0>("fnop", 0, 0, CALL(fpu.nop()));
        plain<0x90, 0x9b>("fwait", 0, 0, CALL(fpu.wait()));
        plain<0xdb, 0xe3, reference>("fninit", 0, 0, CALL(fpu.init()));
        plain<0xd9, 0xf7, reference>("fincstp", 0, 0, CALL(fpu.incstp()));
        plain<0xd9, 0xf6, reference>("fdecstp", 0, 0, CALL(fpu.decstp()));
        plain<0x0f, 0x77, reference>("emms", 0, 0, CALL(fpu.emms()));
        registers<0xdd, 0xc0, reference>("ffree", 0, CALL(fpu.free(st)));
        registers<0xdf, 0xc0, reference>("ffreep", -1, CALL(fpu.free(st).pop()));
        add_images<14, 94>();
        add_images<28, 108>();
        forms.push_back({"movq", "mm2, mm5", Memory::none, 0, 0, on_host<0x6f, 0xd5, 0x0f>,
                         [](Reference& fpu, Situation&) { fpu.enter_mmx().set_mmx(2, fpu.mmx(5)); }});
    }

    template <unsigned Environment, unsigned Whole>
    void add_images() {
        memory<0xd9, 6, Image<Environment>, Models::reference>("fnstenv", 0, 0, CALL(fpu.store_environment(m)));
        memory<0xd9, 4, Image<Environment>, Models::reference>("fldenv", 0, 0, CALL(fpu.load_environment(m)));
        memory<0xdd, 6, Image<Whole>, Models::reference>("fnsave", 0, 0, CALL(fpu.save(m)));
        memory<0xdd, 4, Image<Whole>, Models::reference>("frstor", 0, 0, CALL(fpu.restore(m)));
    }
};

} // namespace

bool Form::is_one_of(std::initializer_list<std::string_view> names) const {
    return std::find(names.begin(), names.end(), name) != names.end();
}

const std::vector<Form>& all_forms() {
    static const Table table;
    return table.forms;
}

const Form& form_named(std::string_view name, std::string_view operands) {
    for (const Form& form : all_forms()) {
        if (form.name == name && form.operands.starts_with(operands)) return form;
    }
    throw std::invalid_argument(std::string(name));
}

} // namespace podlift::x87::test
