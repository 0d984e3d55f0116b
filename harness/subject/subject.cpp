#include "harness/subject/subject.hpp"

#include <algorithm>

#include "harness/inputs/automatic/callbacks.hpp"
#include "harness/snapshot/snapshot.hpp"
#include "harness/subject/hand_compiler.hpp"
#include "lifter/analysis/stack_arguments.hpp"
#include "support/error.hpp"
#include "support/files.hpp"
#include "x87/words.hpp"

namespace podlift::harness {
namespace {

using lifter::RoutineEntry;
using enum Obstacle::Kind;

// Zeros and int3 are what linkers leave between routines.
bool is_padding(std::span<const u8> bytes) {
    bytes = bytes.first(std::min<std::size_t>(bytes.size(), 8));
    return std::ranges::all_of(bytes, [&](u8 byte) { return byte == bytes[0] && (byte == 0 || byte == 0xcc); });
}

void add_mode_of(u16 word, std::vector<u16>& words) {
    const auto has_that_mode = [&](u16 other) {
        return x87::precision_of(other) == x87::precision_of(word) && x87::rounding_of(other) == x87::rounding_of(word);
    };
    if (std::ranges::none_of(words, has_that_mode)) words.push_back(word);
}

ListedRoutine locate_routine(const RoutineEntry& entry, const lifter::Image& image) {
    ListedRoutine routine{&entry};
    try {
        const Address address = lifter::locate(entry, image);
        if (is_padding(image.bytes_at(address))) throw Error("absent: there is no code at {:#x}", address);
        routine.address = address;
    } catch (const Error& problem) {
        const auto is_its_symbol = [&](const lifter::Symbol& symbol) { return symbol.name == entry.symbol; };
        const bool is_mistyped = entry.address && image_address_lacking_prefix(*entry.address, image);
        const bool is_there = is_mistyped || std::ranges::any_of(image.symbols, is_its_symbol);
        routine.obstacle = {is_there && !entry.not_placed ? error : skipped, problem.what()};
    }
    return routine;
}

} // namespace

Subject::Subject(lifter::Manifest manifest, lifter::Image image, const std::vector<std::string>& names,
                 const std::optional<std::filesystem::path>& snapshot)
    : manifest_(std::move(manifest)), image_(std::move(image)), learned_(lifter::read_learned(manifest_, image_)) {
    for (RoutineEntry& entry : manifest_.routines) {
        if (!entry.has_control_words && image_.format == lifter::ImageFormat::elf)
            entry.control_words = {lifter::linux_control_word};
        if (const auto address = locate_routine(entry, image_).address)
            named_.push_back({entry.name, *address, entry.signature});
    }
    for (const RoutineEntry& entry : manifest_.routines) all_routines_.push_back(place(entry));
    for (const RoutineEntry* entry : manifest_.select(names))
        routines_.push_back(all_routines_.at(entry - manifest_.routines.data()));
    if (snapshot) snapshot_ = std::make_shared<Snapshot>(*snapshot, image_);
    recover();
    compile_import_bodies();
    const auto needs_callbacks = [&](const ListedRoutine& listed) {
        const ListedRoutine* const direct = direct_call_of(listed);
        const ListedRoutine& routine = direct != nullptr && listed.entry->searches ? *direct : listed;
        return !routine.obstacle && !routine.entry->inputs && program_.functions.contains(routine.start) &&
               automatic::may_call_back(program_, routine.start);
    };
    if (std::ranges::none_of(all_routines_, needs_callbacks)) return;
    automatic::add_callbacks(image_, program_);
    recover();
}

const ListedRoutine& Subject::variant_of(const ListedRoutine& routine, RoutineEntry entry) const {
    const bool is_direct = routine.is_direct || (routine.entry->enter_at && !entry.enter_at);
    ListedRoutine& variant = variants_.emplace_back(place(variant_entries_.emplace_back(std::move(entry))));
    variant.is_direct = is_direct;
    return variant;
}

const ListedRoutine* Subject::direct_call_of(const ListedRoutine& routine) const {
    if (routine.obstacle || !routine.entry->enter_at) return nullptr;
    RoutineEntry entry = *routine.entry;
    entry.enter_at.reset();
    entry.inputs.reset();
    entry.expect.clear();
    return &variant_of(routine, std::move(entry));
}

void Subject::select_direct_calls() {
    for (ListedRoutine& routine : routines_) {
        if (const ListedRoutine* direct = direct_call_of(routine)) routine = *direct;
    }
}

std::optional<Address> Subject::address_of(std::string_view name) const {
    const auto found = std::ranges::find(named_, name, &lifter::NamedEntry::name);
    return found == named_.end() ? std::nullopt : std::optional(found->address);
}

ListedRoutine Subject::place(const RoutineEntry& entry) const {
    ListedRoutine routine = locate_routine(entry, image_);
    if (routine.obstacle) return routine;
    routine.start_name = entry.enter_at.value_or(entry.name);
    routine.start = address_of(routine.start_name).value_or(0);
    if (entry.lift_only) {
        routine.obstacle = {skipped, "lift only: " + *entry.lift_only};
    } else if (routine.start == 0) {
        routine.obstacle = {
            skipped, fmt::format("absent: it is entered through {}, which is not in this binary", routine.start_name)};
    }
    return routine;
}

void Subject::learn(const lifter::CodeHints& lessons) {
    learned_.merge(lessons);
    recover();
}

std::set<Address> Subject::entries_of(const std::vector<ListedRoutine>& routines) const {
    std::set<Address> entries;
    for (const ListedRoutine& routine : routines) {
        if (routine.address) entries.insert(*routine.address);
        if (routine.obstacle) continue;
        entries.insert(routine.start);
        for (const auto& [address, stub] : environment_for(routine).stubs) entries.insert(address);
    }
    return entries;
}

void Subject::recover() {
    std::set<Address> boundaries;
    for (const lifter::NamedEntry& named : named_) boundaries.insert(named.address);
    try {
        const std::set<Address> entries = entries_of(has_whole_program_ ? all_routines_ : routines_);
        program_ = lifter::recover_program(image_, entries, boundaries, manifest_.hints, learned_);
    } catch (const Error&) {
        if (!has_whole_program_ || routines_.size() == all_routines_.size()) throw;
        has_whole_program_ = false;
        return recover();
    }
    flag_uses_.reset();
    describe_imports();
    if (snapshot_) snapshot_->fit_to(program_);
}

const lifter::FlagPlan::Uses& Subject::flag_uses() const {
    if (!flag_uses_) flag_uses_ = lifter::FlagPlan(program_).in_any_function();
    return *flag_uses_;
}

void Subject::describe_imports() {
    constexpr u32 max_recorded_dwords = 255;
    for (const lifter::Import& import : image_.imports) {
        const auto table = std::ranges::find(manifest_.imports, import.name, &lifter::StubEntry::name);
        const bool is_port =
            image_.has_io_privilege && (import.name == lifter::port_in_name || import.name == lifter::port_out_name);
        if (!import.stubbed || (table == manifest_.imports.end() && !is_port)) continue;
        lifter::StubEntry& stub = imports_[import.address] =
            table != manifest_.imports.end() ? *table
                                             : lifter::StubEntry{.name = import.name, .returns = 0, .is_import = true};
        if (stub.has_stack || is_port) continue;
        stub.stack = stub.pops != 0 ? stub.pops / 4 : lifter::count_stack_arguments(program_, import.address);
        stub.stack = std::min(stub.stack, max_recorded_dwords);
    }
}

// Engines are made in workers, which must find the libraries ready. A problem shows when a case comes to the import.
void Subject::compile_import_bodies() {
    hand_compiler_ = std::make_shared<HandCompiler>(data_dir());
    for (const auto& [address, body] : hand_port_files(false))
        import_bodies_[address] = hand_compiler_->code_of(body.file, lifter::hand_port_symbol(body.name));
}

lifter::HandPortFiles Subject::hand_port_files(bool includes_routines) const {
    lifter::HandPortFiles files;
    for (const auto& [address, stub] : imports_) {
        if (stub.hand_port) files[address] = {stub.name, *stub.hand_port, stub.pops};
    }
    for (const ListedRoutine& routine : all_routines_) {
        if (includes_routines && routine.address && routine.entry->hand_port)
            files.try_emplace(*routine.address, routine.name(), *routine.entry->hand_port);
    }
    return files;
}

lifter::Port Subject::lift(const lifter::Program& part, lifter::PortOptions options) const {
    options.hand_ports = hand_port_files(options.replaces_routines);
    for (const ListedRoutine& routine : all_routines_) {
        if (!routine.address || !program_.functions.contains(*routine.address)) continue;
        std::vector<u16> words = routine.entry->control_words;
        if (options.further_control_word) words.push_back(*options.further_control_word);
        for (const Address entry : program_.call_tree(*routine.address)) {
            for (const u16 word : words) add_mode_of(word, options.control_words[entry]);
        }
    }
    return lifter::emit_port(image_, part, named_, manifest_.globals, options);
}

lifter::Program Subject::selected_program() const {
    std::set<Address> entries = entries_of(routines_);
    for (const lifter::Import& import : image_.imports) {
        if (import.stubbed) entries.insert(import.address);
    }
    lifter::Program selected;
    for (std::vector<Address> waiting(entries.begin(), entries.end()); !waiting.empty();) {
        const lifter::Function& function = program_.functions.at(waiting.back());
        waiting.pop_back();
        if (!selected.functions.emplace(function.entry, function).second) continue;
        for (const Address address : function.body) selected.sites.emplace(address, program_.sites.at(address));
        waiting.insert(waiting.end(), function.callees.begin(), function.callees.end());
        waiting.insert(waiting.end(), function.tail_callees.begin(), function.tail_callees.end());
    }
    return selected;
}

bool Subject::has_x87(const std::set<Address>& functions) const {
    return std::ranges::any_of(functions, [&](Address entry) { return program_.functions.at(entry).has_x87; });
}

Environment Subject::environment_for(const ListedRoutine& routine) const {
    Environment environment{
        .image = image_, .program = &program_, .import_bodies = &import_bodies_, .snapshot = snapshot()};
    // Without a heap, a wild pointer into it faults. Lua can call any listed routine, and pass on what that allocates.
    const auto allocates = [&](Address entry) {
        return program_.functions.contains(entry) && program_.functions.at(entry).allocates;
    };
    const bool has_lua = routine.entry->setup || routine.entry->inputs || !manifest_.libraries.empty();
    if (allocates(routine.start) || (has_lua && std::ranges::any_of(named_, allocates, &lifter::NamedEntry::address)))
        environment.heap = image_.heap;
    for (const auto& [address, stub] : imports_) environment.stubs[address] = &stub;
    for (const std::string& name : routine.entry->stubs) {
        if (const auto address = address_of(name)) environment.stubs[*address] = manifest_.stub(name);
    }
    return environment;
}

std::set<Address> Subject::functions_run_by(const ListedRoutine& routine) const {
    const auto stubs = environment_for(routine).stubs;
    std::set<Address> found;
    for (std::vector<Address> waiting{routine.start}; !waiting.empty();) {
        const Address entry = waiting.back();
        waiting.pop_back();
        if (stubs.contains(entry) || !found.insert(entry).second) continue;
        const lifter::Function& function = program_.functions.at(entry);
        waiting.insert(waiting.end(), function.callees.begin(), function.callees.end());
        waiting.insert(waiting.end(), function.tail_callees.begin(), function.tail_callees.end());
    }
    return found;
}

PoppedRegisters Subject::popped_registers(const ListedRoutine& routine) const {
    const auto is_fast = [&](Address entry) { return program_.functions.at(entry).fast_x87; };
    return std::ranges::any_of(program_.call_tree(routine.start), is_fast) ? PoppedRegisters::ignored
                                                                           : PoppedRegisters::compared;
}

std::set<Address> Subject::runnable_instructions() const {
    std::set<Address> entries, instructions;
    for (const ListedRoutine& routine : routines_) {
        if (routine.obstacle) continue;
        entries.merge(program_.call_tree(routine.start));
        entries.merge(program_.call_tree(*routine.address));
        for (const auto& [address, stub] : environment_for(routine).stubs) entries.insert(address);
    }
    for (const Address entry : entries) {
        const std::set<Address>& body = program_.functions.at(entry).body;
        instructions.insert(body.begin(), body.end());
    }
    return instructions;
}

} // namespace podlift::harness
