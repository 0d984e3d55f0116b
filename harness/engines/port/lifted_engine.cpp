#include "harness/engines/port/lifted_engine.hpp"

#include <algorithm>
#include <iterator>

#include "harness/engines/port/hand_runner.hpp"
#include "harness/engines/port/own_image.hpp"
#include "harness/engines/symbols.hpp"
#include "harness/process/guard.hpp"
#include "runtime/page_tables.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

const PodliftPort& load_port(const std::filesystem::path& library) {
    const auto* port = static_cast<const PodliftPort*>(load_symbol(library, "podlift_port"));
    if (port == nullptr) throw Error("cannot load the port: its port.cpp has no PODLIFT_EXPORT");
    if (port->version != PodliftPort::current_version) {
        throw Error("the port has version {} of the interface, and this podlift knows version {}", port->version,
                    PodliftPort::current_version);
    }
    return *port;
}

PodliftHandPortHook* hook_of(const std::filesystem::path& library) {
    return static_cast<PodliftHandPortHook*>(load_symbol(library, "podlift_hand_port_hook"));
}

} // namespace

class LiftedEngine::HandSurroundings final : public SpaceSurroundings {
public:
    explicit HandSurroundings(LiftedEngine& engine) : SpaceSurroundings(engine.memory_), engine_(engine) {}

    Outcome check_store(Address address, u32 size) override {
        const Outcome outcome = SpaceSurroundings::check_store(address, size);
        const bool is_code = outcome.returned() && engine_.port_.holds_code(address, size);
        return is_code ? Outcome{Reason::code_write, address} : outcome;
    }

    Outcome call(const char* name, Cpu& cpu) override { return engine_.call(name, cpu); }

    void check(const podlift_checkpoint& checkpoint) override {
        const GuardPause pause;
        if (engine_.on_checkpoint) engine_.on_checkpoint(checkpoint);
    }

private:
    LiftedEngine& engine_;
};

std::chrono::milliseconds LiftedEngine::time_for(u64 instructions) {
    return std::chrono::milliseconds(500 + instructions / 500);
}

LiftedEngine::LiftedEngine(const Environment& environment, const std::filesystem::path& library)
    : LiftedEngine(environment, load_port(library), hook_of(library), own_image_of(library, environment.image)) {}

LiftedEngine::LiftedEngine(const Environment& environment, const PodliftPort& port, PodliftHandPortHook* hook,
                           std::unique_ptr<const lifter::Image> own_image)
    : Engine(environment, Space::Placement::anywhere, port.headroom, std::move(own_image)), port_(port), hook_(hook) {
    for (const auto& [address, stub] : environment.stubs) {
        const int routine = port.find((stub->is_import ? "import_" + stub->name : stub->name).c_str());
        if (routine < 0) continue;
        stub_routines_.push_back(routine);
        stubs_.push_back(stub);
    }
}

bool LiftedEngine::bind(const std::string& routine) {
    routine_ = port_.find(routine.c_str());
    return routine_ >= 0;
}

void LiftedEngine::loaded() {
    if (std::exchange(layout_version_, memory_.layout_version()) != memory_.layout_version()) {
        const auto [gone, added] = mapping_changes(mapped_, memory_.mappings());
        for (const Mapping& mapping : gone) port_.map(memory_.host(0), mapping.address, mapping.size, access::none);
        for (const Mapping& mapping : added) {
            port_.map(memory_.host(0), mapping.address, mapping.size,
                      (mapping.readable ? access::read : 0) | (mapping.writable ? access::write : 0) |
                          (mapping.executable ? access::execute : 0));
        }
        mapped_ = memory_.mappings();
    }

    // The port checks its own stores, but not those that were made before it started.
    if (std::exchange(setup_version_, memory_.setup_version()) != memory_.setup_version()) {
        patched_by_setup_.reset();
        for (const lifter::Segment& segment : environment_.image.segments) {
            for (Address page = segment.address; page != segment.end() && !patched_by_setup_; page += page_size) {
                if (!memory_.is_touched(page)) patched_by_setup_ = changed_code(page);
            }
        }
    }
    patched_by_case_.reset();
    for (const Address page : memory_.touched_pages()) {
        if (!patched_by_case_ && memory_.is_executable(page)) patched_by_case_ = changed_code(page);
    }
}

std::optional<Address> LiftedEngine::changed_code(Address page) const {
    if (!port_.holds_code(page, page_size)) return std::nullopt;
    for (const Address address : memory_.changes_to_image(page)) {
        if (port_.holds_code(address, 1)) return address;
    }
    return std::nullopt;
}

Result LiftedEngine::execute(u64 budget, Observer* observer) {
    Result result{.cpu = start_};
    if (const auto patched = patched_by_setup_ ? patched_by_setup_ : patched_by_case_) {
        result.outcome = {Reason::code_write, *patched};
        return result;
    }
    if (hand_runner) hand_runner->begin_call(start_);
    running_ = &result;
    observer_ = observer;
    tracer_.steps_left = budget_ = budget;
    steps_after_passing_.reset();
    report_all();
    stores_.clear();
    // An observer starts the time afresh at each mark. Only a repeated instruction is long, and its turns are cheap.
    constexpr u64 turns_in_time_of_a_step = 20;
    const Outcome failure = run_guarded(time_for(observer == nullptr ? budget : budget / turns_in_time_of_a_step),
                                        [this] { running_->outcome = run_routine(routine_, running_->cpu); });
    running_ = nullptr;
    result.outcome =
        failure.returned() ? tell_import_from_fault(environment_, result.outcome, result.cpu.eip) : failure;
    return result;
}

void LiftedEngine::report_all() {
    tracer_.is_quiet = nullptr;
    tracer_.storing = observer_ == nullptr ? nullptr : on_store;
}

void LiftedEngine::pass_over(u64 instructions) {
    static const auto all = [] {
        Meddler::Quiet quiet;
        quiet.fill(true);
        return quiet;
    }();
    instructions = std::min(instructions, tracer_.steps_left);
    steps_after_passing_ = std::exchange(tracer_.steps_left, instructions) - instructions;
    tracer_.is_quiet = all.data();
    tracer_.storing = nullptr;
}

Outcome LiftedEngine::run_routine(int routine, Cpu& cpu) {
    const PodliftReplacements stubs{this, stub_routines_.data(), stub_routines_.size(), on_stub};
    if (hook_ != nullptr) *hook_ = {this, on_hand_port};
    Outcome outcome;
    // If nothing follows it, a traced build runs as any other does, with a time limit and no count of steps.
    const Tracer* const tracer = observer_ != nullptr || meddler != nullptr ? &tracer_ : nullptr;
    port_.run(routine, memory_.host(0), &cpu, tracer, stubs.count == 0 ? nullptr : &stubs, &outcome);
    return outcome;
}

bool LiftedEngine::replace(const std::string& routine, std::function<Outcome(Cpu&)> code) {
    const int number = port_.find(routine.c_str());
    if (number < 0) return false;
    stub_routines_.push_back(number);
    replacements_.push_back(std::move(code));
    return true;
}

void LiftedEngine::serve(Address entry, std::function<Outcome(Cpu&)> code) { served_[entry] = std::move(code); }

void LiftedEngine::use_own_import_bodies(const ImportBodies& bodies) {
    own_import_bodies_ = &bodies;
    for (const auto& [address, stub] : environment_.stubs) {
        const auto place = std::ranges::find(stubs_, stub);
        if (place == stubs_.end() || (!bodies.contains(address) && environment_.body_at(address) == nullptr)) continue;
        stub_routines_.erase(stub_routines_.begin() + (place - stubs_.begin()));
        stubs_.erase(place);
    }
    // A worker that is confined later can open no library.
    for (const auto& [address, body] : bodies) body.function();
}

Outcome LiftedEngine::run_hand_port(HandFunction function, Cpu& cpu, u16 pops) {
    HandSurroundings surroundings(*this);
    return run_hand_function(function, pops, surroundings, cpu);
}

Outcome LiftedEngine::run_import(const lifter::StubEntry& import, const HandCode& body, u16 pops, Cpu& cpu) {
    HandFunction function = nullptr;
    {
        const GuardPause pause;
        if (running_->calls.size() > budget_) return {Reason::budget};
        running_->calls.push_back(recorded_call(import, cpu, memory_));
        function = body.function();
    }
    return run_hand_port(function, cpu, pops);
}

Outcome LiftedEngine::call(const char* routine, Cpu& cpu) {
    int number = port_.find(routine);
    if (number < 0) {
        const GuardPause pause;
        number = port_.find((std::string("import_") + routine).c_str());
    }
    return number < 0 ? Outcome{Reason::unknown_target} : run_routine(number, cpu);
}

bool LiftedEngine::on_instruction(void* context, Cpu* cpu) {
    auto& engine = *static_cast<LiftedEngine*>(context);
    const GuardPause pause;
    if (const auto steps = std::exchange(engine.steps_after_passing_, std::nullopt)) {
        engine.tracer_.steps_left = *steps;
        engine.report_all();
    }
    if (engine.meddler != nullptr) {
        const Meddler::Quiet* const quiet = engine.meddler->before(*cpu);
        engine.tracer_.is_quiet = quiet == nullptr || engine.observer_ != nullptr ? nullptr : quiet->data();
    }
    const bool goes_on = engine.tracer_.steps_left-- != 0 &&
                         (engine.observer_ == nullptr || engine.observer_->before(cpu->eip, PausedCpu(*cpu)));
    engine.stores_.clear();
    return goes_on;
}

void LiftedEngine::on_store(void* context, Address address, u32 size) {
    auto& stores = static_cast<LiftedEngine*>(context)->stores_;
    const GuardPause pause;
    // The turns of a string instruction are one store. An endless loop must not fill memory, nor keep the guard away.
    if (!stores.empty() &&
        (address == stores.back().address + stores.back().size || address + size == stores.back().address)) {
        stores.back() = {std::min(address, stores.back().address), stores.back().size + size, false, true};
    } else if (stores.size() < 100'000) {
        stores.push_back({address, size, false, true});
    } else {
        stop(Reason::budget);
    }
}

void LiftedEngine::on_stub(void* context, std::size_t which, Cpu* cpu, Outcome* outcome) {
    auto& engine = *static_cast<LiftedEngine*>(context);
    if (which >= engine.stubs_.size()) {
        *outcome = engine.replacements_[which - engine.stubs_.size()](*cpu);
        return;
    }
    if (const HandCode* body = engine.environment_.body_at(cpu->eip)) {
        *outcome = engine.run_import(*engine.stubs_[which], *body, engine.stubs_[which]->pops, *cpu);
        return;
    }
    const GuardPause pause;
    const bool is_endless = engine.running_->calls.size() > engine.budget_;
    *outcome = is_endless ? Outcome{Reason::budget}
                          : run_stub(*engine.stubs_[which], *cpu, engine.memory_, engine.running_->calls).outcome;
}

bool LiftedEngine::on_hand_port(void* context, Address entry, u16 pops, Cpu* cpu, Outcome* outcome) {
    auto& engine = *static_cast<LiftedEngine*>(context);
    if (const auto served = engine.served_.find(entry); served != engine.served_.end()) {
        *outcome = served->second(*cpu);
        return true;
    }
    if (engine.own_import_bodies_ == nullptr || !engine.own_import_bodies_->contains(entry)) return false;
    const HandCode& body = engine.own_import_bodies_->at(entry);
    const auto import = engine.environment_.stubs.find(entry);
    *outcome = import == engine.environment_.stubs.end() ? engine.run_hand_port(body.function(), *cpu, pops)
                                                         : engine.run_import(*import->second, body, pops, *cpu);
    return true;
}

} // namespace podlift::harness
