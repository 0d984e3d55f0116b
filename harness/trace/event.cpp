#include "harness/trace/event.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cassert>

#include "harness/engines/state_text.hpp"
#include "lifter/isa/x87_forms.hpp"
#include "x87/words.hpp"

namespace podlift::harness {
namespace {

using enum Cell::Kind;
using lifter::CountSource;
using lifter::RegisterBytes;

constexpr u32 sticky_flags =
    x87::status::exceptions | x87::status::stack_fault | x87::status::summary | x87::status::busy;

u32 status_bits(bool top, bool conditions, bool sticky) {
    return (top ? x87::status::top : 0) | (conditions ? x87::status::conditions : 0) | (sticky ? sticky_flags : 0);
}

// The instruction is the one that memory holds now, so a patched count is the right one.
u32 count_of(const Footprint& footprint, const Cpu& cpu) {
    constexpr u32 shift_counts = 32;
    switch (footprint.count_source) {
    case CountSource::immediate: return footprint.instruction->encoding.immediates[0].value % shift_counts;
    case CountSource::cl: return cpu.ecx % shift_counts;
    case CountSource::cx: return static_cast<u16>(cpu.ecx);
    case CountSource::ecx: return cpu.ecx;
    default: return 1;
    }
}

} // namespace

Footprint::Footprint(const Environment& environment, Address address, std::optional<lifter::Operation> decoded) {
    if (environment.stubs.contains(address) || !decoded) {
        // A stub records all registers, and may set eax.
        registers = {.reads = RegisterBytes::all(), .writes = bytes_of(lifter::reg::eax) | bytes_of(lifter::reg::esp)};
        return;
    }
    instruction = std::move(decoded);
    registers = lifter::register_effect(*instruction);
    flags = lifter::flag_effect(*instruction);
    segments = lifter::segment_effect(*instruction);
    x87 = lifter::x87_effect(*instruction);
    moved = lifter::move_effect(*instruction);
    count_source = lifter::count_source(*instruction);
    is_repeated = instruction->is_repeated();
    uses_fpu = instruction->is_x87() || instruction->is_mmx();
    touches_memory = std::ranges::any_of(instruction->operands, &lifter::Operand::is_accessed);
}

void Event::begin(Address at, const Footprint& what, const Space& memory) {
    address = at;
    footprint = &what;
    execution = ++what.executions;
    count_ = count_of(what, before);
    flags = count_ == 1 ? what.flags : lifter::flag_effect(*what.instruction, count_);
    accesses.clear();
    if (!what.touches_memory) return;
    accesses = memory_accesses(*what.instruction, before);
    assert(accesses.size() <= first_bytes_.size());
    for (std::size_t i = 0; i < accesses.size(); ++i) {
        first_bytes_[i] = {};
        if (accesses[i].read)
            memory.read(accesses[i].address, std::span(first_bytes_[i]).first(std::min(accesses[i].size, bytes_kept)));
    }
}

void Event::end(Address going_to, const Paused& after, bool is_fault) {
    next = going_to;
    has_faulted = is_fault;
    turns = 0;
    if (!footprint->is_repeated) return;
    Cpu left;
    after.read_integers(left);
    turns = count_ - count_of(*footprint, left);
    accesses = memory_accesses(*footprint->instruction, before, &left);
}

std::span<const u8> Event::bytes_read(const MemoryAccess& access) const {
    return std::span(first_bytes_.at(&access - accesses.data())).first(std::min(access.operand->size(), bytes_kept));
}

void Event::resolve_cells(const Cpu& after) {
    const Footprint& what = *footprint;
    reads = may_write = writes = {};
    reads[register_byte] = what.registers.reads.mask();
    reads[flag] = flags.reads;
    reads[segment] = what.segments.reads;
    may_write[register_byte] = count_ == 0 ? 0 : what.registers.writes.mask();
    writes[register_byte] = count_ == 0 ? 0 : what.registers.overwrites.mask();
    may_write[flag] = writes[flag] = flags.defines | flags.undefines;
    may_write[segment] = writes[segment] = what.segments.overwrites;
    if (what.uses_fpu) resolve_x87();

    operands = reads;
    copies.clear();
    if (has_faulted) {
        writes = {};
    } else {
        resolve_copies();
    }
    if (writes == may_write) return;

    // What it writes only sometimes counts as written if it has changed. A register is written as a whole.
    CpuCells changed = cells_that_differ(before, after);
    for (u32 number = 0; number < 8; ++number) {
        const u32 whole = RegisterBytes::of(number).mask();
        if ((changed[register_byte] & whole) != 0) changed[register_byte] |= whole;
    }
    writes = writes | (may_write & changed);
}

void Event::resolve_x87() {
    const lifter::X87Effect& effect = footprint->x87;
    const int top = footprint->instruction->is_mmx() ? 0 : static_cast<int>(before.fpu.top());
    reads[x87_register] = std::rotl(effect.reads, top);
    reads[x87_tag] = std::rotl(effect.reads_tags, top);
    reads[x87_status] = status_bits(effect.reads_top, effect.reads_conditions, effect.reads_sticky_flags);
    if (effect.reads_control) reads.insert({x87_control});

    may_write[x87_register] = std::rotl(effect.writes, top);
    may_write[x87_tag] = std::rotl(effect.writes_tags, top);
    may_write[x87_status] = status_bits(effect.writes_top, effect.writes_conditions, effect.writes_sticky_flags);
    writes[x87_register] = std::rotl(effect.overwrites, top);
    writes[x87_status] = status_bits(false, effect.overwrites_conditions, false);
    if (effect.overwrites_control) writes.insert({x87_control});
    may_write[x87_control] = writes[x87_control];
}

void Event::resolve_copies() {
    if (const auto slot = footprint->x87.exchanges) {
        const Cell top{x87_register, before.fpu.top()}, other{x87_register, before.fpu.physical(*slot)};
        copies = {{top, other}, {other, top}};
        operands[x87_register] = 0;
    }
    if (footprint->moved.moves.empty()) return;

    const auto source = std::ranges::find_if(accesses, &MemoryAccess::read);
    const auto destination = std::ranges::find_if(accesses, &MemoryAccess::written);
    const bool is_repeated = footprint->is_repeated;
    // Where the two strings overlap, a byte may have been copied several times over.
    if (is_repeated && (accesses.empty() || source->range().contains(destination->address) ||
                        destination->range().contains(source->address)))
        return;

    const auto cell_at = [](lifter::Move::End end, auto access) -> Cell {
        using Kind = lifter::Move::End::Kind;
        if (end.kind == Kind::memory) return {memory, access->address + end.index};
        return {end.kind == Kind::flag ? flag : register_byte, end.index};
    };
    operands[register_byte] = footprint->moved.steered_by.mask();
    for (const lifter::Move& move : footprint->moved.moves) {
        const Copy copy{cell_at(move.to, destination), cell_at(move.from, source),
                        is_repeated ? source->size : move.size};
        copies.push_back(copy);
        if (copy.from.kind == flag) {
            reads.insert(copy.from);
            operands.erase(copy.from);
        } else if (copy.to.kind == flag) {
            may_write.insert(copy.to);
            writes.insert(copy.to);
        }
    }
}

bool Event::has_written(Place place) const {
    if (place.kind == Place::Kind::memory) {
        return !has_faulted && std::ranges::any_of(accesses, [&](const MemoryAccess& access) {
            return access.written && access.range().contains(place.index);
        });
    }
    if (const CpuCells cells = cells_of(place); !cells.empty()) return !(writes & cells).empty();
    return footprint->instruction && footprint->instruction->flow() != lifter::Flow::next;
}

std::vector<std::string> Event::inputs() const {
    std::vector<std::string> found;
    if (!footprint->instruction) return found;
    const lifter::Operation& instruction = *footprint->instruction;
    const lifter::RegisterEffect& registers = footprint->registers;
    for (u32 number = 0; number < 8; ++number) {
        const bool keeps_a_part =
            registers.writes.lanes(number) != 0 && registers.overwrites.lanes(number) != RegisterBytes::all_lanes;
        if (registers.reads.lanes(number) == 0 && !keeps_a_part) continue;
        const GeneralRegister& reg = general_registers[number];
        found.push_back(fmt::format("{} = {:#010x}", reg.name, before.*reg.member));
    }
    for (u32 mask = 1; mask <= eflags::of; mask <<= 1) {
        if ((footprint->flags.reads & mask) != 0)
            found.push_back(fmt::format("{} = {:d}", flag_name(mask), (before.flags.pack() & mask) != 0));
    }
    if (const lifter::X87Form* form = x87_form(instruction)) {
        for (unsigned i = 0; i < 8; ++i) {
            if (static_cast<int>(i) >= std::min(form->reads, 2) && lifter::x87_register(instruction) != i) continue;
            found.push_back(fmt::format("st{} = {}", i, x87_register_text(before.fpu, before.fpu.physical(i))));
        }
        found.push_back(fmt::format("x87 control = {:#x}", before.fpu.control));
    } else if (instruction.is_mmx()) {
        // The destination comes first, as in the listing.
        for (const u32 slots : {u32{footprint->x87.writes}, footprint->x87.reads & ~u32{footprint->x87.writes}}) {
            if (slots == 0) continue;
            const int number = std::countr_zero(slots);
            found.push_back(fmt::format("mm{} = {:#018x}", number, before.fpu.registers[number].significand));
        }
    }
    for (const MemoryAccess& access : accesses) {
        if (access.read && !footprint->is_repeated)
            found.push_back(fmt::format("[{:#x}] = {}", access.address, bytes_text(bytes_read(access))));
    }
    return found;
}

} // namespace podlift::harness
