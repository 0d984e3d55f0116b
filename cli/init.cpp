#include <fmt/format.h>

#include <algorithm>

#include "cli/common.hpp"
#include "cli/file_checks.hpp"
#include "harness/report/json.hpp"
#include "lifter/manifest/manifest.hpp"
#include "lifter/symbols/discovery.hpp"
#include "lifter/symbols/first_manifest.hpp"
#include "lifter/symbols/symbol_list.hpp"
#include "support/files.hpp"
#include "support/outputs.hpp"
#include "support/plural.hpp"

namespace podlift::cli {
namespace {

Status init(const Arguments& arguments) {
    const std::string path = arguments.text("output").value_or("routines.toml");
    if (std::filesystem::exists(path) && !arguments.has("force"))
        throw Error("{}: it is there already; name another with -o, or overwrite it with --force", path);
    if (!arguments.has("output")) {
        check_output_file(path);
        reserve_output(path, "the manifest");
    }
    const lifter::LoadOptions load{.base = arguments.number("base"), .raw = arguments.has("raw")};
    const lifter::Image image = lifter::load_image(arguments.required("BINARY"), load);

    std::vector<lifter::Symbol> symbols;
    if (const auto list = arguments.text("symbols")) {
        lifter::SymbolList listed = read_symbol_list(*list, image);
        for (const std::string& omission : listed.omissions) warn(omission);
        symbols = std::move(listed.symbols);
    } else {
        std::ranges::copy_if(image.symbols, std::back_inserter(symbols), [&](const lifter::Symbol& symbol) {
            const bool is_wanted = symbol.exported || (arguments.has("discover") && symbol.code);
            return is_wanted && !symbol.ifunc && !image.bytes_at(symbol.address).empty();
        });
        if (symbols.empty() && !arguments.has("discover")) {
            throw Error("{}: it exports nothing; find its routines with --discover, or give a list with --symbols",
                        image.path.string());
        }
    }
    const std::vector<lifter::Symbol> labels = take_labels(image, symbols);
    if (arguments.has("discover")) lifter::add_discovered_routines(image, symbols);
    const lifter::FirstManifest manifest = first_manifest(image, load, symbols, labels);
    write_file(path, manifest.text);
    print(fmt::format("{}: {} and {}\n", path, counted(manifest.routines.size(), "routine"),
                      counted(manifest.globals, "global")));
    if (!labels.empty()) print(fmt::format("Labels inside routines are listed as comments: {}\n", labels.size()));
    if (const auto report = arguments.text("json")) {
        harness::Json routines;
        for (const lifter::Symbol& routine : manifest.routines)
            routines.push_back({{"name", routine.name}, {"address", hex(routine.address)}});
        harness::write_report(*report, routines);
    }
    return manifest.routines.empty() ? Status::undecided : Status::success;
}

} // namespace

CommandSpec init_command() {
    return {
        "init",
        "Write a first manifest from the exports, a list of symbols or the code",
        {"BINARY"},
        {{"symbols", "FILE", "a table from Ghidra or IDA, a linker map, or lines of \"address name\"", FileUse::input},
         {"discover", nullptr, "also list the routines that only the code shows"},
         {"output,o", "FILE", "the manifest to write (default: routines.toml)", FileUse::output},
         {"force", nullptr, "overwrite it if it is there"},
         {"base", "ADDRESS", "where an ELF library or a raw dump loads", Range{0, 0xffffffff}},
         {"raw", nullptr, "the file is a raw dump"},
         {"json", "FILE", "list the routines as JSON too", FileUse::output}},
        "podlift init GAME.EXE --symbols functions.csv",
        init};
}

} // namespace podlift::cli
