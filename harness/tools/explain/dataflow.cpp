#include "harness/tools/explain/dataflow.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/engines/code_cache.hpp"
#include "harness/trace/stepper.hpp"
#include "x87/words.hpp"

namespace podlift::harness {
namespace {

using enum Cell::Kind;

// The stack pointers would put every push and pop into a chain. The x87's two words are followed apart, and
// selectors not at all.
CpuCells followed(CpuCells cells) {
    constexpr u32 esp = lifter::reg::esp.number;
    cells[flag] &= eflags::arithmetic | eflags::df;
    cells[x87_tag] = cells[x87_status] = cells[x87_control] = cells[segment] = 0;
    return cells.without(cells_of({Place::Kind::general, esp}));
}

std::string name_of(Cell cell, const x87::State& fpu) {
    if (cell.kind == register_byte) return general_registers[cell.index / 4].name;
    return cell.kind == flag ? flag_name(1U << cell.index) : fmt::format("st{}", (cell.index - fpu.top()) % 8);
}

} // namespace

Dataflow::Dataflow(const Environment& environment, Oracle& oracle, const Case& start, std::size_t last_call, u64 budget,
                   const std::set<StepNumber>& described) {
    Engine& engine = oracle.engine();
    CodeCache<Footprint> code(environment, engine.memory());
    Event event;
    for (std::size_t call = 0; call <= last_call; ++call) {
        CpuCells(writers_.labelled_cells()).for_each([&](Cell cell) { writers_.set(cell, 0); });
        stub_calls_.clear();
        for (Stepper stepper(engine, oracle.path(), start, call, budget); !stepper.has_ended();) {
            stepper.step(code.at(stepper.state().cpu.eip), event);
            steps_.push_back({event.address, sources_.size()});

            const auto& instruction = event.footprint->instruction;
            const bool is_described = described.contains(last_step());
            if (is_described) {
                links_.push_back({event.before.eip, instruction ? instruction->text() : "(a stub)", event.execution,
                                  last_step(), event.inputs()});
            }
            if (!instruction) stub_calls_.push_back(last_step());
            follow_reads(event, is_described ? &links_.back() : nullptr);
            if (!event.has_faulted) follow_writes(event);
        }
    }
}

void Dataflow::follow_reads(const Event& event, Link* link) {
    const auto read = [&](StepNumber writer, const auto& name) {
        if (writer != 0 && (sources_.size() == steps_.back().first_source || sources_.back() != writer))
            sources_.push_back(writer);
        if (writer == 0 && link != nullptr && (link->from_case.empty() || link->from_case.back() != name()))
            link->from_case.emplace_back(name());
    };
    followed(event.reads).for_each([&](Cell cell) {
        read(writers_.of(cell), [&] { return name_of(cell, event.before.fpu); });
    });
    if (const Cell control{x87_control}; event.reads.contains(control) && writers_.of(control) != 0)
        sources_.push_back(writers_.of(control));
    if (event.footprint->x87.reads_conditions) read(writer_of_status(), [] { return "x87 status"; });
    for (const MemoryAccess& access : event.accesses) {
        for (u32 i = 0; access.read && i < access.size; ++i)
            read(writers_.of({memory, access.address + i}), [&] { return fmt::format("[{:#x}]", access.address); });
    }
}

void Dataflow::follow_writes(const Event& event) {
    CpuCells written = event.writes;
    // An exchange is no link of a chain, since pipelined x87 code has one after almost every instruction.
    if (event.footprint->x87.exchanges) {
        const Copy& copy = event.copies.at(0);
        const StepNumber displaced = writers_.of(copy.to);
        writers_.set(copy.to, writers_.of(copy.from));
        writers_.set(copy.from, displaced);
        written[x87_register] = 0;
    }
    writers_.set_results(event, written, last_step());
}

// The last step to write a condition code or a sticky flag.
Dataflow::StepNumber Dataflow::writer_of_status() const {
    CpuCells bits = cells_of({Place::Kind::x87_status});
    bits[x87_status] &= ~x87::status::top;
    StepNumber last = 0;
    bits.for_each([&](Cell cell) { last = std::max(last, writers_.of(cell)); });
    return last;
}

Dataflow::StepNumber Dataflow::writer_of(Place place, const Cpu& oracle, const Cpu& port) const {
    if (place.kind == Place::Kind::memory) return writers_.of({memory, place.index});
    if (place.kind == Place::Kind::call) return place.index < stub_calls_.size() ? stub_calls_[place.index] : 0;
    if (place.kind == Place::Kind::x87_status) return writer_of_status();
    const std::optional<Cell> lowest = (cells_of(place) & cells_that_differ(oracle, port)).first();
    return lowest ? writers_.of(*lowest) : 0;
}

std::set<Dataflow::StepNumber> Dataflow::behind(StepNumber step) const {
    std::vector<bool> is_needed(step + 1);
    is_needed[step] = true;
    std::set<Address> instructions;
    std::set<StepNumber> found;
    for (; step != 0; --step) {
        if (!is_needed[step]) continue;
        if (instructions.insert(steps_[step].address).second) found.insert(step);
        const std::size_t end = step == last_step() ? sources_.size() : steps_[step + 1].first_source;
        for (std::size_t i = steps_[step].first_source; i != end; ++i) is_needed[sources_[i]] = true;
    }
    return found;
}

} // namespace podlift::harness
