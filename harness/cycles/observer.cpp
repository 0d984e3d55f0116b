#include "harness/cycles/observer.hpp"

#include <algorithm>
#include <cstring>

namespace podlift::harness::cycles {

bool CycleObserver::before(Address address, const Paused& engine) {
    if (running_ != nullptr && running_->is_repeated) {
        const Cpu after = engine.cpu();
        feed_running(address, &after);
    } else if (running_ != nullptr) {
        feed_running(address, nullptr);
    }
    const Code& code = code_at(address);
    running_ = code.instruction ? &code : nullptr;
    if (code.is_x87) {
        before_ = engine.cpu();
    } else if (code.touches_memory) {
        for (unsigned i = 0; i < 8; ++i) before_.*general_registers[i].member = engine.general_register(i);
        if (code.is_repeated) before_.flags = engine.cpu().flags;
    }
    return true;
}

Profile CycleObserver::finish(const Result& result) {
    if (running_ != nullptr && result.cpu.eip != running_->instruction->address) {
        feed_running(result.cpu.eip, &result.cpu);
    }
    running_ = nullptr;
    return pipeline_.finish();
}

const CycleObserver::Code& CycleObserver::code_at(Address address) {
    Code& code = code_.find_or_make(address, [&] { return decode(address); });
    if (!code.instruction ||
        std::memcmp(code.bytes.data(), memory_.host(address), code.instruction->info.length) != 0) {
        code = decode(address);
        if (code.instruction) pipeline_.replace(*code.instruction);
    }
    return code;
}

CycleObserver::Code CycleObserver::decode(Address address) const {
    Code code{decode_at(memory_, address)};
    if (!code.instruction) return code;
    const lifter::Instruction& instruction = *code.instruction;
    std::memcpy(code.bytes.data(), memory_.host(address), instruction.info.length);
    code.touches_memory = std::ranges::any_of(instruction.operands, [](const ZydisDecodedOperand& operand) {
        return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.type == ZYDIS_MEMOP_TYPE_MEM;
    });
    code.is_repeated = instruction.is_repeated();
    code.is_x87 = instruction.is_x87();
    return code;
}

void CycleObserver::feed_running(Address next, const Cpu* after) {
    const lifter::Instruction& instruction = *running_->instruction;
    std::vector<MemoryAccess> accesses;
    if (running_->touches_memory) accesses = memory_accesses(instruction, before_, after);
    u32 repeats = running_->is_repeated ? before_.ecx - after->ecx : 0;
    if (instruction.info.address_width == 16) repeats &= 0xffff;
    pipeline_.feed({instruction, accesses, next, repeats, before_.fpu.control});
}

} // namespace podlift::harness::cycles
