#include "harness/tools/fuzz/constant_inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <unordered_set>

#include "harness/compare/describe.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/inputs/automatic/findings.hpp"
#include "harness/process/pool.hpp"
#include "harness/trace/event_stream.hpp"
#include "lifter/analysis/interface.hpp"

namespace podlift::harness {
namespace {

// Later cases are looked at only while some input has yet to vary.
constexpr u64 cases_always_watched = 50, max_cases = 20'000, max_steps = 50'000'000;

class InputWatch final : public EventStream {
public:
    InputWatch(const Subject& subject, const Environment& environment, Address ported)
        : EventStream(environment), subject_(subject), ported_(ported) {
        lifter::Interfaces interfaces(subject.program());
        const lifter::Interface& interface = interfaces.of(ported);
        for (const std::string& name : lifter::location_names(interface.reads, interface.stack_reads)) {
            if (const auto location = lifter::parse_location(name); location && name != "esp")
                arguments_.push_back(*location);
        }
        x87_inputs_ = subject.program().functions.at(ported).x87_depth.value_or(lifter::X87Depth()).inputs;
    }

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

    void begin_call(const Case& start, std::size_t call, const Space& memory) override {
        EventStream::begin_call(start, call, memory);
        entry_esp_.reset();
    }

    bool before(Address address, const Paused& engine) override {
        EventStream::before(address, engine);
        ++steps;
        if (entry_esp_ && engine.general_register(lifter::reg::esp.number) > *entry_esp_) entry_esp_.reset();
        if (address == ported_ && !entry_esp_) enter(engine.cpu());
        return true;
    }

    void on_event(const Event& event, const Paused&) override {
        if (!entry_esp_) return;
        for (const MemoryAccess& access : event.accesses) {
            if (access.read && !written_.contains(access.address)) note_read(event, access);
            if (access.written) written_.insert(access.address);
        }
    }

    void enter(const Cpu& cpu) {
        entry_esp_ = cpu.esp;
        for (const Mapping& mapping : memory().mappings()) {
            const ByteRange range = ByteRange::at(mapping.address, mapping.size);
            if (!mapping.executable && range.contains(cpu.esp)) stack_ = range;
        }
        written_.clear();
        for (const lifter::Location& location : arguments_) {
            const u32 value = value_at(location, cpu, memory());
            // Buffers lie at the same addresses in every case, which hides nothing.
            if (is_buffer(value)) {
                arguments_seen_[location.name].reset();
            } else {
                note(arguments_seen_, location.name, hex(value));
            }
        }
        for (int i = 0; i < x87_inputs_; ++i) note(arguments_seen_, fmt::format("st{}", i), float_text(cpu.fpu.st(i)));
    }

    void note_read(const Event& event, const MemoryAccess& access) {
        const Address place = access.address;
        const u32 size = std::min(access.operand->size(), 8U);
        const bool is_global = access.operand->memory.is_fixed(),
                   is_in_image = !subject_.image().bytes_at(place).empty();
        if (stack_.contains(place) || (is_in_image && !is_global) || !memory().can_write(place, size)) return;
        u64 value = 0;
        std::memcpy(&value, event.bytes_read(access).data(), size);
        note(reads_seen_, {is_global, is_global ? place : event.address, size}, value);
    }

    bool is_buffer(u64 value) const {
        return value <= ~Address{0} && memory().can_read(value, 1) && !memory().is_executable(value);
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
    Address ported_;
    ByteRange stack_;
    std::vector<lifter::Location> arguments_;
    int x87_inputs_ = 0;

    std::optional<Address> entry_esp_;                                 // while the routine runs
    std::unordered_set<Address> written_;                              // by this call of it
    std::map<std::string, std::optional<std::string>> arguments_seen_; // empty once a value has varied
    std::map<ReadKey, std::optional<u64>> reads_seen_;
};

} // namespace

std::vector<std::string> constant_inputs(const Subject& subject, const ListedRoutine& routine,
                                         const CaseOptions& source, u64 cases, Address ported) {
    return in_worker([&] {
        const Environment environment = subject.environment_for(routine);
        CaseSource maker(subject, routine, source);
        const auto engine = make_unicorn_engine(environment);
        InputWatch watch(subject, environment, ported);
        for (u64 index = 0; index < std::min(cases, max_cases) && watch.steps < max_steps; ++index) {
            if (index >= cases_always_watched && watch.constants().empty()) break;
            engine->run(maker.make(index), routine.entry->budget, &watch);
        }
        return watch.constants();
    });
}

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
