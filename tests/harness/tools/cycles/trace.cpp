#include "tests/harness/tools/cycles/trace.hpp"

#include <fmt/format.h>
#include <unicorn/unicorn.h>

#include <algorithm>
#include <cstring>

#include "support/files.hpp"
#include "support/process.hpp"
#include "tests/support/paths.hpp"

namespace podlift::harness::cycles {
namespace {

constexpr Address origin = 0x400000;
constexpr u32 memory_size = 0x20000;

struct Labels {
    Address example, timed_begin, timed_end;
};

std::string assemble(std::string_view source) {
    const testing::ScratchDir folder;
    write_file(folder / "a.asm", fmt::format("org {}\ndd example, timed_begin, timed_end\n{}", origin, source));
    const auto result = run_program({"nasm", "-f", "bin", folder / "a.asm", "-o", folder / "a.bin"});
    if (result.status != 0) throw std::runtime_error(result.output);
    return read_file(folder / "a.bin");
}

void check(uc_err error) {
    if (error != UC_ERR_OK) throw std::runtime_error(uc_strerror(error));
}

struct Recorder {
    Labels labels{};
    Bytes memory = Bytes(memory_size);
    Trace trace;

    static void on_code(uc_engine* unicorn, u64 address, u32, Recorder* self) {
        Trace& trace = self->trace;
        if (trace.empty() && address != self->labels.timed_begin) return;
        if (!trace.empty()) {
            // Unicorn comes back to a repeated string instruction after each iteration.
            if (trace.back().instruction.is_repeated() && trace.back().instruction.address == address) {
                ++trace.back().repeats;
                return;
            }
            trace.back().next = address;
        }
        u32 control_word = 0;
        uc_reg_read(unicorn, UC_X86_REG_FPCW, &control_word);
        trace.push_back({.instruction = *lifter::decode(std::span(self->memory).subspan(address - origin), address),
                         .next = self->labels.timed_end,
                         .control_word = static_cast<u16>(control_word)});
    }

    static void on_memory(uc_engine*, uc_mem_type type, u64 address, int size, std::int64_t, Recorder* self) {
        if (self->trace.empty()) return;
        auto& accesses = self->trace.back().accesses;
        auto known = std::ranges::find(accesses, address, &MemoryAccess::address);
        if (known == accesses.end()) known = accesses.insert(known, {Address(address), u32(size)});
        (type == UC_MEM_WRITE ? known->written : known->read) = true;
    }
};

Profile run(const Trace& trace, Processor processor, int times) {
    Pipeline pipeline(processor);
    Profile profile;
    for (int i = 0; i < times; ++i) {
        for (const auto& [instruction, accesses, next, repeats, control_word] : trace) {
            pipeline.feed({instruction, accesses, next, repeats, control_word});
        }
        profile = pipeline.finish();
    }
    return profile;
}

} // namespace

Trace trace_source(std::string_view source) {
    const std::string image = assemble(source);
    Recorder recorder;
    std::memcpy(&recorder.labels, image.data(), sizeof(Labels));
    std::ranges::copy(image, recorder.memory.begin());

    uc_engine* unicorn = nullptr;
    check(uc_open(UC_ARCH_X86, UC_MODE_32, &unicorn));
    const std::unique_ptr<uc_engine, decltype(&uc_close)> owner(unicorn, uc_close);
    check(uc_mem_map_ptr(unicorn, origin, memory_size, UC_PROT_ALL, recorder.memory.data()));
    const u32 esp = origin + memory_size - 64, control_word = 0x37f;
    check(uc_reg_write(unicorn, UC_X86_REG_ESP, &esp));
    check(uc_reg_write(unicorn, UC_X86_REG_FPCW, &control_word));
    uc_hook hook = 0;
    check(uc_hook_add(unicorn, &hook, UC_HOOK_CODE, reinterpret_cast<void*>(Recorder::on_code), &recorder, 1, 0));
    check(uc_hook_add(unicorn, &hook, UC_HOOK_MEM_READ | UC_HOOK_MEM_WRITE,
                      reinterpret_cast<void*>(Recorder::on_memory), &recorder, 1, 0));
    check(uc_emu_start(unicorn, recorder.labels.example, recorder.labels.timed_end, 0, 0));
    return std::move(recorder.trace);
}

Trace trace_code(std::string_view timed, std::string_view setup) {
    std::string source = fmt::format(R"(bits 32
example:
    mov esi, buf
    mov edi, buf+512
    {}
    align 16
timed_begin:
    {}
timed_end:
    ret
section .data align=4096
buf: times 256 dd 1.5
)",
                                     setup, timed);
    std::ranges::replace(source, '|', '\n');
    return trace_source(source);
}

Profile first_run(const Trace& trace, Processor processor) { return run(trace, processor, 1); }
Profile trained_run(const Trace& trace, Processor processor) { return run(trace, processor, 4); }

const InstructionProfile& nth(const Profile& profile, std::size_t index) {
    if (index >= profile.instructions.size()) throw std::out_of_range("fewer instructions ran");
    return std::next(profile.instructions.begin(), static_cast<std::ptrdiff_t>(index))->second;
}

} // namespace podlift::harness::cycles
