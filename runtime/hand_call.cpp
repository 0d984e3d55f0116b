#include "runtime/hand_call.hpp"

#include <bit>
#include <csetjmp>
#include <csignal>
#include <cstring>
#include <exception>

#include "runtime/float_modes.hpp"
#include "x87/reference.hpp"
#include "x87/soft/operations.hpp"
#include "x87/words.hpp"

// On Windows plain setjmp makes longjmp unwind, which fails in frames without tables. On macOS it makes a system call.
#if defined(__MINGW64__) && defined(__x86_64__)
#define PODLIFT_SETJMP(buffer) _setjmp(buffer, nullptr)
#define PODLIFT_LONGJMP std::longjmp
#elif defined(__APPLE__)
#define PODLIFT_SETJMP _setjmp
#define PODLIFT_LONGJMP _longjmp
#else
#define PODLIFT_SETJMP setjmp
#define PODLIFT_LONGJMP std::longjmp
#endif

namespace podlift {
namespace {

// Where a routine that a hand port calls returns to. Nothing is ever mapped there.
constexpr Address back_to_hand_port = 0xfe000000;

static_assert(PODLIFT_MEMORY_FAULT == static_cast<int>(Reason::memory));
static_assert(PODLIFT_DIVIDE_FAULT == static_cast<int>(Reason::divide));

// One call of a hand port. Exceptions cannot cross C or Rust, so a fault leaves by longjmp.
struct Visit {
    podlift_guest guest; // first, so that the functions below find the rest
    Surroundings* surroundings;
    Cpu* cpu;
    Outcome outcome;
    std::exception_ptr* thrown; // by the host's code, somewhere below a `call`
    std::jmp_buf way_out;

    static Visit& of(podlift_guest* guest) { return *reinterpret_cast<Visit*>(guest); }

    [[noreturn]] void leave(Outcome why) {
        outcome = why;
        PODLIFT_LONGJMP(way_out, 1);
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
    const Outcome outcome = size == 0 ? Outcome{} : visit.surroundings->check_load(address, size);
    if (!outcome.returned()) visit.leave(outcome);
    return visit.surroundings->host(address);
}

void* write(podlift_guest* guest, u32 address, u32 size) {
    Visit& visit = Visit::of(guest);
    const Outcome outcome = size == 0 ? Outcome{} : visit.surroundings->check_store(address, size);
    if (!outcome.returned()) visit.leave(outcome);
    return visit.surroundings->host(address);
}

// The hand port gets its own floating-point modes back afterwards.
Outcome run_callee(Visit& visit, const char* routine) {
    const StandardFloatModes modes;
    try {
        return visit.surroundings->call(routine, *visit.cpu);
    } catch (...) {
        *visit.thrown = std::current_exception();
        return {Reason::crash};
    }
}

void call(podlift_guest* guest, const char* routine) {
    Visit& visit = Visit::of(guest);
    guest->esp -= 4;
    podlift_store_u32(guest, guest->esp, back_to_hand_port);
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
    with_fpu(guest, [&](x87::Reference& fpu) { fpu.push(x87::Held<x87::Float64>{bits}); });
}

double pop(podlift_guest* guest) {
    x87::Float64 bits;
    with_fpu(guest, [&](x87::Reference& fpu) { fpu.store(x87::Kept<x87::Float64>{bits}).pop(); });
    return std::bit_cast<double>(bits.bits);
}

// Runs one operation of the x87 that replaces these condition codes.
template <class Result>
Result with_control_word(podlift_guest* guest, unsigned codes, const auto& operation) {
    x87::soft::Context context{guest->x87_control};
    const Result result = operation(context);
    guest->x87_status = static_cast<u16>((guest->x87_status & ~codes) | context.raised);
    if (const unsigned unmasked = context.raised & ~context.control & x87::status::exceptions; unmasked != 0)
        Visit::of(guest).leave({Reason::x87_exception, unmasked});
    return result;
}

x87::Float80 result_of(x87::soft::Context& context, u32 operation, x87::soft::Number a, x87::soft::Number b) {
    using namespace x87::soft;
    switch (operation) {
    case PODLIFT_FADD: return calculate(context, x87::Operation::add, a, b);
    case PODLIFT_FSUB: return calculate(context, x87::Operation::sub, a, b);
    case PODLIFT_FMUL: return calculate(context, x87::Operation::mul, a, b);
    case PODLIFT_FDIV: return calculate(context, x87::Operation::div, a, b);
    case PODLIFT_FPATAN: return arctangent(context, a, b);
    case PODLIFT_FSQRT: return square_root(context, a);
    case PODLIFT_FRNDINT: return round_to_whole(context, a);
    case PODLIFT_FSIN: return is_out_of_range(a) ? pack(a) : sine(context, a);
    case PODLIFT_FCOS: return is_out_of_range(a) ? pack(a) : cosine(context, a);
    default: break;
    }
    const unsigned order = compare(context, x87::Comparison::ordered, a, b);
    context.raised |= order;
    return {};
}

x87::soft::Number number_of(podlift_float80 value) {
    return x87::soft::unpack(x87::Float80{value.significand, value.sign_exponent});
}

podlift_float80 calculate(podlift_guest* guest, u32 operation, podlift_float80 a, podlift_float80 b) {
    const unsigned codes = operation == PODLIFT_FCOM ? x87::status::conditions : x87::status::c1;
    const auto result = with_control_word<x87::Float80>(
        guest, codes, [&](auto& context) { return result_of(context, operation, number_of(a), number_of(b)); });
    return {result.significand, result.sign_exponent};
}

podlift_float80 widen(podlift_guest* guest, u32 format, u64 bits) {
    using x87::soft::unpack;
    const i64 integer = format == PODLIFT_I16   ? static_cast<i16>(bits)
                        : format == PODLIFT_I32 ? static_cast<i32>(bits)
                                                : static_cast<i64>(bits);
    const x87::soft::Number number = format == PODLIFT_F32   ? unpack(x87::Float32{static_cast<u32>(bits)})
                                     : format == PODLIFT_F64 ? unpack(x87::Float64{bits})
                                                             : unpack(integer);
    const auto result = with_control_word<x87::Float80>(
        guest, x87::status::c1, [&](auto& context) { return x87::soft::load(context, number); });
    return {result.significand, result.sign_exponent};
}

template <class Format>
u64 narrow_to(podlift_guest* guest, podlift_float80 value) {
    return with_control_word<u64>(guest, x87::status::c1, [&](auto& context) {
        Format result{};
        x87::soft::convert(context, number_of(value), result);
        u64 bits = 0;
        std::memcpy(&bits, &result, sizeof result);
        return bits;
    });
}

u64 narrow(podlift_guest* guest, u32 format, podlift_float80 value) {
    switch (format) {
    case PODLIFT_I16: return narrow_to<i16>(guest, value);
    case PODLIFT_I32: return narrow_to<i32>(guest, value);
    case PODLIFT_I64: return narrow_to<i64>(guest, value);
    case PODLIFT_F32: return narrow_to<x87::Float32>(guest, value);
    default: return narrow_to<x87::Float64>(guest, value);
    }
}

void check(podlift_guest* guest, const podlift_checkpoint* checkpoint) {
    Visit::of(guest).surroundings->check(*checkpoint);
}

// Apart from its caller, which holds the state that longjmp must not lose.
[[gnu::noinline]] void enter(HostFunction function, void* data, Visit& visit) {
    if (PODLIFT_SETJMP(visit.way_out) != 0) return;
    const Address return_to = podlift_load_u32(&visit.guest, visit.guest.esp);
    function(&visit.guest, data);
    visit.take_cpu();
    visit.cpu->esp += 4;
    visit.cpu->eip = return_to;
}

} // namespace

Outcome run_hand_function(HostFunction function, void* data, Surroundings& surroundings, Cpu& cpu) {
    std::exception_ptr thrown;
    Visit visit{};
    visit.guest.read = read;
    visit.guest.write = write;
    visit.guest.call = call;
    visit.guest.fault = fault;
    visit.guest.push = push;
    visit.guest.pop = pop;
    visit.guest.calculate = calculate;
    visit.guest.widen = widen;
    visit.guest.narrow = narrow;
    visit.guest.check = check;
    visit.surroundings = &surroundings;
    visit.cpu = &cpu;
    visit.thrown = &thrown;
    visit.show_cpu();
    const StandardFloatModes modes; // undoes what the hand port sets
    enter(function, data, visit);
    if (thrown) std::rethrow_exception(thrown);
    return visit.outcome;
}

Outcome run_hand_function(HandFunction function, u16 pops, Surroundings& surroundings, Cpu& cpu) {
    const HostFunction without_data = [](podlift_guest* guest, void* data) {
        (*static_cast<HandFunction*>(data))(guest);
    };
    const Address after_plain_return = cpu.esp + 4;
    const Outcome outcome = run_hand_function(without_data, static_cast<void*>(&function), surroundings, cpu);
    if (outcome.returned() && cpu.esp == after_plain_return) cpu.esp += pops;
    return outcome;
}

} // namespace podlift
