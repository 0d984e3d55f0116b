// A program that links a port, as a game would. Its first argument names what it does.

#include <pthread.h>
#include <sys/resource.h>

#include <cfenv>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <stdexcept>
#include <string>

#include "port.hpp"
#include "runtime/process.hpp"
#include "sample.hpp"

namespace {

using namespace podlift;

char** arguments;

struct Port : Process {
    Port() : Process(port::program, port::image) {}

    void show(Outcome outcome) const {
        if (outcome.returned()) {
            std::printf("%u\n", cpu.eax);
        } else {
            std::printf("%s\n", name_of(outcome.reason));
        }
    }
};

const RoutineInfo& routine_called(const std::string& name) {
    for (std::size_t i = 0; i < port::program.routine_count; ++i) {
        if (port::program.routines[i].name == name) return port::program.routines[i];
    }
    throw std::invalid_argument(name);
}

// Does `act`, and then a return, in the place of the routine `nothing`.
template <class Act>
struct Replacement final : Interceptor {
    explicit Replacement(Act act) : act(act) {}

    bool replace(Routine routine, Machine& machine) override {
        if (routine != routine_called("nothing").code) return false;
        act();
        machine.cpu.eip = machine.memory.u32(machine.cpu.esp);
        machine.cpu.esp += 4;
        return true;
    }

    Act act;
};

void call() {
    Port port;
    port.show(port.call(routine_called(arguments[0]).code, {static_cast<u32>(std::stoi(arguments[1]))}));
}

// The port gets room for its first segment of stack, and no other.
void call_in_little_memory() {
    Port port;
    port.call(routine_called("nothing").code);
    const rlimit none{0, 0};
    setrlimit(RLIMIT_AS, &none);
    port.show(port.call(routine_called(arguments[0]).code, {static_cast<u32>(std::stoi(arguments[1]))}));
}

void nest() {
    Port first, second;
    Replacement back_to_first([&] { first.show(first.call(routine_called("flood_fill").code, {500})); });
    Replacement on_to_second([&] { second.show(second.call(routine_called("bottom_out").code, {400})); });
    first.interceptor = &on_to_second;
    second.interceptor = &back_to_first;
    first.show(first.call(routine_called("bottom_out").code, {300}));

    Replacement fail([] { throw std::runtime_error("thrown by the host"); });
    first.interceptor = &fail;
    const Address esp = first.cpu.esp;
    try {
        first.call(routine_called("bottom_out").code, {100'000});
    } catch (const std::runtime_error& error) {
        std::puts(error.what());
    }
    first.cpu.esp = esp;

    static Port lasting;
    Replacement leave([] { std::exit(0); });
    lasting.interceptor = &leave;
    lasting.call(routine_called("bottom_out").code, {1});
}

int wrong_samples(int rounding, int rounding_left_by_callee, int traps) {
    Port port;
    Replacement meddle([&] { std::fesetround(rounding_left_by_callee); });
    port.interceptor = &meddle;
    const Address place = port.allocate(sizeof(Sample));
    std::FILE* const file = std::fopen("samples", "rb");
    int wrong = 0;
    for (Sample expected; std::fread(&expected, sizeof expected, 1, file) == 1;) {
        const Sample given{expected.a, expected.b, expected.c, 0, 0, 0, 0, 0, expected.control_word};
        std::memcpy(port.memory.host(place), &given, sizeof given);
        port.cpu.eax = place;
        port.cpu.fpu.control = static_cast<u16>(expected.control_word);
        std::fesetround(rounding);
        feenableexcept(traps);
        const int enabled = fegetexcept();
        const bool returned = port.call(routine_called("calculate").code).returned();
        const bool kept_modes = std::fegetround() == rounding && fegetexcept() == enabled;
        std::fesetenv(FE_DFL_ENV);
        // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bits are what must be alike
        wrong += !returned || !kept_modes || std::memcmp(port.memory.host(place), &expected, sizeof expected) != 0;
    }
    std::fclose(file);
    return wrong;
}

void modes() {
    for (const int rounding : {FE_TONEAREST, FE_TOWARDZERO, FE_UPWARD})
        std::printf("%d ", wrong_samples(rounding, FE_TONEAREST, 0));
    std::printf("%d %d\n", wrong_samples(FE_TONEAREST, FE_DOWNWARD, 0),
                wrong_samples(FE_TONEAREST, FE_TONEAREST, FE_ALL_EXCEPT));

    Port port;
    std::fesetround(FE_UPWARD);
    port.show(port.call(routine_called("calculate").code));
    const volatile double tiny = 0x1p-80;
    std::puts(1 + tiny > 1 ? "upward" : "not upward");
}

void patch() {
    Port port;
    const Address baked = routine_called("baked").address + 1, patched = routine_called("patched").address + 1;
    u8* const kept_pointer = port.memory.host(baked);
    port.show(port.call(routine_called("baked").code));

    *kept_pointer = 7;
    const Outcome refused = port.call(routine_called("baked").code);
    std::printf("%s %d\n", name_of(refused.reason), static_cast<int>(refused.detail - baked));
    *kept_pointer = 5;

    *port.memory.host(patched) = 8;
    port.show(port.call(routine_called("patched").code));
    port.memory.u32(patched) = 9;
    port.show(port.call(routine_called("patched").code));

    Port other;
    Replacement meddle([&] { *other.memory.host(baked) = 7; });
    other.interceptor = &meddle;
    other.show(other.call(routine_called("bottom_out").code, {1}));
}

void store() {
    Port port;
    port.memory.u32(routine_called("baked").address + 1) = 7;
    port.show(port.call(routine_called("baked").code));
}

// Prints the bits of the quotient.
void callback() {
    Port port;
    const Address place = port.allocate(32);
    const double operands[] = {1, 10};
    std::memcpy(port.memory.host(place), operands, sizeof operands);
    port.cpu.eax = place;
    port.cpu.fpu.control = 0x27f;
    port.cpu.fpu.status = 0x20; // with PE set, the inline tier is open
    const Routine callee = routine_called(arguments[0]).code;
    struct Redirection final : Interceptor {
        bool replace(Routine routine, Machine& machine) override {
            if (routine == routine_called("nothing").code) callee(machine);
            return routine == routine_called("nothing").code;
        }
        Routine callee;
    } redirection;
    redirection.callee = callee;
    port.interceptor = &redirection;
    const Outcome outcome = port.call(routine_called("divide_late").code);
    if (!outcome.returned()) return port.show(outcome);
    std::printf("%llx\n", static_cast<unsigned long long>(port.memory.u64(place + 16)));
}

void* dispatch(void* name) {
    const std::map<std::string, void (*)()> actions{
        {"call", call},        {"call_in_little_memory", call_in_little_memory},
        {"nest", nest},        {"modes", modes},
        {"patch", patch},      {"store", store},
        {"callback", callback}};
    actions.at(static_cast<const char*>(name))();
    return nullptr;
}

} // namespace

// Everything runs on a thread with the smallest stack that AArch64 allows.
int main(int, char** words) {
    std::setvbuf(stdout, nullptr, _IONBF, 0);
    arguments = words + 2;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_t thread;
    if (pthread_attr_setstacksize(&attributes, 128 << 10) != 0) return 1;
    if (pthread_create(&thread, &attributes, dispatch, words[1]) != 0) return 1;
    return pthread_join(thread, nullptr);
}
