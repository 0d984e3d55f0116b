#pragma once

#include <cstring>

#include "runtime/host_stack.hpp"
#include "runtime/machine.hpp"
#include "runtime/port_interface.hpp"

namespace podlift {

// The harness's interface to a program.
template <const Program& Exported>
struct PortExport {
    static int find(const char* name) {
        for (std::size_t i = 0; i < Exported.routine_count; ++i) {
            const RoutineInfo& routine = Exported.routines[i];
            if (routine.code != nullptr && std::strcmp(routine.name, name) == 0) return static_cast<int>(i);
        }
        return -1;
    }

    static bool holds_code(Address address, u32 size) {
        return overlaps(Exported.code, Exported.code_count, address, size);
    }

    static void map(u8* base, Address address, u32 size, u8 allowed) {
        PageTables& tables = PageTables::below(base);
        tables.lifted_code = Exported.code;
        tables.lifted_code_count = Exported.code_count;
        tables.map(address, size, allowed);
    }

    struct Replacer final : Interceptor {
        explicit Replacer(const PodliftReplacements* list) : list(list) {}

        bool replace(Routine routine, Machine& machine) override {
            for (std::size_t which = 0; which < list->count; ++which) {
                const RoutineInfo& replaced = Exported.routines[list->routines[which]];
                if (replaced.code != routine) continue;
                Outcome outcome;
                machine.last_transfer = machine.cpu.eip = replaced.address;
                list->run(list->context, which, &machine.cpu, &outcome);
                if (!outcome.returned()) stop(outcome.reason, outcome.detail);
                return true;
            }
            return false;
        }

        const PodliftReplacements* list;
    };

    static void run(int routine, u8* base, Cpu* cpu, const Tracer* tracer, const PodliftReplacements* replacements,
                    Outcome* outcome) {
        // The harness leaves a run that crashes or never ends by siglongjmp.
        static HostStack host_stack;
        host_stack.forget_abandoned_runs();
        Machine machine(Exported, Memory(base), host_stack);
        Replacer replacer(replacements);
        if (replacements != nullptr) machine.interceptor = &replacer;
        machine.memory.tables().tracer = tracer;
        machine.cpu = *cpu;
        *outcome = machine.run(Exported.routines[routine].code);
        *cpu = machine.cpu;
    }

    static constexpr PodliftPort table{PodliftPort::current_version, sizeof(PageTables), find, holds_code, map, run};
};

} // namespace podlift

#ifdef PODLIFT_HARNESS
#define PODLIFT_EXPORT(program) \
    extern "C" [[gnu::visibility("default")]] const PodliftPort podlift_port = podlift::PortExport<program>::table
#else
#define PODLIFT_EXPORT(program) static_assert(true)
#endif
