#pragma once

#include <string>

#include "tests/support/podlift.hpp"

namespace podlift::testing {

// Runs Windows programs in a workspace, with a Wine of its own that ends with the object.
class Wine {
public:
    explicit Wine(const Workspace& here) : here_(here) {}
    ~Wine() { here_.run({"wineserver", "--kill"}, environment()); }
    Wine(const Wine&) = delete;
    Wine& operator=(const Wine&) = delete;

    // Wine's server outlives the program, and would keep a pipe open, so the output goes by way of a file.
    Ran run(const std::string& program) const {
        const int status = here_.run({"sh", "-c", R"(wine "$0" >wine.log 2>&1)", program}, environment()).status;
        return {status, here_.read("wine.log")};
    }

private:
    // Without those libraries Wine offers no downloads, makes no menus and starts no debugger.
    Words environment() const {
        return {"WINEPREFIX=" + (here_ / "wine").string(), "WINEDEBUG=-all", "LC_ALL=C.UTF-8", "DISPLAY=",
                "WINEDLLOVERRIDES=mscoree,mshtml,winemenubuilder.exe,winedbg.exe="};
    }

    const Workspace& here_;
};

} // namespace podlift::testing
