#include "harness/tools/depends/junk_reads.hpp"

#include "lifter/isa/flag_effect.hpp"

namespace podlift::harness {
namespace {

u32 bits_of(lifter::RegisterBytes bytes, unsigned number) {
    u32 bits = 0;
    for (unsigned i = 0; i < 4; ++i) bits |= (bytes >> (4 * number + i) & 1) * 0xffU << 8 * i;
    return bits;
}

u32 count_of(const lifter::Operation& instruction, const Cpu& cpu) {
    using enum lifter::CountSource;
    switch (count_source(instruction)) {
    case immediate: return instruction.visible().back().value;
    case cl: return cpu.ecx & 0xff;
    case cx: return cpu.ecx & 0xffff;
    case ecx: return cpu.ecx;
    default: return 1;
    }
}

void note_read(JunkReads::Bits& read, u32 mask, Address reader) {
    if (mask == 0) return;
    read.mask |= mask;
    read.readers.insert(reader);
}

} // namespace

bool AccessObserver::before(Address address, const Paused& engine) {
    engine.read_integers(cpu_);
    finish_repeat(cpu_);
    Entry& decoded = decoded_.find_or_make(address, [] { return Entry(); });
    if (!decoded) {
        decoded = Decoded{lifter::decode(code_at(address), address)};
        if (decoded->instruction) decoded->registers = register_effect(*decoded->instruction);
    }
    if (!decoded->instruction) return true;
    on_instruction(address, *decoded, cpu_);
    if (decoded->instruction->is_repeated()) {
        repeat_ = {*decoded->instruction, cpu_};
    } else {
        for (const MemoryAccess& access : memory_accesses(*decoded->instruction, cpu_)) on_access(address, access);
    }
    return true;
}

void AccessObserver::finish_repeat(const Cpu& after) {
    if (!repeat_) return;
    const auto [instruction, start] = *std::exchange(repeat_, std::nullopt);
    for (const MemoryAccess& access : memory_accesses(instruction, start, &after))
        on_access(instruction.address, access);
}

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

void JunkTracker::begin_call(const Case& start, std::size_t call) {
    set_by_case_.insert(call == 0 ? start.memory.patches : start.next_calls[call - 1].patches);
    unset_bits_ = call < start.junk.unset_bits.size() ? start.junk.unset_bits[call] : std::array<u32, 8>{};
    unset_flags_ = eflags::arithmetic;
}

bool JunkTracker::before(Address address, const Paused& engine) {
    if (const auto stub = environment_.stubs.find(address); stub != environment_.stubs.end()) {
        on_stub(address, *stub->second, engine.cpu());
        return true;
    }
    if (const lifter::Site* site = program_.find(address);
        site == nullptr || site->patched_displacement || site->patched_immediate)
        forget_code(address);
    return AccessObserver::before(address, engine);
}

std::span<const u8> JunkTracker::code_at(Address address) const {
    u32 size = lifter::max_instruction_length;
    while (size > 0 && !memory_.can_read(address, size)) --size;
    return {memory_.host(address), size};
}

void JunkTracker::on_instruction(Address address, const Decoded& decoded, const Cpu& cpu) {
    for (unsigned i = 0; i < 8; ++i) {
        if (unset_bits_[i] == 0) continue;
        note_read(reads_.registers[i], unset_bits_[i] & bits_of(decoded.registers.reads, i), address);
        unset_bits_[i] &= ~bits_of(decoded.registers.overwrites, i);
    }
    if (unset_flags_ == 0) return;
    const lifter::FlagEffect effect = flag_effect(*decoded.instruction, count_of(*decoded.instruction, cpu));
    note_read(reads_.flags, unset_flags_ & effect.reads, address);
    unset_flags_ &= ~(effect.defines | effect.undefines);
}

// It reads what it records, other than the registers: nobody knows which of those the real routine takes.
void JunkTracker::on_stub(Address address, const lifter::StubEntry& stub, const Cpu& cpu) {
    finish_repeat(cpu);
    std::vector<RecordedCall> calls;
    Cpu after = cpu;
    run_stub(stub, after, memory_, calls);
    if (calls.empty()) return;
    on_access(address, {cpu.esp + 4, 4 * stub.stack, true});
    for (std::size_t i = 0; i < stub.memory.size(); ++i)
        on_access(address,
                  {value_at(stub.memory[i].at, cpu, memory_), static_cast<u32>(calls[0].memory[i].size()), true});
    if (stub.returns) unset_bits_[0] = 0;
}

// What set-up calls leave on the stack is not kept.
bool JunkTracker::is_set(Address address, JunkKind kind) const {
    if (set_by_case_.contains(address) || set_by_setup_.contains(address)) return true;
    const bool is_stack = kind == JunkKind::stale_stack || kind == JunkKind::callers_stack;
    return !is_stack && (setup_stores_.contains(address) || case_stores_.contains(address));
}

void JunkTracker::on_access(Address instruction, const MemoryAccess& access) {
    if (!memory_.can_read(access.address, access.size)) return;
    const Area* area = nullptr;
    for (Address byte = access.address; access.read && byte != access.address + access.size; ++byte) {
        if (area == nullptr || !area->extent.contains(byte)) area = areas_->find(byte);
        if (area == nullptr || !area->junk || is_set(byte, area->junk->kind)) continue;
        JunkReads::Memory& read = reads_.memory[*area->junk];
        read.bytes.insert(byte);
        read.readers.insert(instruction);
    }
    if (access.written) set_by_case_.insert(access.address, access.size);
}

} // namespace podlift::harness
