#include "harness/engines/unicorn/unicorn_engine.hpp"

#include <exception>

#include "harness/engines/code_cache.hpp"
#include "harness/engines/exceptions.hpp"
#include "harness/engines/unicorn/replacements.hpp"
#include "harness/engines/unicorn/unicorn_fpu.hpp"

namespace podlift::harness {
namespace {

using lifter::Operation;

enum class Treatment { none, intercept, refuse, replace, signed_divide, x87, mmx };

struct Facts {
    Facts(const Environment& environment, Address address, std::optional<Operation> decoded)
        : instruction(std::move(decoded)) {
        if (is_intercepted(environment, address, instruction)) treatment = Treatment::intercept;
        if (!instruction || environment.stubs.contains(address) || !instruction->is_supported()) return;
        falls_through = instruction->flow() == lifter::Flow::next;
        replaced = replacement_for(*instruction);

        for (const lifter::Operand& operand : instruction->operands) {
            if (!operand.is_accessed || !operand.is_written) continue;
            if (operand.bits > 8 && instruction->flow() != lifter::Flow::stop && !replaced)
                store.emplace(*instruction, operand);
        }
        x87 = X87Step::of(*instruction);
        if (x87) {
            treatment = Treatment::x87;
            x87_deviation = UnicornFpu::deviation_of(*x87);
        }
        if (instruction->is_mmx()) treatment = Treatment::mmx;
        if (replaced && treatment == Treatment::none) treatment = Treatment::replace;
        if (replaced && treatment == Treatment::mmx) unpacked.emplace(*instruction, instruction->operands[1]);
        if (instruction->kind == lifter::Kind::idiv && instruction->operands[0].bits > 8)
            treatment = Treatment::signed_divide;
        if ((instruction->is_port_access() && !instruction->has_io_privilege) || instruction->stores_through_cs())
            treatment = Treatment::refuse;
        is_plain = treatment == Treatment::none && !store;
    }

    Treatment treatment = Treatment::none;
    bool falls_through = false;
    bool is_plain = false; // Unicorn can always run it as it is
    mutable bool has_run = false;
    std::optional<AddressFormula> store;
    std::optional<AddressFormula> unpacked; // the source of punpckl, which is replaced only at the end of memory
    std::optional<X87Step> x87;
    std::optional<Deviation> x87_deviation;
    std::optional<Deviation> replaced;
    std::optional<Operation> instruction;
};

// A hook sees each instruction first. Where one needs more than a look, the hook leaves Unicorn, `attend` works on the
// whole state, and Unicorn starts again.
class UnicornEngine final : public Engine, Paused {
public:
    explicit UnicornEngine(const Environment& environment) : Engine(environment) {}

    Result execute(u64 budget, Observer* observer) override {
        steps_left_ = budget;
        observer_ = observer;
        current_ = 0;
        Result result;
        std::optional<Outcome> end;
        for (Address next = start_.eip; !end; next = result.cpu.eip) {
            pause_.reset();
            end = cpu_.run(next);
            if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
            result.cpu = cpu();
            if (std::exchange(has_raised_dividend_, false)) --result.cpu.eax;
            if (pause_) {
                result.cpu.eip = pause_->address;
                end = pause_->outcome ? pause_->outcome : attend(result);
            } else {
                end = place_fault(end, result.cpu);
                if (deliver_exception(environment_, *end, result.cpu, memory_)) {
                    end.reset();
                    cpu_.forget_faults();
                    write(result.cpu);
                }
            }
        }
        result.outcome = final_outcome(environment_, *end, result.cpu, memory_);
        return result;
    }

private:
    struct Pause {
        Address address;
        std::optional<Outcome> outcome;
    };

    void loaded() override {
        cpu_.follow_memory();
        write(start_);
    }

    Cpu cpu() const override {
        Cpu state;
        cpu_.read_integers(state);
        state.fpu = fpu_.read();
        return state;
    }
    u32 general_register(unsigned number) const override { return cpu_.general_register(number); }
    void read_integers(Cpu& into) const override { cpu_.read_integers(into); }

    void write(const Cpu& state) {
        cpu_.write_integers(state);
        fpu_.write(state.fpu);
    }

    // An exception must not cross Unicorn's frames.
    static void hook(uc_struct*, u64 address, u32, void* context) {
        auto& engine = *static_cast<UnicornEngine*>(context);
        try {
            engine.before(static_cast<Address>(address));
        } catch (const std::exception&) {
            engine.error_ = std::current_exception();
            engine.cpu_.leave();
        }
    }

    [[gnu::noinline]] void pause(Address address, std::optional<Outcome> outcome = std::nullopt) {
        pause_ = {address, outcome};
        cpu_.leave();
    }

    [[gnu::always_inline]] void before(Address address) {
        if (is_approved_) [[unlikely]] {
            is_approved_ = false;
            return;
        }
        if (address == return_address) [[unlikely]]
            return pause(address, Outcome{});
        if (cpu_.is_worn() && address != current_) [[unlikely]] {
            is_renewing_ = true;
            return pause(address);
        }
        const Facts& facts = code_.at(address);
        if (!facts.has_run) [[unlikely]]
            note_first_run(facts, address);
        // The hook comes again for each turn of `rep`, and after a store into the running block.
        const bool is_again = std::exchange(current_, address) == address && facts.falls_through;
        if (steps_left_-- == 0 || (!is_again && observer_ != nullptr && !observer_->before(address, *this))) {
            return pause(address, Outcome{Reason::budget});
        }
        if (!facts.is_plain) examine(facts, address, is_again);
    }

    [[gnu::noinline]] void note_first_run(const Facts& facts, Address address) {
        facts.has_run = true;
        cpu_.note_code(address);
        cpu_.note_code(facts.instruction ? facts.instruction->next() - 1 : address);
    }

    [[gnu::noinline]] void examine(const Facts& facts, Address address, bool is_again) {
        if (facts.store && facts.treatment != Treatment::refuse && is_split_store(facts)) {
            ++corrections_[Deviation::split_store];
            return pause(address, Outcome{Reason::memory, facts.store->evaluate(cpu_)});
        }
        if (facts.x87 && facts.x87->memory && facts.treatment != Treatment::refuse && !is_again &&
            is_refused(*facts.x87)) {
            ++corrections_[Deviation::late_fault];
            return pause(address, Outcome{Reason::memory, facts.x87->memory->evaluate(cpu_)});
        }
        if (facts.treatment != Treatment::none && !is_again && !may_run(facts)) pause(address);
    }

    bool is_split_store(const Facts& facts) const {
        const Address address = facts.store->evaluate(cpu_);
        if (address % page_size + facts.store->size() <= page_size || memory_.can_write(address, facts.store->size()))
            return false;
        return !facts.instruction->is_repeated() || !memory_accesses(*facts.instruction, cpu()).empty();
    }

    bool is_refused(const X87Step& step) const {
        return !memory_.can_access(step.memory->evaluate(cpu_), step.memory->size(), step.stores);
    }

    bool has_most_negative_dividend(const Operation& instruction) const {
        const u32 unused_bits = 32 - instruction.operands[0].bits;
        return cpu_.general_register(lifter::reg::edx.number) << unused_bits == 0x80000000 &&
               cpu_.general_register(lifter::reg::eax.number) << unused_bits == 0;
    }

    bool may_run(const Facts& facts) {
        if (facts.treatment == Treatment::signed_divide) return !has_most_negative_dividend(*facts.instruction);
        if (facts.unpacked && !memory_.can_read(facts.unpacked->evaluate(cpu_), 8)) return false;
        if (facts.treatment == Treatment::mmx) {
            fpu_.follow_mmx(*facts.instruction);
            return true;
        }
        if (facts.treatment != Treatment::x87) return false;
        needs_replacing_ = !fpu_.follow(*facts.x87, facts.x87_deviation);
        if (needs_replacing_) return false;
        if (facts.x87->form->operands != lifter::X87Form::Operands::flags_compare) return true;
        const Flags flags = cpu_.flags();
        return !flags.of && !flags.sf && !flags.af;
    }

    std::optional<Outcome> attend(Result& result) {
        Cpu& state = result.cpu;
        if (std::exchange(is_renewing_, false)) {
            cpu_.renew();
            write(state);
            return std::nullopt;
        }
        const Facts& facts = code_.at(state.eip);
        if (facts.treatment == Treatment::refuse) {
            ++corrections_[Deviation::protection];
            return Outcome{Reason::protection};
        }
        if (facts.treatment == Treatment::intercept) {
            const Interception interception = intercept(environment_, facts.instruction, state, memory_, result.calls);
            if (interception.action == Interception::Action::stop) return interception.outcome;
            if (interception.action == Interception::Action::done) {
                write(state);
                return std::nullopt;
            }
        }
        if (facts.replaced) {
            const auto fault = run_replacement(*facts.replaced, *facts.instruction, state, memory_);
            // An instruction that only faults late is left to Unicorn if it does not fault.
            if (fault || *facts.replaced != Deviation::late_fault) ++corrections_[*facts.replaced];
            if (fault) return fault;
            is_approved_ = *facts.replaced == Deviation::late_fault;
        } else if (facts.treatment == Treatment::intercept) {
            is_approved_ = true;
        } else if (facts.treatment == Treatment::signed_divide) {
            // Dividing it by -1 kills Unicorn. One more overflows for every divisor too, so Unicorn still finds the
            // fault.
            ++state.eax;
            cpu_.write_integers(state);
            is_approved_ = has_raised_dividend_ = true;
        } else if (!needs_replacing_) {
            ++corrections_[Deviation::compare_flags];
            state.flags.of = state.flags.sf = state.flags.af = false;
            cpu_.write_integers(state);
            is_approved_ = true;
        } else {
            if (const auto fault = fpu_.replace(*facts.x87, state)) return fault;
            state.eip = facts.instruction->next();
        }
        if (!is_approved_) write(state);
        return std::nullopt;
    }

    // A fault belongs to the last instruction seen, unless that has sent control where nothing can be fetched.
    Outcome place_fault(const std::optional<Outcome>& fault, Cpu& state) const {
        if (!memory_.is_executable(state.eip)) return {Reason::memory, state.eip};
        state.eip = current_;
        return fault.value_or(Outcome{Reason::protection});
    }

    UnicornCpu cpu_{memory_, hook, this};
    UnicornFpu fpu_{cpu_, memory_, corrections_};
    CodeCache<Facts> code_{environment_, memory_};
    Observer* observer_ = nullptr;
    u64 steps_left_ = 0;
    Address current_ = 0;
    bool is_approved_ = false; // the next instruction has been attended to, and Unicorn may run it
    bool is_renewing_ = false;
    bool needs_replacing_ = false;
    bool has_raised_dividend_ = false;
    std::optional<Pause> pause_;
    std::exception_ptr error_;
};

} // namespace

std::unique_ptr<Engine> make_unicorn_engine(const Environment& environment) {
    return std::make_unique<UnicornEngine>(environment);
}

} // namespace podlift::harness
