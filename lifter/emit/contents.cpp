#include "lifter/emit/contents.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "lifter/flow/patches.hpp"

namespace podlift::lifter {
namespace {

constexpr u32 page_size = 0x1000;

// The longest run of the image's pages that pass the test.
std::string longest_run_text(const Image& image, const auto& qualifies) {
    ByteRange longest{}, run{};
    for (const Segment& segment : image.segments) {
        for (Address page = segment.address; page != segment.end(); page += page_size) {
            if (!qualifies(segment, page)) continue;
            run = {page == run.end ? run.begin : page, page + page_size};
            if (run.end - run.begin > longest.end - longest.begin) longest = run;
        }
    }
    return fmt::format("{:#x}, {:#x}", longest.begin, longest.end);
}

std::string image_ranges_text(const Image& image, const Program& program) {
    const auto baked = baked_bytes(program);
    const auto takes_any_store = [&](const Segment& segment, Address page) {
        const auto code = std::ranges::upper_bound(baked, page, {}, &ByteRange::end);
        return segment.writable && (code == baked.end() || code->begin >= page + page_size);
    };
    return fmt::format(R"(// The image stays mapped, so an access to a constant address in these ranges needs no check.
#if defined(PODLIFT_INSIDE_PORT) && !defined(PODLIFT_ALWAYS_READABLE)
#define PODLIFT_ALWAYS_READABLE {}
#define PODLIFT_ALWAYS_WRITABLE {}
#endif
)",
                       longest_run_text(image, [](const Segment& segment, Address) { return segment.readable; }),
                       longest_run_text(image, takes_any_store));
}

// An import that no known call reaches has no code, but a host can still supply it by name.
std::multimap<Address, std::string> table_rows(const Image& image, const Names& names, const std::string& port) {
    std::multimap<Address, std::string> rows;
    for (const auto& [entry, name] : names.functions())
        rows.emplace(entry, fmt::format("{}, {}::{}", to_literal(name.original), port, names.function(entry)));
    for (const Import& import : image.imports) {
        if (!rows.contains(import.address))
            rows.emplace(import.address, to_literal("import_" + import.name) + ", nullptr");
    }
    return rows;
}

} // namespace

std::string header_text(const Image& image, const Program& program, const Names& names, const std::string& port) {
    std::string text = "#pragma once\n\n" + image_ranges_text(image, program) + R"(
#include "runtime/machine.hpp"

namespace podlift {
struct Image;
}

namespace )" + port + R"( {

extern const podlift::Program program;
extern const podlift::Image image;

)";
    for (const auto* variables : {&names.globals(), &names.symbols()}) {
        for (const auto& [address, name] : *variables)
            text += fmt::format("inline constexpr podlift::Address {} = {:#x};\n", name.identifier, address);
        if (!variables->empty()) text += "\n";
    }
    for (const auto& [entry, name] : names.functions()) {
        const std::string& first = names.function(entry);
        text +=
            name.identifier == first
                ? fmt::format("PODLIFT_ROUTINE void {}(podlift::Machine& machine); // {:#x}\n", first, entry)
                : fmt::format("inline void {}(podlift::Machine& machine) {{ {}(machine); }}\n", name.identifier, first);
    }
    return text + "\n} // namespace " + port + R"(

// The typed entry points are for the program that uses the port. Lifted code compiles sooner without them.
#if !defined(PODLIFT_INSIDE_PORT) && __has_include("interface/entry_points.hpp")
#include "interface/entry_points.hpp"
#endif
)";
}

std::string contents_text(const Image& image, const Program& program, const Names& names, const std::string& port) {
    const std::multimap<Address, std::string> rows = table_rows(image, names, port);
    std::string routines;
    for (const auto& [entry, row] : rows) routines += fmt::format("    {{{:#x}, {}}},\n", entry, row);
    std::string code;
    const auto baked = baked_bytes(program);
    for (const ByteRange& range : baked) code += fmt::format("    {{{:#x}, {:#x}}},\n", range.begin, range.end);
    return fmt::format(R"(#include "port.hpp"

#include "runtime/port_export.hpp"

static const podlift::RoutineInfo routines[] = {{
{}}};

// The C++ has these bytes built in, so a store into them is a trap.
static const podlift::Range lifted_code[] = {{
{}    {{}},
}};

const podlift::Program {}::program{{routines, {}, lifted_code, {}, {{{:#x}, {:#x}}}}};

PODLIFT_EXPORT({}::program);
)",
                       routines, code, port, rows.size(), baked.size(), import_area,
                       image.imports.empty() ? import_area : image.imports.back().address + import_size, port);
}

} // namespace podlift::lifter
