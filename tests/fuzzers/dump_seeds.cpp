#include <string>

#include "tests/support/dumps.hpp"

using namespace podlift::testing;

// Writes a small dump of each kind into the current folder.
int main() {
    DumpedProcess process{.eip = 0x401000, .thread_block = 0x7ffde000};
    process.memory = {{0x400000, "MZ"}, {0x401000, "code"}};
    for (const DumpKind kind : dump_kinds) {
        const bool is_core = kind == DumpKind::core || kind == DumpKind::core_of_64_bits;
        write_dump((is_core ? "core." : "minidump.") + std::to_string(static_cast<int>(kind)), kind, process);
    }
}
