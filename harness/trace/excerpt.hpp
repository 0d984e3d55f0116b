#pragma once

#include <set>

#include "harness/engines/engine.hpp"

namespace podlift::harness {

// Cuts cases loose from a snapshot. They keep the bytes that they touch, and have junk for all its other memory,
// since a dump can hold anything that its owner had open.
class Excerpt {
public:
    // What the bytes hold at first that a case writes before it reads them. Against junk, every store shows,
    // even where a game has drawn the same frame again.
    enum class Overwritten { kept, junk };

    // The arguments must outlive it.
    Excerpt(const Environment& environment, Engine& engine, Overwritten overwritten)
        : environment_(environment), engine_(engine), overwritten_(overwritten) {}

    // Runs the case, and gives it with its own patches in the place of all others. Give it `setup()` once all are
    // taken. They must all have the same set-up.
    Case take(const Case& start, u64 budget);
    std::shared_ptr<const Layer> setup() const;

    // How the case ended that was taken last.
    const Result& result() const { return result_; }

private:
    void need_page(const Case& start, Address page);

    const Environment& environment_;
    Engine& engine_;
    Overwritten overwritten_;
    std::vector<Region> setup_regions_;
    std::set<Address> pages_;
    Result result_;
};

} // namespace podlift::harness
