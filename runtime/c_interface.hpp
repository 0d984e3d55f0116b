#pragma once

#include <algorithm>
#include <cstdio>
#include <span>

#include "runtime/c_types.h"
#include "runtime/typed_call.hpp"

// What the functions of a port's port.h are made of.
namespace podlift::c {

static_assert(PODLIFT_IMPORT_TRAP == static_cast<u32>(Reason::import));
static_assert(PODLIFT_UNKNOWN_TARGET_TRAP == static_cast<u32>(Reason::unknown_target));
static_assert(PODLIFT_CODE_WRITE_TRAP == static_cast<u32>(Reason::code_write));
static_assert(PODLIFT_CRASH == static_cast<u32>(Reason::crash));

inline x87::Float80 from_c(podlift_float80 value) { return {value.significand, value.sign_exponent}; }
inline podlift_float80 to_c(x87::Float80 value) { return {value.significand, value.sign_exponent}; }

inline podlift_outcome to_c(Outcome outcome, Address instruction = 0, const char* import_name = nullptr) {
    return {static_cast<u32>(outcome.reason), instruction, outcome.detail, name_of(outcome.reason), import_name};
}

// Does the work, and makes a value of whatever it throws.
template <class Work>
podlift_outcome attempt(const Work& work) noexcept {
    try {
        work();
        return to_c(Outcome{});
    } catch (const Fault& fault) {
        return to_c(fault, fault.instruction, fault.import_name);
    } catch (...) {
        return to_c(Outcome{Reason::crash});
    }
}

// A caller passes null for a result that it does not want.
template <class T>
void give(T* result, T value) {
    if (result != nullptr) *result = value;
}

inline void give(podlift_float80* result, x87::Float80 value) { give(result, to_c(value)); }

// `Handle` is a port's own name for Process.
template <class Handle>
Handle* make_process(const Program& program, const Image& image, const char* binary, podlift_error* error) noexcept {
    const auto report = [&](u32 kind, const char* message) {
        if (error == nullptr) return;
        error->kind = kind;
        std::snprintf(error->message, sizeof error->message, "%s", message);
    };
    try {
        report(0, "");
        return new Handle(program, image, binary == nullptr ? "" : binary);
    } catch (const ImageError& refusal) {
        report(refusal.kind == ImageError::Kind::missing ? PODLIFT_FILE_MISSING : PODLIFT_OTHER_BUILD, refusal.what());
    } catch (...) {
        report(PODLIFT_NO_MEMORY, "the host has no memory for a process, which reserves 4 GiB of addresses");
    }
    return nullptr;
}

inline Routine routine_at(const Program& program, Address address) {
    const std::span routines(program.routines, program.routine_count);
    const auto found = std::ranges::lower_bound(routines, address, {}, &RoutineInfo::address);
    if (found == routines.end() || found->address != address || found->code == nullptr)
        throw Fault({Reason::unknown_target, address});
    return found->code;
}

inline void call(Process& process, Routine routine, podlift_registers& registers, std::span<const u32> stack) {
    using Field = u32 podlift_registers::*;
    static constexpr std::pair<place::Register, Field> general[] = {
        {place::eax, &podlift_registers::eax}, {place::ecx, &podlift_registers::ecx},
        {place::edx, &podlift_registers::edx}, {place::ebx, &podlift_registers::ebx},
        {place::ebp, &podlift_registers::ebp}, {place::esi, &podlift_registers::esi},
        {place::edi, &podlift_registers::edi}};

    TypedCall call(process, stack.size(), registers.x87_depth);
    for (const auto& [where, field] : general) call.put(where, registers.*field);
    for (u32 i = 0; i < stack.size(); ++i) call.put(place::Stack{i}, stack[i]);
    for (u32 i = 0; i < registers.x87_depth; ++i) call.put(place::St{i}, from_c(registers.st[i]));
    process.cpu.flags = Flags::unpack(registers.eflags);

    const auto get_general = [&] {
        for (const auto& [where, field] : general) registers.*field = call.get<u32>(where);
    };
    try {
        call.run(routine);
    } catch (const Fault&) {
        get_general();
        throw;
    }
    get_general();
    registers.eflags = process.cpu.flags.pack();
    registers.x87_depth = call.x87_values();
    for (u32 i = 0; i < registers.x87_depth; ++i) registers.st[i] = to_c(call.get<x87::Float80>(place::St{i}));
}

} // namespace podlift::c
