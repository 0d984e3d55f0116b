#include "harness/tools/cycles/pipeline.hpp"

#include <algorithm>
#include <bit>
#include <vector>

#include "harness/engines/address_table.hpp"
#include "harness/tools/cycles/decoder.hpp"
#include "harness/tools/cycles/loop_finder.hpp"
#include "harness/tools/cycles/predictor.hpp"
#include "harness/tools/cycles/scoreboard.hpp"

namespace podlift::harness::cycles {
namespace {

// One address of the code.
struct TimedSite {
    TimedOperation operation;
    InstructionProfile profile;
    std::optional<Cycle> visited; // when its last slot began, in this run
};

// One run of an instruction, reduced to what its cost depends on.
struct Issued {
    TimedSite* site = nullptr;
    Address next = 0;
    u16 control_word = 0;
    u8 banks = 0;
    u64 clocks = 0;
    u64 misalignment = 0; // in clocks
    Cycle decoded = 0;

    const TimedOperation& operation() const { return site->operation; }
    InstructionProfile& tally() const { return site->profile; }
};

// The data cache has eight banks of four bytes.
u8 banks_of(const MemoryAccess& access) {
    const u64 dwords = std::min<u64>((u64{access.address % 4} + access.size + 3) / 4, 8);
    return std::rotl(static_cast<u8>((1U << dwords) - 1), static_cast<int>(access.address / 4 % 8));
}

// Elements of eight bytes must not cross a multiple of eight, nor smaller ones a multiple of four.
u64 misaligned_elements(const MemoryAccess& access, unsigned element_size) {
    if ((access.address & (element_size - 1)) == 0) return 0;
    const u64 elements = std::max(access.size / element_size, 1U);
    if (element_size != 2) return elements;
    return (elements + (access.address % 4 == 3 ? 1 : 0)) / 2;
}

} // namespace

class Pipeline::Model {
public:
    explicit Model(Processor processor)
        : processor_(processor), decoder_(make_decoder(processor)), predictor_(make_predictor(processor)) {}

    void feed(const Executed& executed) {
        Issued step = step_of(executed);
        if (in_u_) {
            const std::optional<Alone> obstacle = obstacle_to(step.operation());
            if (!obstacle) {
                decoder_->take(step.operation(), now_);
                run_slot(&step);
                return;
            }
            ++in_u_->tally().alone[static_cast<std::size_t>(*obstacle)];
            run_slot(nullptr);
        }
        enter_u(step);
    }

    void replace(const lifter::Operation& patched) {
        TimedSite& site = site_of(patched);
        site.operation = describe(patched, processor_);
        if (site.operation.untimed) site.profile.untimed = site.operation.untimed;
        site.profile.estimated |= site.operation.estimated;
    }

    bool divides(const lifter::Operation& instruction) {
        const X87Timing* const timing = site_of(instruction).operation.x87;
        return timing != nullptr && timing->role == X87Role::divide;
    }

    Profile finish() {
        if (in_u_) run_slot(nullptr);
        now_ = scoreboard_.drain(now_);
        Profile profile{.processor = processor_, .cycles = now_ - run_start_, .loops = loops_.take()};
        profile.runs[profile.cycles] = 1;
        for (TimedSite* site : visited_) {
            profile.instructions.emplace(site->operation.address, site->profile);
            site->profile = {site->profile.text, site->profile.untimed, site->profile.estimated};
            site->visited.reset();
        }
        visited_.clear();
        go_idle();
        return profile;
    }

private:
    TimedSite& site_of(const lifter::Operation& instruction) {
        return sites_.find_or_make(instruction.address, [&] {
            const TimedOperation operation = describe(instruction, processor_);
            return TimedSite{operation, {instruction.text(), operation.untimed, operation.estimated}};
        });
    }

    Issued step_of(const Executed& executed) {
        Issued step{&site_of(executed.instruction), executed.next, executed.control_word};
        const TimedOperation& operation = step.operation();
        if (operation.untimed) return step;
        step.clocks = operation.clocks + u64{operation.per_repeat} * executed.repeats;
        for (const MemoryAccess& access : executed.accesses) {
            if (access.size == 0) continue;
            step.banks |= banks_of(access);
            step.misalignment += misalignment_clocks * misaligned_elements(access, operation.element_size);
        }
        return step;
    }

    std::optional<Alone> obstacle_to(const TimedOperation& second) const {
        if (const auto obstacle = pairing_obstacle(in_u_->operation(), second)) return obstacle;
        if (!decoder_->has_ready(second, in_u_->decoded)) return Alone::next_not_decoded;
        return std::nullopt;
    }

    // The instruction waits there until the next shows whether it has a partner.
    void enter_u(Issued& step) {
        if (paired_fxch_ != nullptr && step.operation().unit != Unit::x87) {
            wait_until(now_, now_ + exposed_fxch_clocks, Stall::exposed_fxch, *paired_fxch_);
        }
        paired_fxch_ = nullptr;
        if (jumped_ != nullptr) loops_.jumped(*jumped_, step.operation().address, step.site->visited, now_);
        step.decoded = decoder_->take(step.operation(), now_);
        in_u_ = step;
    }

    void run_slot(const Issued* v) {
        const Issued& u = *in_u_;
        visit(*u.site);
        ++u.tally().in_u;
        if (v != nullptr) {
            visit(*v->site);
            ++v->tally().in_v;
        }

        // The pipes compute their addresses together, so an interlock in either holds both.
        Cycle start = now_;
        wait_until(start, u.decoded, Stall::decode, u.tally());
        wait_for_address(start, u);
        if (v != nullptr) wait_for_address(start, *v);

        u.tally().charge(Stall::misaligned, u.misalignment);
        start = scoreboard_.start(u.operation(), start + u.misalignment, u.control_word, u.tally());
        u.tally().cycles += u.clocks;
        now_ = start + u.clocks;
        note_writes(u);
        if (v != nullptr) run_in_v(u, *v, start);

        const Issued& last = v != nullptr ? *v : u;
        jumped_ = jumps(last.operation(), last.next) ? &last.operation() : nullptr;
        decoder_->slot_ran(v != nullptr ? 2 : 1, u.decoded, now_, jumped_ != nullptr);
        if (!predictor_->foresaw(u.operation().address, last.operation(), last.next)) mispredict(last, v != nullptr);
        in_u_.reset();
    }

    // U ran from `start` until now; V is charged what it adds.
    void run_in_v(const Issued& u, const Issued& v, Cycle start) {
        InstructionProfile& tally = v.tally();
        if (v.operation().is_fxch()) {
            scoreboard_.exchange(v.operation());
            paired_fxch_ = &tally;
            return;
        }
        if (v.operation().unit == Unit::mmx) {
            // It runs beside U's last cycle, or later if it has to wait.
            now_ = scoreboard_.start(v.operation(), now_ - 1, v.control_word, tally) + v.clocks;
            return;
        }
        const u64 longer = std::max(u.clocks, v.clocks);
        tally.cycles += longer - u.clocks;
        now_ = start + longer;
        wait_until(now_, start + pair_clocks[u.clocks - 1][v.clocks - 1], Stall::lockstep, tally);
        if ((u.banks & v.banks) != 0) wait_until(now_, now_ + bank_conflict_clocks, Stall::bank_conflict, tally);
        // Two misaligned accesses overlap in part.
        wait_until(now_, now_ + v.misalignment - std::min(u.misalignment, v.misalignment) / 2, Stall::misaligned,
                   tally);
        note_writes(v);
    }

    void mispredict(const Issued& step, bool in_v) {
        const ProcessorTiming timing = timing_of(processor_);
        const TimedOperation& operation = step.operation();
        const bool is_late = in_v && operation.transfer == Transfer::conditional;
        const unsigned usual = is_late ? timing.mispredicted_jcc_in_v : timing.mispredicted_in_u;
        const unsigned penalty = operation.own_misprediction != 0 ? operation.own_misprediction : usual;
        wait_until(now_, now_ + penalty, Stall::mispredicted, step.tally());
        decoder_->restart(now_);
    }

    void wait_for_address(Cycle& start, const Issued& step) {
        for (unsigned rest = step.operation().address_registers; rest != 0; rest &= rest - 1) {
            wait_until(start, addressable_[std::countr_zero(rest)], Stall::address_interlock, step.tally());
        }
    }

    void note_writes(const Issued& step) {
        for (unsigned rest = step.operation().writes & 0xff; rest != 0; rest &= rest - 1) {
            addressable_[std::countr_zero(rest)] = now_ + address_interlock_clocks;
        }
    }

    void visit(TimedSite& site) {
        if (!site.visited) visited_.push_back(&site);
        site.visited = now_;
    }

    void go_idle() {
        run_start_ = now_;
        addressable_ = {};
        scoreboard_ = Scoreboard(now_);
        decoder_->restart(now_);
        predictor_->restart();
        paired_fxch_ = nullptr;
        jumped_ = nullptr;
    }

    Processor processor_;
    std::unique_ptr<Decoder> decoder_;
    std::unique_ptr<Predictor> predictor_;
    Scoreboard scoreboard_;
    LoopFinder loops_;
    AddressTable<TimedSite> sites_;
    std::vector<TimedSite*> visited_; // in this run

    Cycle now_ = 0; // the first cycle in which the pipes are free
    Cycle run_start_ = 0;
    std::array<Cycle, 8> addressable_{}; // when each general register can next be part of an address
    std::optional<Issued> in_u_;
    InstructionProfile* paired_fxch_ = nullptr; // if the last slot had one
    const TimedOperation* jumped_ = nullptr;    // if the last slot did
};

Pipeline::Pipeline(Processor processor) : model_(std::make_unique<Model>(processor)) {}
Pipeline::~Pipeline() = default;

void Pipeline::feed(const Executed& executed) { model_->feed(executed); }
void Pipeline::replace(const lifter::Operation& patched) { model_->replace(patched); }
bool Pipeline::divides(const lifter::Operation& instruction) { return model_->divides(instruction); }
Profile Pipeline::finish() { return model_->finish(); }

} // namespace podlift::harness::cycles
