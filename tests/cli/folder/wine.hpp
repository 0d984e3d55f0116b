#pragma once

#include <string>

#include "tests/support/podlift.hpp"

namespace podlift::testing {

// A Wine with a folder of its own, which ends with the object. The first program takes seconds to start.
class Wine {
public:
    Wine() = default;
    ~Wine() { home_.run({"wineserver", "--kill"}, environment()); }
    Wine(const Wine&) = delete;
    Wine& operator=(const Wine&) = delete;

    // Wine's server outlives the program, and would keep a pipe open, so the output goes by way of a file.
    Ran run(const Workspace& here, const std::string& program) const {
        const int status = here.run({"sh", "-c", R"(wine "$0" >wine.log 2>&1)", program}, environment()).status;
        return {status, here.read("wine.log")};
    }

    // Without those libraries Wine offers no downloads, makes no menus and starts no debugger.
    Words environment() const {
        return {"WINEPREFIX=" + (home_ / "wine").string(), "WINEDEBUG=-all", "LC_ALL=C.UTF-8",
                "DISPLAY=", "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe,winedbg.exe="};
    }

private:
    Workspace home_;
};

// All the tests of a program use this one.
inline const Wine& wine() {
    static const Wine shared;
    return shared;
}

} // namespace podlift::testing
