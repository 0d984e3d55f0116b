#pragma once

#include <memory>

#include "harness/trace/path.hpp"

namespace podlift::harness {

class NativeEngine;

enum class OracleKind { unicorn, native };

const char* name_of(OracleKind kind);

// Runs cases on Unicorn or on the host CPU, and follows their paths.
//
// Stepping the host CPU is a thousand times slower than letting it run, so Unicorn scouts each case for it. The result
// is always the host's. Unicorn's path is taken for the host's only if their results agree; else the host is stepped.
class Oracle {
public:
    // The first run on the host CPU confines the worker, so load libraries before that.
    Oracle(OracleKind kind, const Environment& environment, const lifter::Program& program);
    ~Oracle();

    // Calls must be run in order, from 0.
    void load(const Case& start, std::size_t call);
    Result execute(u64 budget);

    // Runs a case's calls for as long as they return, and gives the last one's result.
    Result run(const Case& start, u64 budget);

    // The engine whose results count.
    Engine& engine();
    OracleKind kind() const { return native_ ? OracleKind::native : OracleKind::unicorn; }
    Path& path() { return path_; }

    // Whether the host CPU disagreed with its scout in this case.
    bool has_overruled_unicorn() const { return is_stepping_; }
    // Whether the host CPU alone would have missed something in any case so far.
    bool has_relied_on_scout() const { return has_relied_on_scout_; }
    Corrections take_corrections() { return engine().take_corrections(); }

    // Without its scout the host CPU has an empty path. A call that takes long enough to have passed the budget then
    // counts as having done so.
    bool is_scouted = true;

private:
    Result run_alone(u64 budget);
    Result step_from_the_start(u64 budget);

    std::unique_ptr<Engine> unicorn_;
    std::unique_ptr<NativeEngine> native_;
    Path path_;
    const Case* case_ = nullptr;
    std::size_t call_ = 0;
    bool is_stepping_ = false;
    bool has_relied_on_scout_ = false;
};

} // namespace podlift::harness
