#include "harness/tools/depends/depends.hpp"

#include <algorithm>

#include "harness/cases/random.hpp"
#include "harness/compare/verdict.hpp"
#include "harness/engines/unicorn/unicorn_engine.hpp"
#include "harness/process/pool.hpp"
#include "harness/tools/depends/junk_reads.hpp"
#include "harness/tools/depends/outputs.hpp"
#include "harness/tools/depends/x87_trace.hpp"
#include "harness/trace/path.hpp"
#include "x87/words.hpp"

namespace podlift::harness {
namespace {

using Names = std::set<std::string>;

// Code often only asks whether junk is zero, which other random junk would not show.
enum class OtherJunk { inverted, zero, random };

u32 other_junk(u32 junk, OtherJunk kind, Random& random) {
    return kind == OtherJunk::inverted ? ~junk : kind == OtherJunk::zero ? 0 : static_cast<u32>(random.next());
}

std::string register_part_name(unsigned number, u32 mask) {
    std::string name = general_registers[number].name;
    if (mask == ~0U) return name;
    if (mask == 0xffff) return name.substr(1);
    if (number < 4 && (mask == 0xff || mask == 0xff00)) return {name[1], mask == 0xff ? 'l' : 'h'};
    if (std::has_single_bit(~mask + 1)) return fmt::format("the upper {} bits of {}", std::popcount(mask), name);
    return fmt::format("{} & {:#x}", name, mask);
}

std::vector<u16> usual_alternatives(u16 word) {
    constexpr u16 precision = 0x300, toward_zero = 0xc00;
    std::vector<u16> words;
    for (const u16 bits : {0x000, 0x200, 0x300}) words.push_back((word & ~precision) | bits);
    words.push_back((word & toward_zero) == toward_zero ? word & ~toward_zero : word | toward_zero);
    return words;
}

// One case's part in an effect.
Effect effect_of(u64 index, const Names& outputs, const std::set<Address>& instructions) {
    if (outputs.empty()) return {1};
    Effect effect{1, 1, index};
    for (const std::string& output : outputs) effect.outputs[output] = 1;
    for (const Address address : instructions) effect.instructions[address] = 1;
    return effect;
}

class Study final : Observer {
public:
    Study(const Subject& subject, const ListedRoutine& routine, const DependsOptions& options)
        : entry_(*routine.entry),
          options_(options),
          environment_(subject.environment_for(routine)),
          setup_stores_(subject.image()),
          source_(subject, routine, {.generator = options.generator, .setup_observer = &setup_stores_}),
          engine_(make_unicorn_engine(environment_)),
          other_engine_(make_unicorn_engine(environment_)),
          path_(environment_, subject.program()),
          tracker_(environment_, setup_stores_.take()),
          trace_(environment_),
          other_trace_(environment_),
          image_areas_(image_areas(subject)),
          areas_{image_areas_} {}

    void run(u64 index) {
        const Case start = source_.make(index);
        ++found.cases;
        const FinishedRun original = finish(*engine_, start, start.call_count(), this);
        if (!is_evidence(original.results.back(), entry_)) return;
        ++found.studied;
        index_ = index;

        for (const u16 word : options_.control_words) try_control_word(original, word);
        const JunkReads& reads = tracker_.reads();
        for (unsigned number = 0; number < 8; ++number) try_register(original, number, reads.registers[number]);
        try_flags(original, reads.flags);
        for (const auto& [source, read] : reads.memory) try_memory(original, source, read);
    }

    Dependencies found;

private:
    void begin_call(const Case& start, std::size_t call, const Space& memory) override {
        if (call == 0) {
            areas_.own = case_areas(start, memory);
            tracker_.begin_case(start, areas_, setup_stores_.take());
            trace_.clear();
            undefined_flags_.clear();
        }
        path_.begin_call(start, call, memory);
        tracker_.begin_call(start, call, memory);
        trace_.begin_call(start, call, memory);
    }

    bool before(Address address, const Paused& engine) override {
        return path_.before(address, engine) && tracker_.before(address, engine) && trace_.before(address, engine);
    }

    void end_call(const Result& result) override {
        tracker_.end_call(result);
        trace_.end_call(result);
        undefined_flags_.push_back(path_.undefined.flags);
    }

    FinishedRun finish(Engine& engine, const Case& start, std::size_t calls, Observer* observer) const {
        FinishedRun run{start, {}, engine.memory()};
        run_calls(calls, [&](std::size_t call) {
            return run.results.emplace_back(engine.run_call(start, call, entry_.budget, observer));
        });
        return run;
    }

    Names compare(const FinishedRun& original, const Case& changed, std::map<Address, ChangedInput> inputs = {},
                  Observer* observer = nullptr) {
        const FinishedRun run = finish(*other_engine_, changed, original.results.size(), observer);
        return changed_outputs(original, run, {undefined_flags_, std::move(inputs)}, areas_);
    }

    void try_control_word(const FinishedRun& original, u16 word) {
        Case changed = original.start;
        for (std::size_t call = 0; call < original.results.size(); ++call) changed.cpu_of(call).fpu.control = word;
        other_trace_.clear();
        const Names outputs = trace_.empty() ? Names() : compare(original, changed, {}, &other_trace_);
        std::set<Address> first;
        if (const auto address = trace_.first_difference(other_trace_)) first.insert(*address);
        found.control_words[word].add(effect_of(index_, outputs, first));
    }

    // `attempt` runs the case with other junk of one kind.
    template <class Attempt>
    Effect try_junk(const std::set<Address>& readers, const Attempt& attempt) {
        Random random(index_);
        Names outputs;
        for (const OtherJunk kind : {OtherJunk::inverted, OtherJunk::zero, OtherJunk::random})
            outputs.merge(attempt([&](u32 junk) { return other_junk(junk, kind, random); }));
        return effect_of(index_, outputs, readers);
    }

    void try_register(const FinishedRun& original, unsigned number, const JunkReads::Bits& read) {
        if (read.mask == 0) return;
        const JunkSource source{JunkKind::unset_register, register_part_name(number, read.mask)};
        found.junk[source].add(try_junk(read.readers, [&](const auto& replace) {
            Case changed = original.start;
            for (std::size_t call = 0; call < original.results.size(); ++call) {
                u32& value = changed.cpu_of(call).*general_registers[number].member;
                value ^= (value ^ replace(value)) & read.mask & changed.junk.unset_bits.at(call)[number];
            }
            return compare(original, changed);
        }));
    }

    void try_flags(const FinishedRun& original, const JunkReads::Bits& read) {
        if (read.mask == 0) return;
        found.junk[{JunkKind::flags, "the flags at entry"}].add(try_junk(read.readers, [&](const auto& replace) {
            Case changed = original.start;
            for (std::size_t call = 0; call < original.results.size(); ++call) {
                Flags& flags = changed.cpu_of(call).flags;
                flags = Flags::unpack(flags.pack() ^ ((flags.pack() ^ replace(flags.pack())) & read.mask));
            }
            return compare(original, changed);
        }));
    }

    void try_memory(const FinishedRun& original, const JunkSource& source, const JunkReads::Memory& read) {
        other_engine_->load(original.start);
        const Space& memory = other_engine_->memory();
        std::vector<Patch> pages;
        std::map<Address, ChangedInput> inputs;
        for (const auto& [page, bits] : read.bytes.pages()) {
            pages.push_back({page, Bytes(memory.host(page), memory.host(page) + page_size)});
            for (u32 offset = 0; offset < page_size; ++offset) {
                if (bits[offset]) inputs[page + offset] = {*memory.host(page + offset)};
            }
        }
        Effect effect = try_junk(read.readers, [&](const auto& replace) {
            auto page = pages.begin();
            for (auto& [address, input] : inputs) {
                if (address - page->address >= page_size) ++page;
                input.flipped = input.original ^ (page->bytes[address % page_size] = replace(input.original));
            }
            Case changed = original.start;
            changed.memory.patches.insert(changed.memory.patches.end(), pages.begin(), pages.end());
            return compare(original, changed, inputs);
        });
        if (effect.changed > 0) {
            effect.lowest = inputs.begin()->first;
            effect.highest = inputs.rbegin()->first;
        }
        found.junk[source].add(effect);
    }

    const lifter::RoutineEntry& entry_;
    const DependsOptions& options_;
    Environment environment_;
    SetupStores setup_stores_;
    CaseSource source_;
    std::unique_ptr<Engine> engine_, other_engine_;
    Path path_;
    JunkTracker tracker_;
    X87Trace trace_, other_trace_;
    Areas image_areas_;

    // These members belong to the current case.
    u64 index_ = 0;
    AreaMap areas_;
    std::vector<u32> undefined_flags_;
};

DependsOptions with_defaults(DependsOptions options, const lifter::RoutineEntry& entry) {
    const u16 word = x87::as_loaded(options.generator.control_word.value_or(entry.control_words.front()));
    options.generator.control_word = word;
    options.generator.notes_junk = true;
    std::set<u16> others;
    for (const u16 other : options.control_words.empty() ? usual_alternatives(word) : options.control_words)
        others.insert(x87::as_loaded(other));
    others.erase(word);
    options.control_words.assign(others.begin(), others.end());
    return options;
}

} // namespace

const char* name_of(JunkKind kind) {
    constexpr const char* names[] = {"stale-stack",   "callers-stack", "register",    "flags",
                                     "beyond-buffer", "unset-buffer",  "unset-global"};
    return names[static_cast<int>(kind)];
}

void Effect::add(const Effect& other) {
    cases += other.cases;
    changed += other.changed;
    first_case = std::min(first_case, other.first_case);
    for (const auto& [name, count] : other.outputs) outputs[name] += count;
    for (const auto& [address, count] : other.instructions) instructions[address] += count;
    lowest = std::min(lowest, other.lowest);
    highest = std::max(highest, other.highest);
}

void Dependencies::add(const Dependencies& other) {
    cases += other.cases;
    studied += other.studied;
    for (const auto& [word, effect] : other.control_words) control_words[word].add(effect);
    for (const auto& [source, effect] : other.junk) junk[source].add(effect);
}

Dependencies find_dependencies(const Subject& subject, const ListedRoutine& routine, const DependsOptions& given) {
    const DependsOptions options = with_defaults(given, *routine.entry);
    Turns turns(options.cases);
    const auto work = [&](unsigned) {
        Study study(subject, routine, options);
        while (const auto index = turns.take()) study.run(*index);
        return study.found;
    };
    Dependencies total{.control_word = *options.generator.control_word};
    for (const Dependencies& found : in_workers(turns.workers(options.jobs), work)) total.add(found);
    return total;
}

} // namespace podlift::harness
