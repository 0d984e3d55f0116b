#include "harness/engines/native/thunks.hpp"

#include <asmjit/x86.h>
#include <sys/auxv.h>

#include <cstddef>

#include "runtime/cpu.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

namespace x86 = asmjit::x86;
using namespace x86;

constexpr Gp guest_registers[] = {eax, ecx, edx, ebx, esp, ebp, esi, edi};
constexpr Gp callee_saved[] = {rbx, rbp, r12, r13, r14, r15};
constexpr unsigned esp_number = 4;

// asmjit has renamed this function.
asmjit::Label new_label(auto& assembler) {
    if constexpr (requires { assembler.new_label(); }) {
        return assembler.new_label();
    } else {
        return assembler.newLabel();
    }
}

class ThunkWriter {
public:
    ThunkWriter(asmjit::JitRuntime& runtime, GuestContext& context) : runtime_(runtime), context_(context) {
        code_.init(runtime.environment());
        code_.attach(&a_);
    }

    template <class Function>
    Function finish() {
        Function function = nullptr;
        if (const asmjit::Error error = runtime_.add(&function, &code_); error != asmjit::Error{})
            throw Error("cannot make code that enters 32-bit mode: error {} of asmjit", static_cast<u32>(error));
        return function;
    }

    ThunkWriter& enter(void (*leave)()) {
        for (const Gp& saved : callee_saved) a_.push(saved);
        a_.mov(r8, &context_);
        a_.mov(r15, leave);
        a_.mov(field(offsetof(GuestContext, host_stack), 8), rsp);
        a_.frstor(field(offsetof(GuestContext, fpu), 0));
        a_.mov(ds, field(offsetof(GuestContext, ds), 2));
        a_.mov(es, field(offsetof(GuestContext, es), 2));
        load_selector(gs, gs_selector);
        load_selector(fs, fs_selector);

        // iret sets the mode, the stack and the flags at once, so a trap flag takes effect in the guest alone.
        a_.push(data_selector);
        a_.mov(eax, register_field(esp_number));
        a_.push(rax);
        a_.push(field(offsetof(GuestContext, eflags), 8));
        a_.push(code_selector);
        a_.push(field(offsetof(GuestContext, eip), 8));
        for (unsigned i = 0; i < 8; ++i) {
            if (i != esp_number) a_.mov(guest_registers[i], register_field(i));
        }
        a_.iretq();
        return *this;
    }

    ThunkWriter& leave() {
        a_.mov(r8, &context_);
        for (unsigned i = 0; i < 8; ++i) a_.mov(register_field(i), guest_registers[i]);
        a_.mov(rsp, field(offsetof(GuestContext, host_stack), 8));
        a_.pushfq();
        a_.pop(field(offsetof(GuestContext, eflags), 8));
        clear_flags();
        a_.fnsave(field(offsetof(GuestContext, fpu), 0));
        a_.mov(field(offsetof(GuestContext, ds), 2), ds);
        a_.mov(field(offsetof(GuestContext, es), 2), es);
        restore_host_fs();
        for (int i = std::size(callee_saved); i-- > 0;) a_.pop(callee_saved[i]);
        a_.ret();
        return *this;
    }

    ThunkWriter& on_signal() {
        // Only AC: the kernel does not restore ID and NT when the handler returns, so they must stay as they are.
        constexpr int alignment_check_bit = 18;
        a_.pushfq();
        a_.btr(qword_ptr(rsp), alignment_check_bit);
        a_.popfq();
        a_.mov(eax, fs);
        a_.push(rax);
        for (const Gp& argument : {rdi, rsi}) a_.push(argument);
        restore_host_fs();
        for (const Gp& argument : {rsi, rdi}) a_.pop(argument);
        a_.mov(rax, dispatch_signal);
        a_.call(rax);
        const asmjit::Label done = new_label(a_);
        a_.pop(rax);
        a_.test(eax, eax);
        a_.jz(done);
        a_.mov(fs, eax);
        a_.bind(done);
        a_.ret();
        return *this;
    }

private:
    static Mem field(std::size_t offset, u32 size) { return ptr(r8, static_cast<i32>(offset), size); }
    static Mem register_field(unsigned number) { return field(offsetof(GuestContext, registers) + 4 * number, 4); }

    void load_selector(const SReg& segment, u16 selector) {
        a_.mov(eax, selector);
        a_.mov(segment, eax);
    }

    // The guest may have set DF or AC.
    void clear_flags() {
        a_.push(eflags::always_set);
        a_.popfq();
    }

    // It keeps rdx.
    void restore_host_fs() {
        constexpr unsigned long has_fsgsbase = 2;
        constexpr int arch_prctl = 158, arch_set_fs = 0x1002;
        a_.mov(rsi, __builtin_thread_pointer());
        if ((getauxval(AT_HWCAP2) & has_fsgsbase) != 0) {
            load_selector(fs, 0);
            a_.wrfsbase(rsi);
        } else {
            a_.mov(eax, arch_prctl);
            a_.mov(edi, arch_set_fs);
            a_.syscall();
        }
    }

    asmjit::JitRuntime& runtime_;
    GuestContext& context_;
    asmjit::CodeHolder code_;
    Assembler a_;
};

} // namespace

Thunks::Thunks(GuestContext& context) {
    leave = ThunkWriter(runtime_, context).leave().finish<void (*)()>();
    enter = ThunkWriter(runtime_, context).enter(leave).finish<void (*)()>();
    on_signal = ThunkWriter(runtime_, context).on_signal().finish<SignalHandler>();
}

} // namespace podlift::harness
