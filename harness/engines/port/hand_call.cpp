#include "harness/engines/port/hand_call.hpp"

#include <bit>
#include <csetjmp>
#include <csignal>

#include "runtime/float_modes.hpp"
#include "x87/fpu.hpp"
#include "x87/words.hpp"

namespace podlift::harness {
namespace {

static_assert(PODLIFT_MEMORY_FAULT == static_cast<int>(Reason::memory));
static_assert(PODLIFT_DIVIDE_FAULT == static_cast<int>(Reason::divide));

// One call of a hand port. Exceptions cannot cross C or Rust, so a fault leaves by longjmp.
struct Visit {
    podlift_guest guest; // first, so that the functions below find the rest
    LiftedEngine* engine;
    Cpu* cpu;
    Outcome outcome;
    std::jmp_buf way_out;

    static Visit& of(podlift_guest* guest) { return *reinterpret_cast<Visit*>(guest); }

    [[noreturn]] void leave(Outcome why) {
        outcome = why;
        std::longjmp(way_out, 1);
    }

    void show_cpu() {
        guest.eax = cpu->eax;
        guest.ecx = cpu->ecx;
        guest.edx = cpu->edx;
        guest.ebx = cpu->ebx;
        guest.esp = cpu->esp;
        guest.ebp = cpu->ebp;
        guest.esi = cpu->esi;
        guest.edi = cpu->edi;
        guest.eflags = cpu->flags.pack();
        const x87::State& fpu = cpu->fpu;
        guest.x87_control = fpu.control;
        guest.x87_status = fpu.status;
        guest.x87_depth = std::popcount(fpu.occupied);
        for (unsigned i = 0; i < 8; ++i) guest.st[i] = {fpu.st(i).significand, fpu.st(i).sign_exponent};
    }

    void take_cpu() {
        cpu->eax = guest.eax;
        cpu->ecx = guest.ecx;
        cpu->edx = guest.edx;
        cpu->ebx = guest.ebx;
        cpu->esp = guest.esp;
        cpu->ebp = guest.ebp;
        cpu->esi = guest.esi;
        cpu->edi = guest.edi;
        cpu->flags = Flags::unpack(guest.eflags);
        if (guest.x87_depth > 8) leave({Reason::x87_depth});
        x87::State& fpu = cpu->fpu;
        const unsigned growth = guest.x87_depth - std::popcount(fpu.occupied), top = (fpu.top() - growth) & 7;
        fpu.control = guest.x87_control;
        fpu.status = (guest.x87_status & ~x87::status::top) | top << x87::status::top_shift;
        if (growth != 0) fpu.occupied = std::rotl(static_cast<u8>((1U << guest.x87_depth) - 1), static_cast<int>(top));
        for (unsigned i = 0; i < 8; ++i) fpu.st(i) = {guest.st[i].significand, guest.st[i].sign_exponent};
    }
};

const void* read(podlift_guest* guest, u32 address, u32 size) {
    Visit& visit = Visit::of(guest);
    if (!visit.engine->memory().can_read(address, size)) visit.leave({Reason::memory, address});
    return visit.engine->memory().host(address);
}

void* write(podlift_guest* guest, u32 address, u32 size) {
    Visit& visit = Visit::of(guest);
    if (!visit.engine->memory().can_write(address, size)) visit.leave({Reason::memory, address});
    return visit.engine->memory().host(address);
}

// The hand port gets its own floating-point modes back afterwards.
Outcome run_callee(Visit& visit, const char* routine) {
    const StandardFloatModes modes;
    return visit.engine->call(routine, *visit.cpu);
}

void call(podlift_guest* guest, const char* routine) {
    Visit& visit = Visit::of(guest);
    podlift_store_u32(guest, guest->esp -= 4, return_address);
    visit.take_cpu();
    const Address entry = visit.cpu->eip;
    if (const Outcome outcome = run_callee(visit, routine); !outcome.returned()) visit.leave(outcome);
    visit.cpu->eip = entry;
    visit.show_cpu();
}

void fault(podlift_guest* guest, u32 kind) {
    const bool is_known = kind == PODLIFT_MEMORY_FAULT || kind == PODLIFT_DIVIDE_FAULT;
    Visit::of(guest).leave(is_known ? Outcome{static_cast<Reason>(kind)} : Outcome{Reason::crash, SIGABRT});
}

struct DoubleCell {
    using Value = x87::Float64;

    Value load() const { return value; }
    void store(const Value& stored) const { value = stored; }

    Value& value;
};

void with_fpu(podlift_guest* guest, const auto& act) {
    Visit& visit = Visit::of(guest);
    visit.take_cpu();
    try {
        x87::Reference fpu(visit.cpu->fpu);
        act(fpu);
        return visit.show_cpu();
    } catch (const x87::UnmaskedException& exception) {
        visit.outcome = {Reason::x87_exception, exception.flags};
    }
    visit.leave(visit.outcome);
}

void push(podlift_guest* guest, double value) {
    x87::Float64 bits{std::bit_cast<u64>(value)};
    with_fpu(guest, [&](x87::Reference& fpu) { fpu.push(DoubleCell{bits}); });
}

double pop(podlift_guest* guest) {
    x87::Float64 bits;
    with_fpu(guest, [&](x87::Reference& fpu) { fpu.store(DoubleCell{bits}).pop(); });
    return std::bit_cast<double>(bits.bits);
}

// Apart from its caller, which holds the state that longjmp must not lose.
[[gnu::noinline]] void enter(HandFunction function, Visit& visit) {
    if (setjmp(visit.way_out) != 0) return;
    const Address return_to = podlift_load_u32(&visit.guest, visit.guest.esp);
    function(&visit.guest);
    visit.take_cpu();
    visit.cpu->esp += 4;
    visit.cpu->eip = return_to;
}

} // namespace

Outcome run_hand_function(HandFunction function, LiftedEngine& engine, Cpu& cpu) {
    Visit visit{{.read = read, .write = write, .call = call, .fault = fault, .push = push, .pop = pop}, &engine, &cpu};
    visit.show_cpu();
    const StandardFloatModes modes; // undoes what the hand port sets
    enter(function, visit);
    return visit.outcome;
}

} // namespace podlift::harness
