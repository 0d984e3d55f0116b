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
    for (const Pending& pending : pending_) finish(pending, cpu);
    pending_.clear();
    for (const Planted& planted : planted_at(cpu.eip)) {
        if (is_watched(planted.fault)) begin(planted, cpu);
    }
    return pending_.empty() ? quiet_.get() : nullptr;
}

Planter::Pending Planter::state_for(const Planted& planted, const Cpu& cpu) {
    const Tamper& tamper = *planted.tamper;
    Pending pending{planted, {cpu}};
    if (tamper.implied) pending.before.cpu.flags = tamper.implied->of(cpu, engine_.memory());
    if (tamper.memory) pending.operand_address = tamper.memory->evaluate(RegistersOf{cpu});
    engine_.memory().read(pending.operand_address, operand_of(tamper, pending.before));
    return pending;
}

void Planter::begin(const Planted& planted, Cpu& cpu) {
    const Tamper& tamper = *planted.tamper;
    if (!active_) contacts[planted.fault] = Contact::reached;
    Pending pending = state_for(planted, cpu);
    if (!tamper.mislead) return pending_.push_back(pending);

    TamperedState misled = pending.before;
    if (!tamper.mislead(misled)) return;
    if (!active_) {
        contacts[planted.fault] = Contact::took_effect;
        return;
    }
    pending.before.cpu.flags = cpu.flags;
    put(pending, misled, cpu);
    if (tamper.is_undone) pending_.push_back(pending);
}

// The operand may be read-only.
void Planter::put(const Pending& pending, TamperedState state, Cpu& cpu) {
    state.cpu.eip = cpu.eip;
    cpu = state.cpu;
    const std::span<u8> bytes = operand_of(*pending.planted.tamper, state);
    if (!bytes.empty()) engine_.memory().apply({pending.operand_address, {bytes.begin(), bytes.end()}});
}

void Planter::finish(const Pending& pending, Cpu& cpu) {
    const Tamper& tamper = *pending.planted.tamper;
    if (tamper.mislead) return put(pending, pending.before, cpu);
    if (cpu.eip != tamper.next) return; // an edited port has left out a mark

    TamperedState after{cpu, pending.before.operand};
    if (tamper.stores) engine_.memory().read(pending.operand_address, operand_of(tamper, after));
    TamperedState altered = after;
    tamper.alter(pending.before, altered);
    if (!active_) {
        if (!is_same(after, altered)) contacts[pending.planted.fault] = Contact::took_effect;
        return;
    }
    if (altered.overflows) stop(Reason::divide);
    cpu = altered.cpu;
    if (tamper.stores) engine_.memory().write(pending.operand_address, operand_of(tamper, altered));
}

u64 mutant_budget(const Path& path, u64 budget) { return std::min(budget, 10 * path.steps + 100'000); }

} // namespace podlift::harness
