#pragma once

#include <map>
#include <set>
#include <vector>

#include "harness/compare/differences.hpp"
#include "harness/engines/code_cache.hpp"
#include "harness/trace/event.hpp"

namespace podlift::harness {

// How far the end of a call may differ from one processor to the next, because of undefined flags and results.
struct Latitude {
    std::map<Place, u32> places; // for a general register, with a mask of the bytes that vary
    bool reaches_result = false; // and not just the dead stack, or flags that were saved and restored

    // Whether the difference at this place is within it.
    bool covers(Place place, const Cpu& oracle, const Cpu& port) const;
};

// Finds a call's latitude by running it again on Unicorn, with other choices for all that is undefined.
// That is exact to the bit without following values: `pushfd; pop eax; and eax, 1` depends on CF alone.
class LatitudeFinder {
public:
    // What the oracle has just done.
    struct Run {
        const Case& start;
        std::size_t call;
        Side end;
        const Path& path;
        u64 budget;
    };

    // The first three turn every condition both ways. The others differ at each read and in each case, since a result
    // may depend on two reads together.
    static constexpr unsigned usual_choices = 5;

    LatitudeFinder(const Environment& environment, const lifter::Program& program);

    // Adds what this many further choices show, when they are made at these instructions only.
    void widen(Latitude& latitude, const Run& run, const std::set<Address>& instructions, unsigned first_choice,
               unsigned choices);

private:
    class Chooser;

    Result run_with(Chooser& chooser, const Run& run);

    std::unique_ptr<Engine> engine_;
    Path path_;
    CodeCache<Footprint> code_;
};

} // namespace podlift::harness
