#pragma once

#include "runtime/exceptions.hpp"
#include "runtime/identity.hpp"
#include "runtime/instructions/segments.hpp"
#include "runtime/instructions/stack.hpp"
#include "runtime/machine.hpp"

namespace podlift {

// What a model of the x87 keeps outside the frame. If anything else held the address of a member, g++ would keep the
// whole frame in memory for too long. Most models keep nothing there.
template <class Fpu>
struct StorageOf {
    using Member = Fpu;
    PODLIFT_INLINE explicit StorageOf(x87::State&) {}
    PODLIFT_INLINE Member model(x87::State& state) { return Fpu(state); }
};

template <unsigned Control>
struct StorageOf<x87::Ring<Control>> {
    using Member = x87::Ring<Control>;
    PODLIFT_INLINE explicit StorageOf(x87::State&) {}
    PODLIFT_INLINE Member model(x87::State& state) { return {state, registers}; }

    // A member of a union is not initialised.
    union {
        x87::tiers::RingStorage registers;
    };
};

#ifdef PODLIFT_HOST_X87
template <unsigned Inputs, unsigned Peak>
struct StorageOf<x87::Host<Inputs, Peak>> {
    using Member = x87::Host<Inputs, Peak>&;
    PODLIFT_INLINE explicit StorageOf(x87::State& state) : host(state) {}
    PODLIFT_INLINE Member model(x87::State&) { return host; }

    x87::Host<Inputs, Peak> host;
};
#endif

// Ties a routine's locals to the machine: it writes them back when control leaves, by a call, a return or a fault.
// Every method is inlined, so that the locals never have an address and stay in the host's registers.
template <class Fpu>
struct Frame {
    Machine& machine;
    u32 &eax, &ecx, &edx, &ebx, &esp, &ebp, &esi, &edi;
    Address& eip;
    // Members, not references: g++ splits a struct into scalars early only if no other struct holds its address.
    Flags flags;
    typename StorageOf<Fpu>::Member fpu;
    bool locals_are_current = true;

    // Not an aggregate, which g++ would clear in memory first.
    PODLIFT_INLINE Frame(Machine& machine, u32& eax, u32& ecx, u32& edx, u32& ebx, u32& esp, u32& ebp, u32& esi,
                         u32& edi, Address& eip, StorageOf<Fpu>& storage)
        : machine(machine),
          eax(eax),
          ecx(ecx),
          edx(edx),
          ebx(ebx),
          esp(esp),
          ebp(ebp),
          esi(esi),
          edi(edi),
          eip(eip),
          flags(machine.cpu.flags),
          fpu(storage.model(machine.cpu.fpu)) {}

    // The reference model is only a view of the machine, and its methods are calls: a copy keeps this frame out of
    // them.
    PODLIFT_INLINE std::conditional_t<std::is_same_v<Fpu, x87::Reference>, Fpu, Fpu&> x87_model() { return fpu; }

    // Only a fault gets here with current locals. Flags are not saved then, which lets the compiler drop unread ones.
    PODLIFT_INLINE ~Frame() {
        if (locals_are_current) spill_registers(eip);
    }

    PODLIFT_INLINE void call(Routine callee, Address return_to) {
        stack().push(return_to);
        run_callee(callee, eip, return_to);
    }

    // The same for a callee that calls nothing and reads no flag, when no flag is read after it unless it has set it.
    PODLIFT_INLINE void call_leaf(Routine callee, Address return_to) {
        stack().push(return_to);
        spill_all_but_arithmetic_flags(eip);
        machine.run_leaf(callee, return_to);
        reload();
    }

    // The callee reads data that follows the call, and comes back after that.
    PODLIFT_INLINE void call(Routine callee, Address data, Address return_to) {
        stack().push(data);
        run_callee(callee, eip, return_to);
    }

    // False if the callee has returned to an earlier caller. The routine must then return at once.
    [[nodiscard]] PODLIFT_INLINE bool try_call(Routine callee, Address return_to) {
        stack().push(return_to);
        spill(eip);
        if (!machine.try_run_until(callee, return_to)) return false;
        reload();
        return true;
    }

    PODLIFT_INLINE void call_address(Address target, Address return_to) {
        stack().push(return_to);
        run_callee(nullptr, target, return_to);
    }

    PODLIFT_INLINE void call_far(FarPointer target, Address return_to) {
        check_selector(Segment::cs, target.selector);
        stack().push_far(return_to);
        run_callee(nullptr, target.offset, return_to);
    }

    // Runs the exception handlers for the current division, and gives the address at which one of them resumes.
    PODLIFT_INLINE Address raise_divide_error(Routine dispatcher, u32 divisor) {
        machine.memory.u32(thread_cell::exception_code) = divide_error_code(divisor);
        machine.memory.u32(thread_cell::exception_address) = eip;
        spill(eip);
        dispatcher(machine);
        reload();
        if (machine.cpu.eip == unhandled_exception) stop(Reason::divide);
        machine.last_transfer = eip;
        return machine.cpu.eip;
    }

    template <class T>
    PODLIFT_INLINE T in(Routine import, u16 port) {
        return static_cast<T>(machine.access_port(import, port, sizeof(T), 0));
    }

    template <class T>
    PODLIFT_INLINE void out(Routine import, u16 port, Same<T> value) {
        machine.access_port(import, port, sizeof(T), value);
    }

    // These leave the routine: use them with `return`.
    PODLIFT_INLINE void jump(Address target) { spill(target); }
    PODLIFT_INLINE void ret(u32 pops = 0) { jump(stack().pop_return(pops)); }
    PODLIFT_INLINE void tail_call(Routine callee) { go_on(callee, eip); }
    // In another part of a long routine, or with another model of the x87.
    PODLIFT_INLINE void go_on(Routine part, Address target) {
        spill(target);
        machine.tail_callee = part;
    }

    // These are for a routine whose x87 depth differs by path. The fast model goes on only if the stack has so many
    // values and room for so many more. The reference model takes over where it has not.
    PODLIFT_INLINE bool x87_allows(unsigned values, unsigned room) {
        if constexpr (requires { fpu.allows(values, room); }) return PODLIFT_X87_USUALLY(fpu.allows(values, room));
        return true;
    }
    PODLIFT_INLINE bool takes_over_at(Address address) const {
        return std::is_same_v<Fpu, x87::Reference> && eip == address;
    }

    template <class T>
    PODLIFT_INLINE void push_all(T) {
        const u32 values[] = {eax, ecx, edx, ebx, esp, ebp, esi, edi};
        for (u32 i = 0; i < 8; ++i) machine.memory.cell<T>(esp - (i + 1) * sizeof(T)) = static_cast<T>(values[i]);
        esp -= 8 * sizeof(T);
    }
    PODLIFT_INLINE void pushad() { push_all(u32{}); }
    PODLIFT_INLINE void pusha() { push_all(u16{}); }

    template <class T>
    PODLIFT_INLINE void pop_all(T) {
        // One by one, as the processor does: a fault keeps those that were loaded before it.
        using Low = Part<T, 0>;
        const Memory mem = machine.memory;
        Low{edi} = mem.cell<T>(esp).load();
        Low{esi} = mem.cell<T>(esp + sizeof(T)).load();
        Low{ebp} = mem.cell<T>(esp + 2 * sizeof(T)).load();
        Low{ebx} = mem.cell<T>(esp + 4 * sizeof(T)).load();
        Low{edx} = mem.cell<T>(esp + 5 * sizeof(T)).load();
        Low{ecx} = mem.cell<T>(esp + 6 * sizeof(T)).load();
        Low{eax} = mem.cell<T>(esp + 7 * sizeof(T)).load();
        esp += 8 * sizeof(T);
    }
    PODLIFT_INLINE void popad() { pop_all(u32{}); }
    PODLIFT_INLINE void popa() { pop_all(u16{}); }

    PODLIFT_INLINE void cpuid() {
        const CpuidAnswer answer = cpuid_answer(eax);
        eax = answer.eax;
        ebx = answer.ebx;
        ecx = answer.ecx;
        edx = answer.edx;
    }
    PODLIFT_INLINE void rdtsc() {
        eax = static_cast<u32>(timestamp);
        edx = timestamp >> 32;
    }

    PODLIFT_INLINE Selector selector(Segment segment) { return {machine.cpu, segment}; }

#ifdef PODLIFT_TRACE
    [[gnu::noinline]] void trace(Address address) {
        eip = address;
        const Tracer* tracer = machine.memory.tables().tracer;
        if (tracer == nullptr) return;
        if (tracer->steps_left == 0 || tracer->is_quiet == nullptr || !tracer->is_quiet[address & 0xffff])
            return report(*tracer);
        --tracer->steps_left;
    }

    [[gnu::noinline]] void report(const Tracer& tracer) {
        spill(eip);
        if (!tracer.before(tracer.context, &machine.cpu)) stop(Reason::budget);
        reload();
    }
#endif

private:
    PODLIFT_INLINE Stack stack() { return {machine.memory.plain(), esp}; }

    PODLIFT_INLINE void spill_registers(Address next) {
        Cpu& cpu = machine.cpu;
        cpu.eax = eax;
        cpu.ecx = ecx;
        cpu.edx = edx;
        cpu.ebx = ebx;
        cpu.esp = esp;
        cpu.ebp = ebp;
        cpu.esi = esi;
        cpu.edi = edi;
        cpu.eip = next;
    }

    PODLIFT_INLINE void spill(Address next) {
        copy_arithmetic_flags(machine.cpu.flags, flags);
        spill_all_but_arithmetic_flags(next);
    }

    PODLIFT_INLINE void spill_all_but_arithmetic_flags(Address next) {
        spill_registers(next);
        machine.cpu.flags.df = flags.df;
        machine.cpu.flags.inert = flags.inert;
        fpu.spill();
        machine.last_transfer = eip;
        locals_are_current = false;
    }

    PODLIFT_INLINE void reload() {
        const Cpu& cpu = machine.cpu;
        eax = cpu.eax;
        ecx = cpu.ecx;
        edx = cpu.edx;
        ebx = cpu.ebx;
        esp = cpu.esp;
        ebp = cpu.ebp;
        esi = cpu.esi;
        edi = cpu.edi;
        copy_arithmetic_flags(flags, cpu.flags);
        flags.df = cpu.flags.df;
        flags.inert = cpu.flags.inert;
        locals_are_current = true;
        fpu.reload();
    }

    // Field by field: a block copy makes compilers keep all the flags in one word.
    PODLIFT_INLINE static void copy_arithmetic_flags(Flags& to, const Flags& from) {
        to.cf = from.cf;
        to.pf = from.pf;
        to.af = from.af;
        to.zf = from.zf;
        to.sf = from.sf;
        to.of = from.of;
    }

    PODLIFT_INLINE void run_callee(Routine callee, Address target, Address return_to) {
        spill(target);
        machine.run_until(callee, return_to);
        reload();
    }
};

// `at(address)` starts an instruction. It gives a fault its address, and is where a traced build reports.
template <class Fpu>
struct InstructionMark {
#ifdef PODLIFT_TRACE
    Frame<Fpu>& frame;
    InstructionMark(Frame<Fpu>& frame, Address&) : frame(frame) {}
    void operator()(Address address) const { frame.trace(address); }
#else
    Address& eip;
    PODLIFT_INLINE InstructionMark(Frame<Fpu>&, Address& eip) : eip(eip) {}
    PODLIFT_INLINE void operator()(Address address) const { eip = address; }
#endif
};

} // namespace podlift
