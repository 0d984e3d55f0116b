#include "harness/trace/path.hpp"

#include <algorithm>

#include "lifter/flow/explorer.hpp"

namespace podlift::harness {

using lifter::CountSource;
using lifter::FlagEffect;
using lifter::Flow;

void Path::begin_call(const Case&, std::size_t call, const Space& memory) {
    undefined.flags = 0;
    previous_ = nullptr;
    pending_calls_.clear();
    if (call != 0) return;
    memory_ = &memory;
    ++case_number_;
    steps = 0;
    has_repeated = false;
    reached.clear();
    undefined.memory.clear();
    undefined_reads.clear();
    unforeseen = {};
}

[[gnu::always_inline]] inline Path::Facts& Path::facts_at(Address address) {
    return facts_.find_or_make(address, [this, address] {
        const lifter::Site* known = program_.find(address);
        Facts facts{.address = address,
                    .site = known != nullptr ? *known : lifter::read_site(environment_.image, address)};
        if (environment_.stubs.contains(address)) facts.flow = Flow::ret;
        if (environment_.stubs.contains(address) || !facts.site.instruction) return facts;

        const lifter::Operation& instruction = *facts.site.instruction;
        facts.next = instruction.next();
        facts.flow = facts.site.flow;
        facts.effect = lifter::flag_effect(instruction);
        if (const CountSource source = count_source(instruction);
            source != CountSource::none && source != CountSource::one)
            facts.role = Role::counted;
        if (instruction.kind == lifter::Kind::bswap && has_undefined_result(instruction, 0))
            facts.role = Role::swaps_a_word;
        if (instruction.saves_flags()) facts.role = Role::pushes_flags;
        if (instruction.restores_flags()) facts.role = Role::pops_flags;
        return facts;
    });
}

bool Path::has_reached(Address address) { return facts_at(address).last_case == case_number_; }

bool Path::before(Address address, const Paused& engine) {
    ++steps;
    if (previous_ != nullptr && previous_->flow != Flow::next) follow_transfer(*previous_, address);
    Facts& facts = facts_at(address);
    previous_ = &facts;
    if (facts.last_case != case_number_ || facts.role != Role::plain || (facts.effect.reads & undefined.flags) != 0)
        return take_note(facts, engine);
    undefined.flags = (undefined.flags & ~facts.effect.defines) | facts.effect.undefines;
    return true;
}

[[gnu::noinline]] bool Path::take_note(Facts& facts, const Paused& engine) {
    if (std::exchange(facts.last_case, case_number_) != case_number_) reached.push_back(facts.address);
    const FlagEffect effect = facts.role == Role::plain ? facts.effect : special_effect(facts, engine);
    if ((effect.reads & undefined.flags) != 0) undefined_reads.insert(facts.address);
    undefined.flags = (undefined.flags & ~effect.defines) | effect.undefines;
    return true;
}

// It mirrors the port's machine, which finds a pending return address by itself.
void Path::follow_transfer(Facts& from, Address to) {
    if (from.flow == Flow::branch && to == from.next) return;
    if (from.flow == Flow::call) pending_calls_.push_back(&from);
    if (to == from.usual_target) return;
    if (from.site.targets.contains(to)) {
        from.usual_target = to;
        return;
    }
    if (from.flow != Flow::call) {
        const auto call = std::find_if(pending_calls_.rbegin(), pending_calls_.rend(),
                                       [&](const Facts* each) { return each->next == to; });
        if (call != pending_calls_.rend()) {
            const Facts& caller = **call;
            pending_calls_.erase(std::prev(call.base()), pending_calls_.end());
            if (!caller.site.continues && program_.find(caller.address) != nullptr)
                unforeseen.targets[caller.address].insert(to);
            return;
        }
    }
    if (to < lifter::import_area) unforeseen.targets[from.address].insert(to);
}

void Path::note_undefined_result(const Facts& facts) {
    undefined_reads.insert(facts.address);
    ++undefined_results;
}

FlagEffect Path::special_effect(const Facts& facts, const Paused& engine) {
    const lifter::Operation& instruction = *facts.site.instruction;
    if (facts.role == Role::swaps_a_word) {
        note_undefined_result(facts);
        return facts.effect;
    }
    if (facts.role == Role::counted) {
        const CountSource source = count_source(instruction);
        has_repeated |= source == CountSource::cx || source == CountSource::ecx;
        const u32 count =
            source == CountSource::immediate
                ? *memory_->host(facts.address + instruction.encoding.immediates[0].offset)
                : engine.general_register(lifter::reg::ecx.number) & (source == CountSource::cx ? 0xffff : ~0U);
        if (has_undefined_result(instruction, count)) note_undefined_result(facts);
        return flag_effect(instruction, count);
    }

    // Undefined flags stay so on their way through memory.
    FlagEffect effect;
    const Address top = engine.general_register(lifter::reg::esp.number);
    if (facts.role == Role::pushes_flags) {
        effect.reads = eflags::arithmetic;
        Cpu cpu;
        engine.read_integers(cpu);
        for (unsigned i = 0; i < 2; ++i) {
            const auto open = static_cast<u8>(undefined.flags >> 8 * i);
            undefined.memory[top - instruction.operand_width / 8 + i] = {
                open, static_cast<u8>(cpu.flags.pack() >> 8 * i & ~open)};
        }
        return effect;
    }
    effect.defines = eflags::arithmetic;
    for (unsigned i = 0; i < 2; ++i) {
        const auto pushed = undefined.memory.find(top + i);
        if (pushed != undefined.memory.end() && memory_->can_read(top + i, 1) &&
            pushed->second.is_still_there(*memory_->host(top + i))) {
            effect.undefines |= u32{pushed->second.undefined} << 8 * i;
        }
    }
    return effect;
}

} // namespace podlift::harness
