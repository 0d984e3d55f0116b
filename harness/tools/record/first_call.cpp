#include "harness/tools/record/first_call.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "harness/cases/layout.hpp"
#include "harness/process/pool.hpp"
#include "harness/snapshot/snapshot.hpp"
#include "harness/subject/case_source.hpp"
#include "lifter/analysis/signatures.hpp"

namespace podlift::harness {
namespace {

using lifter::RoutineEntry;

// A debugger that has run into its own breakpoint may have left eip behind it.
bool is_stopped_at(const DumpedThread& thread, Address entry, const Subject& subject) {
    constexpr u8 int3 = 0xcc;
    const bool has_breakpoint = subject.snapshot()->dump().value_at<u8>(entry) == int3;
    return thread.cpu.eip == entry || (thread.cpu.eip == entry + 1 && has_breakpoint);
}

bool is_podlifts_own(const Subject& subject, Address page) {
    const auto holds_it = [&](const Region& region) { return region.range().contains(page); };
    return !subject.image().bytes_at(page).empty() || page == return_address ||
           std::ranges::any_of(Layout::thread_memory_with({}).regions, holds_it);
}

// The real stack becomes one region, so that hand ports and searches can tell it. It goes on below what the dump
// holds, since the call may need more of it than the program has used so far.
Region stack_around(const Subject& subject, Address esp) {
    constexpr u32 most_above = 0x40000, lowest_address = 0x10000;
    const Snapshot& snapshot = *subject.snapshot();
    const Address page = esp & ~(page_size - 1);
    Address bottom = page, top = page + page_size;
    while (top - page < most_above && snapshot.is_in_ranges(top) && !is_podlifts_own(subject, top)) top += page_size;
    for (bool has_left_the_dump = false;
         page - bottom < subject.image().thread.stack_size && bottom > lowest_address;) {
        const Address below = bottom - page_size;
        if (is_podlifts_own(subject, below) || (has_left_the_dump && snapshot.is_in_ranges(below))) break;
        has_left_the_dump = !snapshot.is_in_ranges(below);
        bottom = below;
    }
    return {bottom, top - bottom, true, esp | 1};
}

Patch patch_from(const Snapshot& snapshot, Address from, u32 size, Address to) {
    Patch patch{to, Bytes(size)};
    snapshot.dump().read(from, patch.bytes);
    return patch;
}

Case case_of_thread(const Subject& subject, const ListedRoutine& routine, const DumpedThread& thread) {
    const Snapshot& snapshot = *subject.snapshot();
    const Address esp = thread.cpu.esp;
    const bool is_in_image = esp < lifter::import_area && !subject.image().bytes_at(esp).empty();
    if (!is_in_image && !snapshot.is_in_ranges(esp))
        throw Error("{}: it lacks the stack of thread {}, at {:#x}", snapshot.path().string(), thread.id, esp);
    if (!is_in_image && is_podlifts_own(subject, esp & ~(page_size - 1)))
        throw Error("{}: the stack of thread {} is at {:#x}, on a page that podlift needs", snapshot.path().string(),
                    thread.id, esp);

    const Region stack = is_in_image ? Region() : stack_around(subject, esp);
    Layer setup = Layout::thread_memory_with(stack);
    setup.is_on_snapshot = true;
    std::erase(setup.regions, Region());
    for (Address page = stack.address; page != stack.range().end; page += page_size) {
        if (snapshot.is_in_ranges(page)) setup.patches.push_back(patch_from(snapshot, page, page_size, page));
    }
    // Windows has the handlers, the stack's limits and the thread's storage at the two ends of the block.
    constexpr u32 self_offset = 0x18, head_size = 0x100, slots_offset = 0xe00;
    if (const Address block = thread.thread_block;
        block != 0 && snapshot.dump().value_at<u32>(block + self_offset) == block) {
        setup.patches.push_back(patch_from(snapshot, block, head_size, fs_base));
        setup.patches.push_back(
            patch_from(snapshot, block + slots_offset, page_size - slots_offset, fs_base + slots_offset));
    }

    Case start{.routine = routine.name(), .cpu = thread.cpu, .setup = std::make_shared<const Layer>(std::move(setup))};
    start.cpu.eip = routine.start;
    if (!thread.has_fpu) start.cpu.fpu.control = routine.entry->control_words.front();
    start.memory.patches.push_back(dword_patch(esp, return_address));
    return start;
}

std::vector<std::string> arguments_of(const Subject& subject, const ListedRoutine& routine) {
    lifter::Interfaces interfaces(subject.program());
    const lifter::Interface& interface = interfaces.of(routine.start);
    return lifter::location_names(lifter::without_stale_bytes(interface.reads), interface.stack_reads);
}

Case first_case_of(const Subject& subject, const ListedRoutine& routine, RoutineEntry entry) {
    const ListedRoutine& variant = subject.variant_of(routine, std::move(entry));
    return in_worker(
        [&] { return CaseSource(subject, variant, {.selection = CaseOptions::Selection::lua_only}).make(0); });
}

// Lua that was written for made-up cases would replace the real state, so it runs only if arguments are needed.
FirstCall call_of_entry(const Subject& subject, const ListedRoutine& routine) {
    const std::vector<std::string> arguments = arguments_of(subject, routine);
    RoutineEntry entry = *routine.entry;
    std::string origin = "with case 0 of its `inputs`, since no thread is stopped there";
    if (arguments.empty() || !entry.inputs) {
        entry.setup.reset();
        entry.inputs.reset();
        origin = "on the snapshot's memory";
        if (!arguments.empty())
            origin += fmt::format(", with junk in {} for want of `inputs`", fmt::join(arguments, ", "));
    }
    Case start = first_case_of(subject, routine, std::move(entry));
    start.next_calls.clear();
    return {&routine, std::move(start), origin};
}

// The manifest's Lua names the frames, and maps those that lie in memory which a dump lacks.
void add_frames(const Subject& subject, FirstCall& call) {
    if (!subject.manifest().frames) return;
    RoutineEntry entry = *call.routine->entry;
    entry.inputs.reset();
    entry.setup.reset();
    const std::vector<Region> usual = first_case_of(subject, *call.routine, entry).setup->regions;
    entry.setup = subject.manifest().frames;
    const Case with_frames = first_case_of(subject, *call.routine, entry);

    Layer setup = *call.start.setup;
    for (const Region& region : with_frames.setup->regions) {
        const auto overlaps = [&](const Region& other) { return other.range().overlaps(region.range()); };
        if (std::ranges::none_of(usual, overlaps) && std::ranges::none_of(setup.regions, overlaps))
            setup.regions.push_back(region);
    }
    call.start.setup = std::make_shared<const Layer>(std::move(setup));
    std::ranges::copy(with_frames.watches, std::back_inserter(call.start.watches));
}

const ListedRoutine& called_itself(const Subject& subject, const ListedRoutine& routine) {
    const ListedRoutine* const direct = subject.direct_call_of(routine);
    // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): the subject owns it
    return direct != nullptr ? *direct : routine;
}

std::optional<FirstCall> call_of_a_thread(const Subject& subject, const ListedRoutine* wanted) {
    for (const DumpedThread& thread : subject.snapshot()->dump().threads) {
        for (const ListedRoutine& listed : subject.routines()) {
            if (listed.obstacle || (wanted != nullptr && wanted != &listed)) continue;
            if (!is_stopped_at(thread, *listed.address, subject)) continue;
            const ListedRoutine& routine = called_itself(subject, listed);
            return FirstCall{&routine, case_of_thread(subject, routine, thread),
                             fmt::format("where thread {} is stopped", thread.id)};
        }
    }
    return std::nullopt;
}

[[noreturn]] void refuse_without_a_start(const Snapshot& snapshot) {
    constexpr std::size_t shown = 6;
    std::vector<std::string> places;
    for (const DumpedThread& thread : snapshot.dump().threads) {
        if (places.size() < shown) places.push_back(snapshot.place_text(thread.cpu.eip));
    }
    throw Error("{}: no thread is stopped at the start of a listed routine{}. Name the routine to call with -r",
                snapshot.path().string(),
                places.empty() ? "" : fmt::format(" (they are at {})", fmt::join(places, "; ")));
}

} // namespace

FirstCall first_call_of(const Subject& subject, const ListedRoutine* wanted) {
    if (wanted != nullptr && wanted->obstacle)
        throw Error("{} cannot be called: {}", wanted->name(), wanted->obstacle->reason);
    std::optional<FirstCall> call = call_of_a_thread(subject, wanted);
    if (!call && wanted == nullptr) refuse_without_a_start(*subject.snapshot());
    if (!call) call = call_of_entry(subject, called_itself(subject, *wanted));
    add_frames(subject, *call);
    return *call;
}

} // namespace podlift::harness
