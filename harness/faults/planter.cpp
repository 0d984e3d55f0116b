#include "harness/faults/planter.hpp"

namespace podlift::harness {
namespace {

// The fast model does not keep what popped registers held.
bool is_same(const TamperedState& a, TamperedState b) {
    for (unsigned n = 0; n < 8; ++n) {
        if ((a.cpu.fpu.occupied >> n & 1) == 0) b.cpu.fpu.registers[n] = a.cpu.fpu.registers[n];
    }
    return a.cpu == b.cpu && a.operand == b.operand && a.overflows == b.overflows;
}

std::span<u8> operand_of(const Tamper& tamper, TamperedState& state) {
    return std::span(state.operand).first(tamper.memory ? tamper.memory->size() : 0);
}

} // namespace

Planter::Planter(LiftedEngine& traced, const std::vector<Fault>& faults)
    : contacts(faults.size(), Contact::none), engine_(traced) {
    for (std::size_t fault = 0; fault < faults.size(); ++fault) {
        for (const Tamper& tamper : faults[fault].tampers) planted_at(tamper.address).push_back({fault, &tamper});
    }
    quiet_->fill(true);
    engine_.meddler = this;
}

std::vector<Planter::Planted>& Planter::planted_at(Address address) {
    return sites_.find_or_make(address, [] { return std::vector<Planted>(); });
}

Result Planter::survey(const Case& start, std::size_t last_call, u64 budget) {
    active_.reset();
    return run(start, last_call, budget);
}

Result Planter::run_with(std::size_t fault, const Case& start, std::size_t last_call, u64 budget) {
    active_ = fault;
    return run(start, last_call, budget);
}

Result Planter::run(const Case& start, std::size_t last_call, u64 budget) {
    for (const auto& site : sites_.values()) {
        for (const Planted& planted : site) (*quiet_)[planted.tamper->address & 0xffff] = true;
    }
    for (const auto& site : sites_.values()) {
        for (const Planted& planted : site) (*quiet_)[planted.tamper->address & 0xffff] &= !is_watched(planted.fault);
    }
    return run_calls(last_call + 1, [&](std::size_t call) {
        pending_.clear();
        return engine_.run_call(start, call, budget);
    });
}

bool Planter::is_watched(std::size_t fault) const {
    return active_ ? fault == active_ : contacts[fault] == Contact::none || contacts[fault] == Contact::reached;
}

// An instruction's result is there when the next one is about to run.
const Meddler::Quiet* Planter::before(Cpu& cpu) {
    for (const Planted& planted : pending_) finish(planted, cpu);
    pending_.clear();
    for (const Planted& planted : planted_at(cpu.eip)) {
        if (is_watched(planted.fault)) begin(planted, cpu);
    }
    return pending_.empty() ? quiet_.get() : nullptr;
}

void Planter::begin(const Planted& planted, Cpu& cpu) {
    const Tamper& tamper = *planted.tamper;
    if (!active_) contacts[planted.fault] = Contact::reached;
    if (tamper.mislead) {
        Flags misled = cpu.flags;
        if (!tamper.mislead(misled)) return;
        if (!active_) {
            contacts[planted.fault] = Contact::took_effect;
            return;
        }
        before_.cpu.flags = std::exchange(cpu.flags, misled);
        if (tamper.keeps_flags) pending_.push_back(planted);
        return;
    }
    if (pending_.empty()) {
        before_ = {cpu};
        if (tamper.memory) operand_address_ = tamper.memory->evaluate(RegistersOf{cpu});
        engine_.memory().read(operand_address_, operand_of(tamper, before_));
    }
    pending_.push_back(planted);
}

void Planter::finish(const Planted& planted, Cpu& cpu) {
    const Tamper& tamper = *planted.tamper;
    if (tamper.mislead) {
        cpu.flags = before_.cpu.flags;
        return;
    }
    if (cpu.eip != tamper.next) return; // an edited port has left out a mark

    TamperedState after{cpu, before_.operand};
    if (tamper.stores) engine_.memory().read(operand_address_, operand_of(tamper, after));
    TamperedState altered = after;
    tamper.alter(before_, altered);
    if (!active_) {
        if (!is_same(after, altered)) contacts[planted.fault] = Contact::took_effect;
        return;
    }
    if (altered.overflows) stop(Reason::divide);
    cpu = altered.cpu;
    if (tamper.stores) engine_.memory().write(operand_address_, operand_of(tamper, altered));
}

u64 mutant_budget(const Path& path, const lifter::RoutineEntry& entry) {
    return std::min(entry.budget, 10 * path.steps + 100'000);
}

} // namespace podlift::harness
