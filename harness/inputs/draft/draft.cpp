#include "harness/inputs/draft/draft.hpp"

#include <algorithm>
#include <iterator>

#include "support/error.hpp"
#include "support/files.hpp"
#include "support/spelling.hpp"
#include "x87/words.hpp"

namespace podlift::harness {

namespace {

constexpr unsigned esp_number = 4;
constexpr unsigned max_calls = 10'000, max_watches = 10'000;

u64 seed_for(u64 seed, std::string_view name) {
    u64 state = scramble(seed + golden_gamma);
    for (const u8 letter : name) state = scramble(state + golden_gamma + letter);
    return state;
}

Cpu to_cpu(const CallInputs& inputs, Address entry, u16 control_word, u64 junk) {
    Cpu cpu{.eip = entry, .flags = Flags::unpack(junk & eflags::arithmetic)};
    for (unsigned i = 0; i < 8; ++i) cpu.*general_registers[i].member = inputs.registers[i];
    cpu.fpu.control = x87::as_loaded(control_word);
    set_stack(cpu.fpu, inputs.x87_stack);
    return cpu;
}

} // namespace

void check_argument_room(std::size_t size) {
    if (size > Layout::argument_room) throw Error("the stack arguments are over {} bytes", Layout::argument_room);
}

void CallInputs::assign(const lifter::Location& location, u32 value) {
    u32& whole = registers[location.number];
    whole = (whole & ~location.mask()) | (value << location.shift & location.mask());
    assigned[location.number] |= location.mask();
}

Draft::Draft(const lifter::Image& image, const lifter::Manifest& manifest, const lifter::RoutineEntry& entry,
             const GeneratorOptions& options, CallRunner runner)
    : image_(image),
      manifest_(manifest),
      entry_(entry),
      options_(options),
      runner_(std::move(runner)),
      routine_seed_(seed_for(options.seed, entry.name)),
      junk_(routine_seed_),
      entry_point_(entry.enter_at ? routine_address(*entry.enter_at) : address_of(entry)),
      random(junk_.next()),
      memory(image, junk_.next() | 1, options) {
    inputs_ = with_junk({});
}

void Draft::finish_setup() {
    memory.finish_setup();
    from_setup_ = inputs_;
    setup_watches_ = case_.watches;
    setup_junk_ = case_.junk;
}

void Draft::start_case(u64 index) {
    junk_ = Random(scramble(routine_seed_ ^ scramble(index + golden_gamma)));
    random = Choices(junk_.next(), options_.choices);
    const u16 drawn = entry_.control_words[junk_.up_to(entry_.control_words.size() - 1)];
    control_word_ = options_.control_word.value_or(drawn);
    case_ = {
        .routine = entry_.name, .seed = options_.seed, .index = index, .watches = setup_watches_, .junk = setup_junk_};
    finished_calls_ = 0;
    assigned_in_case_ = from_setup_.assigned;
    memory.start_case();
    start_call();
}

CallInputs Draft::with_junk(CallInputs inputs) {
    for (unsigned i = 0; i < 8; ++i) {
        const u32 rest = i == esp_number ? memory.layout().entry_esp() : static_cast<u32>(junk_.next());
        inputs.registers[i] = (inputs.registers[i] & inputs.assigned[i]) | (rest & ~inputs.assigned[i]);
    }
    return inputs;
}

void Draft::start_call() {
    inputs_ = with_junk(from_setup_);
    memory.store(inputs_.registers[esp_number] + 4, inputs_.arguments);
    inputs_.arguments.clear(); // a case's own arguments replace the set-up's
}

void Draft::finish_call() {
    const std::array<u32, 8> values = inputs_.registers, assigned = inputs_.assigned;
    for (unsigned i = 0; i < 8; ++i) {
        inputs_.registers[i] = values[source_of_register_[i]];
        inputs_.assigned[i] = assigned[source_of_register_[i]];
    }
    const Cpu cpu = to_cpu(inputs_, entry_point_, control_word_, junk_.next());
    memory.store(cpu.esp, dword_patch(cpu.esp, return_address).bytes);
    if (options_.notes_junk) {
        auto& unset = case_.junk.unset_bits.emplace_back();
        std::ranges::transform(inputs_.assigned, unset.begin(), std::bit_not());
        unset[esp_number] = 0;
    }
    if (finished_calls_++ == 0) {
        case_.cpu = cpu;
        case_.memory.patches = memory.patches();
    } else {
        case_.next_calls.push_back({cpu, memory.patches()});
    }
}

void Draft::start_next_call() {
    if (memory.in_setup()) throw Error("again() belongs in `inputs`, not in `setup`");
    if (finished_calls_ + 1 == max_calls) throw Error("a case can have at most {} calls", max_calls);
    finish_call();
    memory.start_next_call();
    start_call();
}

Case Draft::finish_case() {
    finish_call();
    case_.setup = memory.shared();
    case_.memory.regions = memory.case_regions();
    return std::move(case_);
}

Address Draft::add_buffer(u64 size, u32 alignment) {
    const Address address = memory.add_buffer(size, alignment, junk_.next() | 1);
    if (options_.notes_junk) case_.junk.buffers.push_back(ByteRange::at(address, size));
    return address;
}

void Draft::map(Address address, u32 size) {
    memory.map(address, size, junk_.next() | 1);
    if (options_.notes_junk) case_.junk.buffers.push_back(ByteRange::at(address, size));
}

u32 Draft::read_register(const lifter::Location& location) const {
    return location.extract(inputs_.registers[location.number]);
}

void Draft::assign_register(const lifter::Location& location, u32 value) {
    if (location.number == esp_number && !inputs_.arguments.empty()) throw Error("assign esp before calling stack()");
    inputs_.assign(location, value);
    assigned_in_case_[location.number] |= location.mask();
}

bool Draft::is_assigned(const lifter::Location& location) const {
    return (assigned_in_case_[location.number] & location.mask()) != 0;
}

void Draft::exchange_registers(const lifter::Location& first, const lifter::Location& second) {
    if (!memory.in_setup()) throw Error("exchange() belongs in `setup`, not in `inputs`");
    if (first.bits != 32 || second.bits != 32 || first.number == esp_number || second.number == esp_number)
        throw Error("exchange() takes whole registers other than esp");
    std::swap(source_of_register_[first.number], source_of_register_[second.number]);
}

void Draft::add_arguments(std::span<const u8> bytes) {
    Bytes& arguments = inputs_.arguments;
    check_argument_room(arguments.size() + bytes.size());
    memory.store(inputs_.registers[esp_number] + 4 + arguments.size(), bytes);
    arguments.insert(arguments.end(), bytes.begin(), bytes.end());
}

// The stack's own junk is shared, so it would give every case the same arguments.
void Draft::add_junk_arguments() {
    if (!from_setup_.arguments.empty() || from_setup_.assigned[esp_number] != 0) return;
    std::array<u8, 64> junk{};
    fill_junk(junk_.next() | 1, 0, junk);
    add_arguments(junk);
}

void Draft::watch(Watch watched) {
    if (case_.watches.size() == max_watches) throw Error("a case can have at most {} watches", max_watches);
    for (u64 offset = 0; offset < watched.size; offset += page_size - (watched.address + offset) % page_size) {
        u8 byte = 0;
        memory.load(watched.address + offset, {&byte, 1});
    }
    case_.watches.push_back(std::move(watched));
}

const lifter::RoutineEntry& Draft::routine(std::string_view name) const {
    if (const lifter::RoutineEntry* entry = manifest_.find(name)) return *entry;
    std::vector<std::string> names(manifest_.routines.size());
    std::ranges::transform(manifest_.routines, names.begin(), &lifter::RoutineEntry::name);
    throw Error("unknown routine '{}'{}", name, nearest_hint(name, names));
}

Address Draft::address_of(const lifter::RoutineEntry& entry) const {
    try {
        return lifter::locate(entry, image_);
    } catch (const Error&) {
        if (!dry_run()) throw;
        return entry.address.value_or(0);
    }
}

const std::string& Draft::file(const std::string& name) {
    const auto path = manifest_.files.find(name);
    if (path == manifest_.files.end()) {
        std::vector<std::string> names;
        for (const auto& [known, place] : manifest_.files) names.push_back(known);
        throw Error("`files` under [binary] has no '{}'{}", name, nearest_hint(name, names));
    }
    if (!files_.contains(name)) files_[name] = read_file(path->second);
    return files_.at(name);
}

// A routine that is not listed runs as this entry's own cases do.
Cpu Draft::call_address(Address address, const CallInputs& inputs) {
    const auto listed = std::ranges::find(manifest_.routines, address, &lifter::RoutineEntry::address);
    if (listed != manifest_.routines.end()) return call(*listed, inputs);
    return call({.name = hex(address),
                 .address = address,
                 .budget = std::max(entry_.budget, lifter::RoutineEntry().budget),
                 .control_words = entry_.control_words},
                inputs);
}

Cpu Draft::call(const lifter::RoutineEntry& callee, const CallInputs& inputs) {
    if (finished_calls_ != 0) throw Error("call() cannot follow again(): memory then depends on the engine");
    if (dry_run()) return {};

    const u16 control_word = inputs.control_word.value_or(callee.control_words.front());
    Case start{.routine = callee.name, .seed = options_.seed, .index = case_.index};
    const CallInputs complete = with_junk(inputs);
    start.cpu = to_cpu(complete, address_of(callee), control_word, junk_.next());
    memory.describe(start);
    Patch frame = dword_patch(start.cpu.esp, return_address);
    std::ranges::copy(inputs.arguments, std::back_inserter(frame.bytes));
    start.memory.patches.push_back(std::move(frame));

    const SetupCallResult effect = runner_(start, callee);
    for (const Patch& change : effect.changes) {
        if (!memory.layout().stack().contains(change.address)) memory.store(change.address, change.bytes);
    }
    return effect.cpu;
}

} // namespace podlift::harness
