#include "harness/tools/selftest/forms.hpp"

#include <algorithm>
#include <set>

#include "harness/engines/x87_step.hpp"
#include "harness/tools/selftest/opcodes.hpp"
#include "harness/tools/selftest/request.hpp"
#include "harness/tools/selftest/variants.hpp"

namespace podlift::harness::selftest {
namespace {

using lifter::Flow;

bool names_segment(const ZydisDecodedOperand& operand) {
    return operand.type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetClass(operand.reg.value) == ZYDIS_REGCLASS_SEGMENT;
}

Family family_of(const lifter::Instruction& instruction) {
    if (instruction.flow() != Flow::next) return instruction.flow() == Flow::stop ? Family::faults : Family::transfers;
    if (const auto step = X87Step::of(instruction))
        return step->is_transcendental() ? Family::transcendental : Family::x87;
    if (instruction.is_mmx()) return Family::mmx;
    if (std::ranges::any_of(instruction.operands, names_segment)) return Family::segments;
    switch (instruction.mnemonic()) {
    case ZYDIS_MNEMONIC_ARPL: return Family::segments;
    case ZYDIS_MNEMONIC_XLAT: return Family::strings;
    case ZYDIS_MNEMONIC_ENTER:
    case ZYDIS_MNEMONIC_LEAVE: return Family::stack;
    default: break;
    }
    switch (instruction.info.meta.category) {
    case ZYDIS_CATEGORY_BINARY:
    case ZYDIS_CATEGORY_LOGICAL:
    case ZYDIS_CATEGORY_DECIMAL: return Family::arithmetic;
    case ZYDIS_CATEGORY_SHIFT:
    case ZYDIS_CATEGORY_ROTATE: return Family::shifts;
    case ZYDIS_CATEGORY_BITBYTE: return Family::bits;
    case ZYDIS_CATEGORY_SETCC:
    case ZYDIS_CATEGORY_CMOV:
    case ZYDIS_CATEGORY_FLAGOP: return Family::conditions;
    case ZYDIS_CATEGORY_STRINGOP: return Family::strings;
    case ZYDIS_CATEGORY_PUSH:
    case ZYDIS_CATEGORY_POP: return Family::stack;
    case ZYDIS_CATEGORY_INTERRUPT: return Family::faults;
    default: return Family::moves;
    }
}

// What a prefix makes of another entry, and bytes that no encoder writes.
std::vector<Form> irregular_forms() {
    return {
        Request(ZYDIS_MNEMONIC_PAUSE).encode(),
        Request(ZYDIS_MNEMONIC_JCXZ).with_immediate(0, 0).encode(),
        Form({0xf3, 0xc3}),             // rep ret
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
    for (const Form& entry : walk_opcode_map()) add(variants_of(entry));
    add(irregular_forms());
    std::ranges::stable_sort(forms, {}, &Form::family);
    return forms;
}

} // namespace podlift::harness::selftest
