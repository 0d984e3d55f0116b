#include "harness/tools/fuzz/no_inputs.hpp"

#include "harness/inputs/automatic/findings.hpp"
#include "harness/process/pool.hpp"
#include "lifter/analysis/interface.hpp"

namespace podlift::harness {

bool has_inputs(const Subject& subject, const ListedRoutine& routine, const CaseOptions& cases) {
    const lifter::Interface interface = lifter::Interfaces(subject.program()).of(routine.start);
    const std::optional<lifter::X87Depth>& depth = subject.program().functions.at(routine.start).x87_depth;
    if (!interface.is_complete || !interface.reads.empty() || !interface.stack_reads.empty() || !depth ||
        depth->inputs > 0)
        return true;
    if (cases.corpus) return !findings_of(*cases.corpus).inputs.empty();
    return in_worker([&] {
        constexpr u64 looked_at = 256;
        CaseSource source(subject, routine, cases);
        std::set<std::string> memories;
        for (u64 index = 0; index < looked_at && memories.size() * 2 <= routine.entry->cases; ++index) {
            const Case start = source.make(index);
            memories.insert(pack(std::pair(start.memory, start.next_calls)));
        }
        return memories.size() * 2 > std::min(routine.entry->cases, looked_at / 4);
    });
}

} // namespace podlift::harness
