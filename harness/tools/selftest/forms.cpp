#include "harness/tools/selftest/forms.hpp"

#include <algorithm>
#include <set>

#include "harness/engines/x87_step.hpp"
#include "lifter/isa/encoder.hpp"
#include "lifter/isa/opcodes.hpp"

namespace podlift::harness::selftest {
namespace {

using lifter::Category;
using lifter::Flow;
using lifter::Kind;
using lifter::Request;

Family family_of(const lifter::Operation& instruction) {
    if (instruction.flow() != Flow::next) return instruction.flow() == Flow::stop ? Family::faults : Family::transfers;
    if (const auto step = X87Step::of(instruction))
        return step->is_transcendental() ? Family::transcendental : Family::x87;
    if (instruction.is_mmx()) return Family::mmx;
    if (std::ranges::any_of(instruction.operands, &lifter::Register::is_segment, &lifter::Operand::reg))
        return Family::segments;
    switch (instruction.kind) {
    case Kind::setcc:
    case Kind::cmovcc: return Family::conditions;
    case Kind::arpl: return Family::segments;
    case Kind::xlat: return Family::strings;
    case Kind::enter:
    case Kind::leave: return Family::stack;
    default: break;
    }
    switch (instruction.category) {
    case Category::arithmetic:
    case Category::logical:
    case Category::decimal: return Family::arithmetic;
    case Category::shift:
    case Category::rotate: return Family::shifts;
    case Category::bit: return Family::bits;
    case Category::flag: return Family::conditions;
    case Category::string: return Family::strings;
    case Category::push:
    case Category::pop: return Family::stack;
    case Category::interrupt: return Family::faults;
    default: return Family::moves;
    }
}

// What a prefix makes of another entry, and bytes that no encoder writes.
std::vector<Form> irregular_forms() {
    return {
        Form(Request(Kind::pause).encode()),
        Form(Request(Kind::jcxz).with_immediate(0, 0).encode()),
        Form({0xf3, 0xc3}),             // rep ret
        Form({0xf3, 0x0f, 0xbc, 0xca}), // rep bsf, which became tzcnt
        Form({0xf3, 0x0f, 0xbd, 0x0b}), // rep bsr, which became lzcnt
        Form({0x3e, 0x74, 0x00}),       // jz with a hint
        Form({0xf3, 0x01, 0xca}),       // rep add edx, ecx
        Form({0x66, 0x80, 0xc1, 0x85}), // add cl, 0x85 with an operand size that it ignores
        Form({0x64, 0x8d, 0x0b}),       // lea with a segment that it ignores
        Form({0x64, 0xaa}),             // so does stosb
        Form({0x65, 0x64, 0x8b, 0x0b}), // the last override counts
        Form({0x8b, 0x0c, 0xe3}),       // a scale without an index
        Form({0x67, 0x50}),             // push eax: the address size is not the stack's
        Form({0xf0, 0x01, 0xca}),       // invalid: lock without memory
        Form({0xf0, 0x8b, 0x0b}),       // invalid: lock mov
        Form({0x8e, 0xc8}),             // invalid: mov cs, ax
        Form({0x8d, 0xc8}),             // invalid: lea of a register
        Form({0x0f, 0xc7, 0xc8}),       // invalid: cmpxchg8b of a register
        Form({0xff, 0xf8}),             // invalid: a gap in a group
        Form({0xd9, 0xd1}),             // invalid: a gap among the x87's
    };
}

} // namespace

Form::Form(Bytes encoding) : bytes(std::move(encoding)), instruction(lifter::decode(bytes, 0)) {
    if (instruction) family = family_of(*instruction);
}

std::vector<Form> all_forms() {
    std::vector<Form> forms;
    std::set<Bytes> seen;
    const auto add = [&](std::vector<Form> more) {
        for (Form& form : more) {
            if (seen.insert(form.bytes).second) forms.push_back(std::move(form));
        }
    };
    for (const Bytes& entry : lifter::walk_opcode_map()) add(variants_of(Form(entry)));
    add(irregular_forms());
    std::ranges::stable_sort(forms, {}, &Form::family);
    return forms;
}

} // namespace podlift::harness::selftest
