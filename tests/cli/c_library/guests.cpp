#include "tests/cli/c_library/guests.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>

namespace podlift::testing {
namespace {

std::string must_run(const Workspace& here, const Words& command) {
    const Ran ran = here.run(command);
    if (ran.status != 0) throw std::runtime_error(ran.output);
    return ran.output;
}

void assemble(const Workspace& here, const std::string& format, std::string code) {
    std::ranges::replace(code, '|', '\n');
    here.write("code.asm", "section .text\n" + code);
    must_run(here, {"nasm", "-f", format, "--prefix", format == "win32" ? "_" : "", "code.asm", "-o", "code.o"});
}

} // namespace

void link_dll(const Workspace& here, const Words& imports, const std::string& code, const std::string& library) {
    std::string exports, declarations = "%define slot(name) _imp__ %+ name\n";
    for (const std::string& name : imports) {
        exports += fmt::format("global ${0}\n${0}: ret\n", name);
        declarations += fmt::format("extern _imp__{}\n", name);
    }
    const Words link{"ld", "-m", "i386pe", "--shared", "--export-all-symbols", "-e", "0", "code.o"};
    const auto link_with = [&](const Words& more) {
        Words command = link;
        command.insert(command.end(), more.begin(), more.end());
        must_run(here, command);
    };
    assemble(here, "win32", exports);
    link_with({"-o", library});
    assemble(here, "win32", declarations + code);
    link_with({library, "--image-base", "0x10000000", "-o", "guest.dll"});
}

void link_so(const Workspace& here, const std::string& code) {
    assemble(here, "elf32", code);
    must_run(here, {"ld", "-m", "elf_i386", "-shared", "code.o", "-o", "guest.so"});
}

std::string run_port(const Workspace& here, const std::string& statements) {
    here.write("port/main.cpp", R"(#include <cstdio>
#include "port.hpp"
#include "runtime/process.hpp"
int main() {
podlift::Process process(port::program, port::image);
)" + statements + "\n}\n");
    must_run(here, {"cmake", "-S", "port", "-B", "out", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None"});
    must_run(here, {"cmake", "--build", "out"});
    return must_run(here, {"out/main"});
}

} // namespace podlift::testing
