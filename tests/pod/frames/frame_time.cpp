// frame_time [CONTROL_WORD]: times the example's frame in the port and on the host CPU, guest code only. x86-64 Linux.
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>

#include "scene.hpp"

// Runs 32-bit code. `words` holds eax, edx, ebx, ecx, esi, edi, esp and eip. The guest returns to a copy of the way
// back.
extern "C" podlift::u32 enter_guest(const podlift::u32* words);
extern "C" const podlift::u8 way_back[], way_back_end[];
extern "C" void back_in_host();

asm(R"(
    .intel_syntax noprefix
    .lcomm host_rsp, 8
    .text
enter_guest:
    push rbx; push rbp; push r12; push r13; push r14; push r15
    mov [rip + host_rsp], rsp
    mov eax, 0x2b; mov ds, eax; mov es, eax
    mov esp, [rdi + 24]
    push 0x23; mov eax, [rdi + 28]; push rax
    mov eax, [rdi]; mov edx, [rdi + 4]; mov ebx, [rdi + 8]; mov ecx, [rdi + 12]; mov esi, [rdi + 16]; mov edi, [rdi + 20]
    retfq
back_in_host:
    mov rsp, [rip + host_rsp]
    pop r15; pop r14; pop r13; pop r12; pop rbp; pop rbx
    ret
way_back:
    .byte 0xea; .long 0x10007; .word 0x33  # a far jump to the next line, as 64-bit code
    jmp [rip]                              # to the address that follows the copy
way_back_end:
    .att_syntax
)");

namespace {

using namespace scene;
using Clock = std::chrono::steady_clock;

constexpr int rounds = 40;
constexpr Address way_out = 0x10000;
// The way out and the image, and all that the scene allocates.
constexpr podlift::Range areas[] = {{way_out, 0x800000}, {0x20000000, 0x21000000}};

// Both kinds of run have the same memory, which lies at the guest's own addresses too and takes no page faults.
class TimedGame : public Game, podlift::Interceptor {
public:
    TimedGame(bool is_native, u16 control_word) : is_native_(is_native) {
        interceptor = this;
        cpu.fpu.control = control_word;
        const auto destination = &back_in_host;
        std::memcpy(std::copy(way_back, way_back_end, memory.host(way_out)), static_cast<const void*>(&destination),
                    sizeof destination);
        for (const podlift::Range& area : areas) share(area);
    }

    // Only the scene's own calls come here, since there is no interceptor while one runs.
    bool replace(podlift::Routine routine, podlift::Machine&) override {
        const std::span routines(port::program.routines, port::program.routine_count);
        const Address entry = std::ranges::find(routines, routine, &podlift::RoutineInfo::code)->address;
        const Address return_to = memory.u32(cpu.esp);
        if (is_native_) asm volatile("fninit; fldcw %0" : : "m"(cpu.fpu.control));
        interceptor = nullptr;
        const double time = time_of([&] { cpu.eax = is_native_ ? run_natively(entry) : run_port(routine); });
        interceptor = this;
        cpu.eip = return_to;
        // The other calls build tables, and are no part of a frame.
        if (routine == podlift::Routine{port::draw_frame_views}) frame_ns = time;
        return true;
    }

    double frame_ns = 0;

private:
    static double time_of(const auto& work) {
        const auto began = Clock::now();
        work();
        return std::chrono::duration<double, std::nano>(Clock::now() - began).count();
    }

    void share(podlift::Range area) {
        const std::size_t size = area.end - area.begin;
        u8* const own = memory.host(area.begin);
        const int file = memfd_create("guest", 0);
        if (write(file, own, size) != static_cast<ssize_t>(size)) throw std::runtime_error("cannot share memory");
        for (void* place : {static_cast<void*>(own), reinterpret_cast<void*>(std::uintptr_t{area.begin})}) {
            if (mmap(place, size, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_SHARED | MAP_FIXED, file, 0) == MAP_FAILED)
                throw std::runtime_error("cannot map the guest at its own addresses");
            for (std::size_t i = 0; i < size; i += podlift::page_size) static_cast<volatile u8*>(place)[i] = own[i];
        }
        close(file);
    }

    u32 run_port(podlift::Routine routine) {
        const podlift::Outcome outcome = run(routine);
        if (!outcome.returned()) throw podlift::Fault(outcome, *this);
        return cpu.eax;
    }

    u32 run_natively(Address entry) {
        memory.u32(cpu.esp) = way_out;
        const u32 words[] = {cpu.eax, cpu.edx, cpu.ebx, cpu.ecx, cpu.esi, cpu.edi, cpu.esp, entry};
        return enter_guest(words);
    }

    bool is_native_;
};

} // namespace

int main(int argc, char** argv) try {
    const auto control_word = static_cast<u16>(argc > 1 ? std::stoi(argv[1], nullptr, 0) : 0x27f);
    double best_ns[2] = {1e18, 1e18};
    for (int round = 0; round < rounds; ++round) {
        std::vector<u16> frames[2];
        for (const bool is_native : {false, true}) {
            TimedGame game(is_native, control_word);
            frames[is_native] = draw_scene(game);
            best_ns[is_native] = std::min(best_ns[is_native], game.frame_ns);
        }
        if (frames[0] != frames[1]) throw std::runtime_error("the frames differ");
    }
    const auto [port_ns, native_ns] = best_ns;
    std::printf("port %.1f us, native %.1f us, port / native %.2f\n", port_ns / 1e3, native_ns / 1e3,
                port_ns / native_ns);
} catch (const std::exception& error) {
    std::fprintf(stderr, "frame_time: %s\n", error.what());
    return 1;
}
