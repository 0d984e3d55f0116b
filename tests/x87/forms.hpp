#pragma once

#include <vector>

#include "tests/x87/situation.hpp"

namespace podlift::x87::test {

using TestedFast = Fast<3, 3>;

enum class Memory { none, f32, f64, f80, bcd, i16, i32, i64, control_word, image16, image32 };

// One encoding of an instruction, and the calls that stand for it.
struct Form {
    std::string name; // the mnemonic
    std::string operands;
    Memory memory = Memory::none;
    unsigned reads = 0; // registers from the top
    int growth = 0;
    void (*host)(Situation&) = nullptr;
    void (*reference)(Reference&, Situation&) = nullptr;
    void (*fast)(TestedFast&, Situation&) = nullptr; // null if only the reference model has it

    bool is_one_of(std::initializer_list<std::string_view> names) const;
    bool is_transcendental() const {
        return is_one_of({"fsin", "fcos", "fsincos", "fptan", "fpatan", "f2xm1", "fyl2x", "fyl2xp1"});
    }
};

const std::vector<Form>& all_forms();
const Form& form_named(std::string_view name, std::string_view operands = "");

} // namespace podlift::x87::test
