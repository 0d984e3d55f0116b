#include "harness/tools/selftest/form_cases.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/cases/layout.hpp"
#include "harness/compare/describe.hpp"
#include "harness/tools/selftest/layout.hpp"

namespace podlift::harness::selftest {
namespace {

namespace reg = lifter::reg;
using lifter::Flow;
using lifter::Kind;
using Operands = lifter::X87Form::Operands;

constexpr u32 id_flag = 0x200000;
constexpr int longest_string = 24;

const std::shared_ptr<const Layer>& shared_memory() {
    static const auto layer = std::make_shared<const Layer>(Layer{
        {{lone_page, page_size, true, 1}, {data_pages, 2 * page_size, true, 2}, {read_only_page, page_size, false, 3}},
        {dword_patch(exit_slot, return_address)}});
    return layer;
}

bool is_writable(Address address) { return address - lone_page < page_size || address - data_pages < 2 * page_size; }

void append(Bytes& bytes, u64 value, u32 size) {
    for (u32 i = 0; i < size; ++i) bytes.push_back(value >> 8 * i);
}

} // namespace

FormCases::FormCases(const FormRoutine& routine, u64 seed)
    : routine_(routine),
      instruction_(routine.form.instruction && routine.form.instruction->flow() != Flow::stop
                       ? &*routine.form.instruction
                       : nullptr),
      seed_(scramble(seed) ^ seed_of(routine.form.bytes)),
      case_{.routine = routine.name, .seed = seed, .setup = shared_memory()} {
    if (instruction_ == nullptr) return;
    x87_ = lifter::x87_form(*instruction_);
    if (const lifter::Register written = instruction_->written_segment())
        loaded_segment_ = static_cast<Segment>(written.number);
    for (const lifter::Operand& operand : instruction_->operands) {
        if (!operand.is_accessed) continue;
        const lifter::MemoryPlace& place = operand.memory;
        const lifter::Register reg = place.base ? place.base : place.index;
        const u32 step = (place.base == reg ? 1 : 0) + (place.index == reg ? place.scale : 0);
        // An address size does not narrow the stack pointer.
        memory_.push_back({&operand, AddressFormula(*instruction_, operand),
                           RegisterPart::of(reg == reg::sp ? reg::esp : reg), step});
    }
}

const Case& FormCases::make(u64 index) {
    values_ = Values(scramble(seed_ + index * golden_gamma));
    case_.index = index;
    case_.memory.patches.clear();
    draw_registers();
    if (instruction_ != nullptr) suit_registers();
    for (const MemoryOperand& memory : memory_) aim(memory);
    for (const MemoryOperand& memory : memory_) fill(memory);
    if (routine_.owns_stack) case_.memory.patches.push_back(dword_patch(stack_slot, cpu_.esp));
    case_.cpu = cpu_;
    case_.cpu.esp = exit_slot;
    return case_;
}

void FormCases::draw_registers() {
    cpu_ = {.eip = routine_.entry};
    for (const GeneralRegister& reg : general_registers) cpu_.*reg.member = values_.packed(32);
    if (values_.one_in(8)) { // so that comparisons come out equal, or nearly
        const u32 common = cpu_.eax;
        for (const GeneralRegister& reg : general_registers) cpu_.*reg.member = common + values_.between(-1, 1);
    }
    if (!routine_.owns_stack) cpu_.esp = exit_slot;
    cpu_.flags = Flags::unpack(values_.bits() & (eflags::arithmetic | eflags::df | id_flag));
    if (x87_ != nullptr) {
        cpu_.fpu = values_.fpu(std::max<unsigned>(x87_->reads, lifter::x87_register(*instruction_).value_or(-1) + 1));
    } else if (instruction_ != nullptr && instruction_->is_mmx()) {
        cpu_.fpu = values_.fpu(0);
        for (x87::Float80& reg : cpu_.fpu.registers) reg.significand = values_.packed(64);
    }
}

// Left to chance, these would nearly always fault, take too long, or be undefined.
void FormCases::suit_registers() {
    const auto visible = instruction_->visible();
    const bool ends_with_register = !visible.empty() && visible.back().is_register();
    const u32 width = instruction_->operand_width;
    if (instruction_->is_repeated() && !values_.one_in(1000)) {
        set(RegisterPart::of(instruction_->address_width == 16 ? reg::cx : reg::ecx),
            values_.below(values_.one_in(2) ? 4 : longest_string));
    }
    switch (instruction_->kind) {
    case Kind::div:
    case Kind::idiv: {
        const lifter::Register high = width == 8 ? reg::ah : width == 16 ? reg::dx : reg::edx;
        const bool is_negative = instruction_->kind == Kind::idiv && (cpu_.eax >> (width - 1) & 1) != 0;
        if (values_.one_in(2)) set(RegisterPart::of(high), is_negative ? ~0U : 0);
        break;
    }
    case Kind::shld:
    case Kind::shrd:
        if (width == 16 && cpu_.ecx % 32 > 16) cpu_.ecx -= 16;
        break;
    case Kind::enter: cpu_.ebp = draw_address(4); break;
    case Kind::jmp:
    case Kind::call:
        if (ends_with_register) set(RegisterPart::of(visible.back().reg), draw_target());
        break;
    case Kind::mov:
        if (loaded_segment_ && ends_with_register) set(RegisterPart::of(visible.back().reg), draw_selector());
        break;
    default: break;
    }
}

// Faults cost ten times as much as other cases, so they are a few in a hundred.
Address FormCases::draw_address(u32 size) {
    const int reach = static_cast<int>(size) + (instruction_->is_repeated() ? longest_string : 1);
    switch (values_.below(48)) {
    case 0: return values_.one_of<Address>({0, 0xffffffff, data_pages - 0x800, read_only_page + 0x100});
    case 1:
    case 2: {
        const Address edge =
            values_.one_of({data_pages, read_only_page, read_only_page + page_size, lone_page + page_size});
        return edge + values_.between(-reach, reach / 2);
    }
    case 3:
    case 4: return data_pages + page_size + values_.between(-reach, reach / 2);
    default: return data_pages + 0x200 + values_.below(0x100);
    }
}

void FormCases::aim(const MemoryOperand& memory) {
    if (memory.aimed_by.mask == 0) return;
    set(memory.aimed_by, 0);
    const Address unaimed = memory.formula.evaluate(RegistersOf{cpu_});
    const u32 size = memory.formula.size();
    Address address = draw_address(size);
    // Whether an operand of several parts wraps at the end of a 16-bit address is up to the processor.
    const bool has_parts = size > 4 || loaded_segment_ || instruction_->is_far || instruction_->kind == Kind::bound;
    if (has_parts && instruction_->address_width == 16 && ((address - fs_base) & 0xffff) + size > 0x10000)
        address -= size;
    set(memory.aimed_by, (address - unaimed) / memory.step);
}

void FormCases::fill(const MemoryOperand& memory) {
    const Address address = memory.formula.evaluate(RegistersOf{cpu_});
    const u32 size = memory.formula.size();
    if (!memory.operand->is_read) {
        // A far call's slot for cs may keep its upper half on some processors.
        if (instruction_->is_far) store(address, Bytes(size));
    } else if (instruction_->is_string()) {
        fill_string(address, size);
    } else if (instruction_->flow() != Flow::next || loaded_segment_) {
        store(address, transfer_operand(size));
    } else {
        store(address, x87_ != nullptr ? x87_operand(size) : integer_operand(size));
    }
}

Bytes FormCases::integer_operand(u32 size) {
    Bytes bytes;
    if (instruction_->restores_flags()) {
        append(bytes, values_.bits() & ~(values_.one_in(16) ? 0 : eflags::tf), size);
    } else if (size <= 8 && values_.one_in(4)) { // what cmpxchg expects
        append(bytes, u64{cpu_.edx} << 32 | cpu_.eax, size);
        if (values_.one_in(4)) bytes[values_.below(size)] ^= 1;
    } else {
        for (u32 done = 0; done < size; done += 8)
            append(bytes, values_.packed(8 * std::min(size, 8U)), std::min(size, 8U));
    }
    return bytes;
}

Bytes FormCases::x87_operand(u32 size) {
    Bytes bytes;
    const auto append_real = [&](const x87::Float80& value) {
        append(bytes, value.significand, 8);
        append(bytes, value.sign_exponent, 2);
    };
    switch (x87_->operands) {
    case Operands::integer:
    case Operands::integer_arithmetic: append(bytes, values_.integer(8 * size), size); break;
    case Operands::bcd: {
        const x87::Bcd number = values_.decimal();
        append_real({number.low, number.high});
        break;
    }
    case Operands::word_in:
    case Operands::image: {
        const u64 reserved = values_.one_in(4) ? values_.bits() & 0xf0c0 : 0;
        append(bytes, values_.control_word() ^ reserved, 2);
        const u32 environment_size = size > 80 ? size - 80 : size;
        while (bytes.size() < environment_size) append(bytes, values_.bits(), 2);
        while (bytes.size() < size) append_real(values_.real());
        break;
    }
    default:
        size == 10 ? append_real(values_.real())
                   : append(bytes, values_.narrow_real_beside(cpu_.fpu.st(0), 8 * size), size);
    }
    return bytes;
}

// An offset, a selector and flags, or those of them that the instruction takes.
Bytes FormCases::transfer_operand(u32 size) {
    Bytes bytes;
    const u32 word = instruction_->operand_width / 8;
    if (instruction_->flow() != Flow::next) {
        append(bytes, draw_target(), word);
    } else if (size > word) {
        append(bytes, values_.bits(), word);
    }
    const u16 selector = draw_selector();
    append(bytes, values_.bits() << 16 | selector, word);
    append(bytes, values_.bits() & ~(values_.one_in(16) ? 0 : eflags::tf), word);
    bytes.resize(size);
    return bytes;
}

// Either most elements equal the accumulator or few do, so that both prefixes run on for a while.
void FormCases::fill_string(Address address, u32 element) {
    const int count = instruction_->is_repeated() ? longest_string : 1;
    const bool mostly_equal = !values_.one_in(3);
    Bytes bytes;
    for (int i = 0; i < count; ++i)
        append(bytes, values_.one_in(8) != mostly_equal ? cpu_.eax : values_.integer(8 * element), element);
    store(cpu_.flags.df ? address - (count - 1) * element : address, std::move(bytes));
}

u32 FormCases::draw_target() {
    return values_.one_in(8) ? values_.one_of<Address>({0, 0x7000, data_pages, return_address}) : routine_.landing;
}

u16 FormCases::draw_selector() {
    constexpr u16 flat[] = {data_selector, code_selector, data_selector, data_selector, fs_selector, gs_selector};
    if (!values_.one_in(8)) return flat[static_cast<int>(loaded_segment_.value_or(Segment::cs))];
    return values_.one_in(2) ? flat[values_.below(std::size(flat))] : values_.integer(16);
}

void FormCases::set(const RegisterPart& part, u32 value) {
    u32& whole = cpu_.*general_registers[part.number].member;
    whole = (whole & ~(part.mask << part.shift)) | (value & part.mask) << part.shift;
}

// Only the part that lands on writable pages.
void FormCases::store(Address address, Bytes bytes) {
    while (!bytes.empty() && !is_writable(address + bytes.size() - 1)) bytes.pop_back();
    for (; !bytes.empty() && !is_writable(address); ++address) bytes.erase(bytes.begin());
    if (!bytes.empty()) case_.memory.patches.push_back({address, std::move(bytes)});
}

std::vector<std::string> FormCases::operands_text() const {
    std::string registers;
    for (const GeneralRegister& reg : general_registers)
        registers += fmt::format("{} {:#x}  ", reg.name, cpu_.*reg.member);
    std::vector<std::string> lines{registers + fmt::format("eflags {:#x}", cpu_.flags.pack())};
    for (const Patch& patch : case_.memory.patches) {
        if (patch.address != stack_slot)
            lines.push_back(fmt::format("[{:#x}] {}", patch.address, bytes_text(patch.bytes)));
    }
    if (cpu_.fpu == x87::State{}) return lines;
    lines.push_back(fmt::format("x87 control {:#x}  status {:#x}", cpu_.fpu.control, cpu_.fpu.status));
    for (unsigned i = 0; i < 8; ++i) {
        if (x87_ == nullptr) {
            lines.push_back(fmt::format("mm{} {:#018x}", i, cpu_.fpu.registers[i].significand));
        } else if (i < 2 || i == 7 || i == lifter::x87_register(*instruction_)) {
            lines.push_back(fmt::format("st{} {}", i, x87_register_text(cpu_.fpu, cpu_.fpu.physical(i))));
        }
    }
    return lines;
}

} // namespace podlift::harness::selftest
