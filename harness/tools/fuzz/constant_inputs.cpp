#include "harness/tools/fuzz/constant_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <unordered_set>

#include "harness/cases/layout.hpp"
#include "harness/compare/describe.hpp"
#include "harness/engines/code_cache.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/process/pool.hpp"
#include "lifter/analysis/interface.hpp"

namespace podlift::harness {
namespace {

// Later cases are looked at only while some input has yet to vary.
constexpr u64 cases_always_watched = 50, max_cases = 20'000, max_steps = 50'000'000;

struct Accesses {
    struct Operand {
        AddressFormula formula;
        bool is_read, is_written, is_global;
    };

    Accesses(const Environment&, Address, const std::optional<lifter::Operation>& instruction) {
        if (!instruction) return;
        for (const lifter::Operand& operand : instruction->operands) {
            if (!operand.is_accessed) continue;
            operands.push_back({AddressFormula(*instruction, operand), operand.is_read, operand.is_written,
                                operand.memory.is_fixed()});
        }
    }

    std::vector<Operand> operands;
};

class InputWatch final : public Observer {
public:
    InputWatch(const Subject& subject, const Environment& environment, Space& memory, Address ported)
        : subject_(subject), memory_(memory), code_(environment, memory), ported_(ported), layout_(subject.image()) {
        lifter::Interfaces interfaces(subject.program());
        const lifter::Interface& interface = interfaces.of(ported);
        for (const std::string& name : lifter::location_names(interface.reads, interface.stack_reads)) {
            if (const auto location = lifter::parse_location(name); location && name != "esp")
                arguments_.push_back(*location);
        }
        x87_inputs_ = subject.program().functions.at(ported).x87_depth.value_or(lifter::X87Depth()).inputs;
    }

    bool before(Address address, const Paused& engine) override {
        ++steps;
        if (entry_esp_ && engine.general_register(lifter::reg::esp.number) > *entry_esp_) entry_esp_.reset();
        if (address == ported_ && !entry_esp_) enter(engine.cpu());
        if (!entry_esp_) return true;
        for (const Accesses::Operand& operand : code_.at(address).operands) {
            const Address place = operand.formula.evaluate(engine);
            if (operand.is_read && !written_.contains(place)) note_read(address, operand, place);
            if (operand.is_written) written_.insert(place);
        }
        return true;
    }

    void begin_call() { entry_esp_.reset(); }

    std::vector<std::string> constants() const {
        std::vector<std::string> found;
        for (const auto& [location, value] : arguments_seen_) {
            if (value) found.push_back(fmt::format("{} = {}", location, *value));
        }
        for (const auto& [key, value] : reads_seen_) {
            if (value && !is_buffer(*value) && !is_literal(key, *value))
                found.push_back(fmt::format("{} = {:#x}", name_of(key), *value));
        }
        return found;
    }

    u64 steps = 0;

private:
    // A global, or all that one instruction loads from buffers.
    struct ReadKey {
        bool is_global = false;
        Address address = 0;
        u32 size = 0;

        auto operator<=>(const ReadKey&) const = default;
    };

    template <class Key, class Value>
    static void note(std::map<Key, std::optional<Value>>& seen, const Key& key, const Value& value) {
        std::optional<Value>& only = seen.try_emplace(key, value).first->second;
        if (only != value) only.reset();
    }

    void enter(const Cpu& cpu) {
        entry_esp_ = cpu.esp;
        written_.clear();
        for (const lifter::Location& location : arguments_) {
            const u32 value = value_at(location, cpu, memory_);
            // Buffers lie at the same addresses in every case, which hides nothing.
            if (is_buffer(value)) {
                arguments_seen_[location.name].reset();
            } else {
                note(arguments_seen_, location.name, hex(value));
            }
        }
        for (int i = 0; i < x87_inputs_; ++i) note(arguments_seen_, fmt::format("st{}", i), float_text(cpu.fpu.st(i)));
    }

    void note_read(Address instruction, const Accesses::Operand& operand, Address place) {
        const u32 size = std::min(operand.formula.size(), 8U);
        const bool is_in_image = !subject_.image().bytes_at(place).empty();
        u64 value = 0;
        if (place - layout_.stack_bottom() < Layout::stack_size || (is_in_image && !operand.is_global) ||
            !memory_.can_write(place, size) || !memory_.read(place, {reinterpret_cast<u8*>(&value), size}))
            return;
        note(reads_seen_, {operand.is_global, operand.is_global ? place : instruction, size}, value);
    }

    bool is_buffer(u64 value) const {
        return value - layout_.stack_bottom() < Layout::window_size && memory_.can_read(value, 1);
    }

    const std::string* global_at(Address address) const {
        const auto& globals = subject_.manifest().globals;
        const auto found = std::ranges::find(globals, address, [](const auto& global) { return global.second; });
        return found == globals.end() ? nullptr : &found->first;
    }

    // Compilers of the time keep their constants among the variables.
    bool is_literal(const ReadKey& key, u64 value) const {
        if (!key.is_global || value == 0 || global_at(key.address) != nullptr) return false;
        const auto in_file = subject_.image().read(key.address, key.size);
        return in_file && std::memcmp(in_file->data(), &value, key.size) == 0;
    }

    std::string name_of(const ReadKey& key) const {
        if (!key.is_global) return fmt::format("load@{:#x}", key.address);
        const std::string* const name = global_at(key.address);
        return name != nullptr ? *name : fmt::format("[{:#x}]", key.address);
    }

    const Subject& subject_;
    Space& memory_;
    CodeCache<Accesses> code_;
    Address ported_;
    Layout layout_;
    std::vector<lifter::Location> arguments_;
    int x87_inputs_ = 0;

    std::optional<Address> entry_esp_;                                 // while the routine runs
    std::unordered_set<Address> written_;                              // by this call of it
    std::map<std::string, std::optional<std::string>> arguments_seen_; // empty once a value has varied
    std::map<ReadKey, std::optional<u64>> reads_seen_;
};

} // namespace

std::vector<std::string> constant_inputs(const Subject& subject, const Routine& routine, const CaseOptions& source,
                                         u64 cases, Address ported) {
    return in_worker([&] {
        const Environment environment = subject.environment_for(routine);
        CaseSource maker(subject, routine, source);
        const auto engine = make_unicorn_engine(environment);
        InputWatch watch(subject, environment, engine->memory(), ported);
        for (u64 index = 0; index < std::min(cases, max_cases) && watch.steps < max_steps; ++index) {
            if (index >= cases_always_watched && watch.constants().empty()) break;
            const Case start = maker.make(index);
            for (std::size_t call = 0; call <= start.next_calls.size(); ++call) {
                watch.begin_call();
                engine->load(start, call);
                if (!engine->execute(routine.entry->budget, &watch).outcome.returned()) break;
            }
        }
        return watch.constants();
    });
}

} // namespace podlift::harness
