#include "tests/cli/evidence/evidence.hpp"

#include <algorithm>
#include <stdexcept>

namespace podlift::testing {
namespace {

void require(const Ran& ran) {
    if (ran.status != 0) throw std::runtime_error(ran.output);
}

} // namespace

std::string assumed(const nlohmann::json& routine, const std::string& kind) {
    std::string texts;
    for (const nlohmann::json& each : routine.at("assumes")) {
        if (each.at("kind") == kind) texts += each.at("text").get<std::string>() + "\n";
    }
    return texts;
}

void link_elf(const Workspace& here, const std::string& output, std::string code, const Words& arguments) {
    std::ranges::replace(code, '|', '\n');
    here.write("elf.asm", code);
    require(here.run({"nasm", "-f", "elf32", "elf.asm", "-o", "elf.o"}));
    Words command{"ld", "-m", "elf_i386", "elf.o", "-o", output};
    command.insert(command.end(), arguments.begin(), arguments.end());
    require(here.run(command));
}

Ran run_shipped(const Workspace& here, const std::string& statements) {
    here.write("port/main.cpp",
               "#include <cstdio>\n#include \"port.hpp\"\n#include \"runtime/process.hpp\"\n"
               "int main() {\npodlift::Process process(port::program, port::image);\n" +
                   statements + "\n}\n");
    require(here.run({"cmake", "-S", "port", "-B", "out", "-G", "Ninja", "-DCMAKE_BUILD_TYPE=None"}));
    require(here.run({"cmake", "--build", "out"}));
    return here.run({"out/main"});
}

} // namespace podlift::testing
