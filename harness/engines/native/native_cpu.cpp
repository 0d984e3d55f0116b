#include "harness/engines/native/native_cpu.hpp"

#include "support/error.hpp"

#if defined(__x86_64__) && defined(__linux__)

#include <asm/ldt.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cstring>

#include "harness/engines/exceptions.hpp"
#include "harness/engines/native/thunks.hpp"
#include "harness/engines/system_page.hpp"

namespace podlift::harness::native_cpu {
namespace {

GuestContext context;
const Thunks* thunks = nullptr;
volatile bool is_running = false;
volatile long ticks_left = 0;
Outcome outcome;

Reason reason_of(int signal, greg_t vector) {
    if (signal == tick_signal) return Reason::budget;
    if (signal == SIGSYS) return Reason::system_call;
    constexpr greg_t debug_trap = 1, page_fault = 14;
    if (vector == debug_trap) return Reason::single_step;
    return vector == page_fault ? Reason::memory : reason_of_vector(vector);
}

bool leave_guest(int signal, const siginfo_t& info, ucontext_t& interrupted) {
    if (!is_running) return false;
    greg_t* const registers = interrupted.uc_mcontext.gregs;
    if (signal == tick_signal) {
        ticks_left = ticks_left - 1;
        const bool in_thunk = static_cast<u64>(registers[REG_RIP]) >> 32 != 0;
        if (ticks_left >= 0 || in_thunk) return true;
    }
    outcome.reason = reason_of(signal, registers[REG_TRAPNO]);
    if (outcome.reason == Reason::memory)
        outcome.detail = static_cast<u32>(reinterpret_cast<std::uintptr_t>(info.si_addr));
    context.eip = registers[REG_RIP];
    registers[REG_RIP] = reinterpret_cast<greg_t>(thunks->leave);
    registers[REG_EFL] &= ~greg_t{eflags::tf};
    registers[REG_CSGSFS] = system_page::long_mode_code | greg_t{data_selector} << 48; // cs and ss
    return true;
}

void add_segment(u16 selector, Address base) {
    user_desc descriptor{};
    descriptor.entry_number = selector >> 3;
    descriptor.base_addr = base;
    descriptor.limit = 0xfffff;
    descriptor.seg_32bit = descriptor.limit_in_pages = descriptor.useable = 1;
    if (syscall(SYS_modify_ldt, 0x11, &descriptor, sizeof descriptor) != 0) {
        throw Error("the kernel refuses modify_ldt, which fs and gs need: {}", std::strerror(errno));
    }
}

void write_fpu(const x87::State& fpu) {
    context.fpu.control = fpu.control;
    context.fpu.status = fpu.status;
    context.fpu.tags = 0;
    for (unsigned i = 0; i < 8; ++i) {
        std::memcpy(&context.fpu.stack[i], &fpu.st(i), 10);
        if ((fpu.occupied >> i & 1) == 0) context.fpu.tags |= 3 << 2 * i;
    }
}

void read_fpu(x87::State& fpu) {
    fpu = {static_cast<u16>(context.fpu.control), static_cast<u16>(context.fpu.status)};
    for (unsigned i = 0; i < 8; ++i) {
        std::memcpy(static_cast<void*>(&fpu.st(i)), &context.fpu.stack[i], 10);
        if ((context.fpu.tags >> 2 * i & 3) != 3) fpu.occupied |= 1 << i;
    }
}

Outcome enter(Cpu& cpu, u32 trap_flag, long ticks) {
    for (unsigned i = 0; i < 8; ++i) context.registers[i] = cpu.*general_registers[i].member;
    context.eip = cpu.eip;
    context.eflags = cpu.flags.pack() | trap_flag;
    context.ds = cpu.ds;
    context.es = cpu.es;
    write_fpu(cpu.fpu);

    outcome = {};
    ticks_left = ticks;
    is_running = true;
    thunks->enter();
    is_running = false;

    for (unsigned i = 0; i < 8; ++i) cpu.*general_registers[i].member = context.registers[i];
    cpu.eip = outcome.returned() ? return_address : static_cast<Address>(context.eip);
    cpu.flags = Flags::unpack(static_cast<u32>(context.eflags));
    cpu.ds = context.ds;
    cpu.es = context.es;
    read_fpu(cpu.fpu);
    return outcome;
}

} // namespace

void prepare() {
    add_segment(fs_selector, fs_base);
    add_segment(gs_selector, gs_base);
    static const Thunks made(context);
    thunks = &made;
    claim_signals(Claimant::native_guest, leave_guest);
    route_signals_through(thunks->on_signal);
    start_ticks();
}

Outcome run(Cpu& cpu, std::chrono::milliseconds limit) { return enter(cpu, 0, limit / tick + 1); }

Outcome step(Cpu& cpu) { return enter(cpu, eflags::tf, 20); }

} // namespace podlift::harness::native_cpu

#else

namespace podlift::harness::native_cpu {

void prepare() { throw Error("it needs x86-64 Linux"); }
Outcome run(Cpu&, std::chrono::milliseconds) { return prepare(), Outcome{}; }
Outcome step(Cpu&) { return prepare(), Outcome{}; }

} // namespace podlift::harness::native_cpu

#endif
