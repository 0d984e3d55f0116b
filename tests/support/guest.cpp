#include "tests/support/guest.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "tests/support/assemble.hpp"

namespace podlift::testing {

void write_guest(const Workspace& here, const std::vector<GuestRoutine>& routines, const std::string& more) {
    std::string code, manifest = "[binary]\ncases = 100\n";
    unsigned address = 0x401000;
    for (const GuestRoutine& routine : routines) {
        code += fmt::format("at_address {:#x}\n${}:\n{}\n", address, routine.name, routine.code);
        manifest += fmt::format("[routine.{}]\naddress = {:#x}\ninputs = '''{}'''\n{}\n", routine.name, address,
                                routine.inputs, routine.keys);
        address += guest_spacing;
    }
    std::ranges::replace(code, '|', '\n');
    assemble_pe(here / "guest.exe", code);
    here.write("routines.toml", manifest + more);
}

} // namespace podlift::testing
