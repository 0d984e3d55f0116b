#include "harness/tools/depends/junk_reads.hpp"

#include "lifter/analysis/register_bits.hpp"

namespace podlift::harness {
namespace {

void note_read(JunkReads::Bits& read, u32 mask, Address reader) {
    if (mask == 0) return;
    read.mask |= mask;
    read.readers.insert(reader);
}

} // namespace

void JunkTracker::begin_case(const Case& start, const AreaMap& areas, ByteSet case_stores) {
    if (setup_ != start.setup) {
        setup_ = start.setup;
        set_by_setup_ = {};
        set_by_setup_.insert(setup_->patches);
    }
    areas_ = &areas;
    case_stores_ = std::move(case_stores);
    set_by_case_ = {};
    reads_ = {};
}

void JunkTracker::begin_call(const Case& start, std::size_t call, const Space& memory) {
    EventStream::begin_call(start, call, memory);
    set_by_case_.insert(start.patches_of(call));
    unset_bits_ = call < start.junk.unset_bits.size() ? start.junk.unset_bits[call] : std::array<u32, 8>{};
    unset_flags_ = eflags::arithmetic;
}

JunkTracker::Interest JunkTracker::interest_in(const Footprint& footprint) {
    return footprint.instruction ? Interest::accesses : Interest::whole_cpu;
}

void JunkTracker::on_event(const Event& event, const Paused&) {
    if (!event.footprint->instruction) {
        const auto stub = environment().stubs.find(event.address);
        if (stub != environment().stubs.end()) on_stub(event.address, *stub->second, event.before);
        return;
    }
    const lifter::RegisterEffect& registers = event.footprint->registers;
    for (unsigned i = 0; i < 8; ++i) {
        if (unset_bits_[i] == 0) continue;
        note_read(reads_.registers[i], unset_bits_[i] & lifter::bits_in(registers.reads, i), event.address);
        unset_bits_[i] &= ~lifter::bits_in(registers.overwrites, i);
    }
    note_read(reads_.flags, unset_flags_ & event.flags.reads, event.address);
    unset_flags_ &= ~(event.flags.defines | event.flags.undefines);
    for (const MemoryAccess& access : event.accesses) on_access(event.address, access);
}

// It reads what it records, other than the registers: nobody knows which of those the real routine takes.
void JunkTracker::on_stub(Address address, const lifter::StubEntry& stub, const Cpu& cpu) {
    std::vector<RecordedCall> calls;
    Cpu after = cpu;
    run_stub(stub, after, memory(), calls);
    if (calls.empty()) return;
    on_access(address, {cpu.esp + 4, 4 * stub.stack, true});
    for (std::size_t i = 0; i < stub.memory.size(); ++i)
        on_access(address,
                  {value_at(stub.memory[i].at, cpu, memory()), static_cast<u32>(calls[0].memory[i].size()), true});
    if (stub.returns) unset_bits_[0] = 0;
}

// What set-up calls leave on the stack is not kept.
bool JunkTracker::is_set(Address address, JunkKind kind) const {
    if (set_by_case_.contains(address) || set_by_setup_.contains(address)) return true;
    const bool is_stack = kind == JunkKind::stale_stack || kind == JunkKind::callers_stack;
    return !is_stack && (setup_stores_.contains(address) || case_stores_.contains(address));
}

void JunkTracker::on_access(Address instruction, const MemoryAccess& access) {
    if (!memory().can_read(access.address, access.size)) return;
    const Area* area = nullptr;
    for (Address byte = access.address; access.read && byte != access.address + access.size; ++byte) {
        if (area == nullptr || !area->range.contains(byte)) area = areas_->find(byte);
        if (area == nullptr || !area->junk || is_set(byte, area->junk->kind)) continue;
        JunkReads::Memory& read = reads_.memory[*area->junk];
        read.bytes.insert(byte);
        read.readers.insert(instruction);
    }
    if (access.written) set_by_case_.insert(access.address, access.size);
}

} // namespace podlift::harness
