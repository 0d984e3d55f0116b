#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

#include "tests/support/paths.hpp"

namespace podlift::testing {

using Words = std::vector<std::string>;

// What a run of the program left.
struct Ran {
    int status = 0;
    std::string output;    // standard output and standard error
    nlohmann::json report; // what --json wrote, if anything

    // Throws, with the output, if the report lacks it.
    const nlohmann::json& routine(const std::string& name) const;
    std::string verdict(const std::string& name) const { return routine(name).at("verdict"); }
    // The output without the early verdicts, whose order varies.
    std::string final_output() const;
};

// A folder in which a test uses podlift as its user would. All share one build cache.
class Workspace : public ScratchDir {
public:
    // Runs a command here, with --json added. `environment` holds NAME=value. The rest of the test is skipped if
    // the command needs the native engine, and this host cannot run it.
    Ran podlift(Words arguments, const Words& environment = {}) const;
    // Runs any program here.
    Ran run(const Words& command, const Words& environment = {}) const;

    void write(const std::string& file, std::string_view text) const;
    std::string read(const std::string& file) const;
    // Replaces the first `from` that follows `after`. Throws if there is none.
    void edit(const std::string& file, const std::string& from, const std::string& to,
              const std::string& after = "") const;
};

std::string podlift_program();
std::string kernels_exe();
// scripts/test unpacks it.
std::string sdl2_gfx_so();
// One of tests/manifests/, such as "kernels".
std::string manifest_for(const std::string& name);

// PODLIFT_LONG is set.
bool wants_long_tests();

} // namespace podlift::testing
