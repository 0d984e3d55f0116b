#include "harness/trace/path.hpp"

#include <algorithm>

#include "harness/engines/operands.hpp"
#include "lifter/flow/patches.hpp"
#include "lifter/flow/site_reader.hpp"
#include "lifter/flow/variants.hpp"
#include "lifter/image/dispatcher.hpp"

namespace podlift::harness {

using lifter::CountSource;
using lifter::FlagEffect;
using lifter::Flow;

void Path::begin_call(const Case&, std::size_t call, const Space& memory) {
    undefined.flags = 0;
    previous_ = nullptr;
    pending_calls_.clear();
    failed_divisions_.clear();
    if (call != 0) return;
    memory_ = &memory;
    ++case_number_;
    steps = 0;
    has_repeated = false;
    reached.clear();
    undefined.memory.clear();
    undefined_reads.clear();
    unforeseen = {};
    generated.reset();
}

Path::Facts Path::facts_of(lifter::Site site) const {
    Facts facts{.address = site.address, .site = std::move(site)};
    const bool is_stub = environment_.stubs.contains(facts.address);
    if (is_stub) facts.flow = Flow::ret;
    if (is_stub || !facts.site.instruction) return facts;
    const lifter::Operation& instruction = *facts.site.instruction;
    facts.next = instruction.next();
    facts.flow = facts.site.flow;
    facts.effect = lifter::flag_effect(instruction);
    const CountSource source = count_source(instruction);
    facts.is_special = (source != CountSource::none && source != CountSource::one) || instruction.is_division() ||
                       has_undefined_result(instruction, 0) || instruction.saves_flags() ||
                       instruction.restores_flags();
    facts.is_always_noted = facts.is_special || facts.site.patched_opcode;
    return facts;
}

[[gnu::always_inline]] inline Path::Facts& Path::facts_at(Address address) {
    return facts_.find_or_make(address, [this, address] {
        const lifter::Site* known = program_.find(address);
        Facts facts = facts_of(known != nullptr ? *known : lifter::read_site(environment_.image, address));
        facts.is_always_noted |= address == lifter::dispatcher::entry;
        return facts;
    });
}

bool Path::has_reached(Address address) { return facts_at(address).last_case == case_number_; }

bool Path::has_just_jumped() const {
    return previous_ != nullptr && (previous_->flow == Flow::jump || previous_->flow == Flow::call);
}

bool Path::before(Address address, const Paused& engine) {
    ++steps;
    if (previous_ != nullptr && previous_->flow != Flow::next) follow_transfer(*previous_, address);
    Facts& facts = facts_at(address);
    if (facts.last_case != case_number_ || facts.is_always_noted || (facts.effect.reads & undefined.flags) != 0)
        return take_note(facts, engine);
    previous_ = &facts;
    undefined.flags = (undefined.flags & ~facts.effect.defines) | facts.effect.undefines;
    return true;
}

[[gnu::noinline]] bool Path::take_note(Facts& place, const Paused& engine) {
    const Address address = place.address;
    if (address == lifter::dispatcher::entry && previous_ != nullptr) follow_exception(*previous_, address);
    const bool is_first = std::exchange(place.last_case, case_number_) != case_number_;
    if (is_first) reached.push_back(address);
    // The port stops at a store into any other instruction, so one look in each case is enough for those.
    const bool may_differ =
        place.site.patched_opcode || !place.other_forms.empty() ||
        (is_first && (memory_->is_touched(address) || place.checked_setup != memory_->setup_version()));
    Facts& facts = may_differ && address < lifter::import_area ? form_in_memory(place) : place;
    previous_ = &facts;
    const FlagEffect effect = facts.is_special ? special_effect(facts, engine) : facts.effect;
    if ((effect.reads & undefined.flags) != 0) undefined_reads.insert(address);
    undefined.flags = (undefined.flags & ~effect.defines) | effect.undefines;
    return true;
}

Path::Facts& Path::form_in_memory(Facts& place) {
    const Address address = place.address;
    if (environment_.stubs.contains(address)) return place;
    const u32 size = memory_->is_mapped(address, lifter::max_instruction_length) ? lifter::max_instruction_length
                                                                                 : page_size - address % page_size;
    const lifter::Site* const form = form_among(place.site, {memory_->host(address), size});
    if (form == nullptr) {
        const auto instruction = decode_at(*memory_, address);
        return instruction ? unforeseen_form(place, *instruction) : place;
    }
    if (!memory_->is_touched(address) && form == &place.site) place.checked_setup = memory_->setup_version();
    if (!place.site.patched_opcode) return place;
    if (!std::ranges::equal(form->instruction->bytes(), std::span(memory_->host(address), form->instruction->length))) {
        for (const Address byte : fixed_bytes(*form)) {
            if (*memory_->host(byte) != form->instruction->bytes()[byte - address]) unforeseen.patched.insert(byte);
        }
    }
    if (form == &place.site) return place;
    for (Facts& other : place.other_forms) {
        if (std::ranges::equal(other.site.instruction->bytes(), form->instruction->bytes())) return other;
    }
    return place.other_forms.emplace_back(facts_of(*form));
}

Path::Facts& Path::unforeseen_form(Facts& place, const lifter::Operation& instruction) {
    const lifter::Image& image = environment_.image;
    const Address address = place.address;
    const bool is_code = program_.sites.contains(address) || image.in_code_section(address);
    const Bytes bytes = variant_bytes(image, instruction);
    const auto has_them = [&](const Facts& other) {
        return std::ranges::equal(other.site.instruction->bytes(), bytes);
    };
    const auto known = std::ranges::find_if(place.other_forms, has_them);
    const bool has_too_many = known == place.other_forms.end() && place.other_forms.size() == lifter::max_variants;
    if (!is_code || is_in_filler(image, address) || lifter::is_blank(image, address) || has_too_many) {
        if (!generated) generated = address;
        // The jump that has led here is no lesson.
        if (previous_ != nullptr && unforeseen.targets.contains(previous_->address)) {
            unforeseen.targets[previous_->address].erase(address);
            if (unforeseen.targets[previous_->address].empty()) unforeseen.targets.erase(previous_->address);
        }
        generated_code_ = {.address = address, .flow = Flow::next, .effect = lifter::flag_effect(instruction)};
        place.is_always_noted = true;
        place.checked_setup = 0;
        return generated_code_;
    }
    unforeseen.variants[address].insert(bytes);
    for (u32 i = 0; i < bytes.size(); ++i) {
        if (bytes[i] != instruction.bytes()[i]) unforeseen.patched.insert(address + i);
    }
    place.is_always_noted = true;
    if (known != place.other_forms.end()) return *known;
    return place.other_forms.emplace_back(
        facts_of(lifter::site_of(image, address, lifter::decode(bytes, address, image.has_io_privilege))));
}

// A division that fails leaves the flags alone, and is answered for by the dispatcher's last jump.
void Path::follow_exception(const Facts& from, Address to) {
    if (to == lifter::dispatcher::entry) {
        undefined.flags = undefined_before_division_;
        failed_divisions_.push_back(&from);
        if (!from.site.raises) unforeseen.targets[from.address].insert(from.next);
    } else if (!failed_divisions_.empty()) {
        const Facts& division = *failed_divisions_.back();
        failed_divisions_.pop_back();
        const bool is_usual = to == division.address || to == division.next;
        if (!is_usual && !division.site.targets.contains(to)) unforeseen.targets[division.address].insert(to);
    }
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
    if (from.address == lifter::dispatcher::resumption) return follow_exception(from, to);
    if (from.flow != Flow::call && follow_return(from, to)) return;
    if (to < lifter::import_area) unforeseen.targets[from.address].insert(to);
}

// False if it goes back to no pending call.
bool Path::follow_return(const Facts& from, Address to) {
    constexpr u32 longest_inline_data = 0x1000;
    const auto call = std::find_if(pending_calls_.rbegin(), pending_calls_.rend(),
                                   [&](const Facts* each) { return each->next == to || each->site.resumes == to; });
    if (call != pending_calls_.rend()) {
        const Facts& caller = **call;
        pending_calls_.erase(std::prev(call.base()), pending_calls_.end());
        const bool is_foreseen = caller.site.continues && caller.site.after() == to;
        if (!is_foreseen && program_.find(caller.address) != nullptr) unforeseen.targets[caller.address].insert(to);
        return true;
    }
    if (pending_calls_.empty()) return false;
    const Facts& caller = *pending_calls_.back();
    // A callee that jumps on through a table of its own has not come back.
    const bool leaves_callee = from.flow == Flow::ret || (from.site.tables.empty() && !program_.functions.contains(to));
    const bool skips_data =
        to - caller.next < longest_inline_data && !(from.address > caller.next && from.address < to);
    if (!caller.site.may_learn_resume || !leaves_callee || !skips_data) return false;
    unforeseen.resumes.try_emplace(caller.address, to);
    pending_calls_.pop_back();
    return true;
}

FlagEffect Path::special_effect(const Facts& facts, const Paused& engine) {
    const lifter::Operation& instruction = *facts.site.instruction;
    if (instruction.is_division()) {
        undefined_before_division_ = undefined.flags;
        return facts.effect;
    }
    if (!instruction.saves_flags() && !instruction.restores_flags()) {
        const CountSource source = count_source(instruction);
        has_repeated |= source == CountSource::cx || source == CountSource::ecx;
        const u32 count =
            source == CountSource::immediate
                ? *memory_->host(facts.address + instruction.encoding.immediates[0].offset)
                : engine.general_register(lifter::reg::ecx.number) & (source == CountSource::cx ? 0xffff : ~0U);
        if (has_undefined_result(instruction, count)) {
            undefined_reads.insert(facts.address);
            ++undefined_results;
        }
        return flag_effect(instruction, count);
    }

    // Undefined flags stay so on their way through memory.
    FlagEffect effect;
    const Address top = engine.general_register(lifter::reg::esp.number);
    if (instruction.saves_flags()) {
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
