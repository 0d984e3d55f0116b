#include "tests/support/assemble.hpp"

#include <fmt/format.h>

#include "support/files.hpp"
#include "support/process.hpp"
#include "tests/support/paths.hpp"

namespace podlift::testing {

void assemble_pe(const std::filesystem::path& output, std::string_view code, std::string_view data) {
    const auto source = std::filesystem::path(output).replace_extension(".asm");
    write_file(source, fmt::format(R"(%include "watcom_pe.inc"
%macro at_address 1
    times %1 - 0x401000 - ($ - $$) int3
%endmacro
section AUTO
{}
section DGROUP
{}
pe_end
)",
                                   code, data));
    const auto result =
        run_program({"nasm", "-f", "bin", "-I", source_dir() / "tests/binaries/", source, "-o", output});
    if (result.status != 0) throw std::runtime_error(result.output);
}

} // namespace podlift::testing
