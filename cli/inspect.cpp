#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "cli/common.hpp"
#include "harness/report/document.hpp"
#include "harness/report/json.hpp"
#include "harness/tools/inspect/inspection.hpp"
#include "lifter/manifest/identity.hpp"
#include "support/plural.hpp"

namespace podlift::cli {
namespace {

using harness::hex_list;
using harness::Inspection;
using harness::Inspector;
using harness::Json;
using Words = std::vector<std::string>;

Json show_identity(const harness::Subject& subject) {
    constexpr const char* kinds[] = {"expected", "patched", "other", "unknown"};
    const lifter::Identity identity = identify(subject.manifest(), subject.image());
    const bool is_checked = subject.manifest().sha256 || !identity.checks.empty();
    const std::string build = !identity.build.empty() ? identity.build
                              : is_checked            ? "the manifest's build"
                                                      : "taken on trust, since no hash or check describes it";
    const std::string descriptions[] = {build, fmt::format("{}, patched: {}", build, fmt::join(identity.patches, ", ")),
                                        "another build: " + build, "another build than the manifest's"};
    print(fmt::format("{} is {}\n  sha256 {}\n", subject.image().path.string(),
                      descriptions[static_cast<int>(identity.kind)], subject.image().sha256));
    Json checks = Json::array();
    for (const lifter::CheckResult& check : identity.checks) {
        print(check.passed ? fmt::format("  holds: {}\n", check.what)
                           : fmt::format("  FAILS: {}; found {}\n", check.what, check.found));
        checks.push_back({{"what", check.what}, {"passed", check.passed}});
    }
    return {{"build", kinds[static_cast<int>(identity.kind)]},
            {"name", identity.build},
            {"sha256", subject.image().sha256},
            {"patches", identity.patches},
            {"checks", checks}};
}

std::string text_of(const std::string& name, const Inspection& found, const Inspector& inspector) {
    std::vector<harness::Row> rows;
    const auto add = [&](const char* label, const Words& words) {
        std::string line;
        for (std::size_t i = 0; i < words.size(); ++i) {
            line += words[i] + (i + 1 < words.size() ? ", " : "");
            if (line.size() > 80 || i + 1 == words.size())
                rows.push_back({std::exchange(label, ""), std::exchange(line, "")});
        }
    };
    const auto named = [&](const std::set<Address>& addresses) {
        Words names(addresses.size());
        std::ranges::transform(addresses, names.begin(), [&](Address address) { return inspector.name_of(address); });
        return names;
    };
    const lifter::Interface& interface = found.interface;
    add("sha256", {found.sha256});
    add("takes", lifter::location_names(interface.reads, interface.stack_reads));
    add("keeps", lifter::location_names(interface.kept));
    add("pops",
        {interface.pops.empty() ? "no return was found" : fmt::format("{} bytes", fmt::join(interface.pops, " or "))});
    if (!interface.is_complete)
        add("", {"(it recurses, goes to unknown code or moves esp freely, so these may be wrong)"});
    if (const auto& depth = found.x87_depth; !depth || depth->inputs + depth->peak > 0) {
        add("x87 stack", {depth ? fmt::format("takes {}, adds at most {}, leaves {}", depth->inputs, depth->peak,
                                              depth->inputs + depth->growth)
                                : "its depth is not static"});
    }
    for (const std::string& remark : found.slow_x87) add("speed", {remark});
    add("proposed", {fmt::format("signature = \"{}\"", found.proposed_signature)});
    add("calls", named(found.callees));
    add("reads", named(found.globals.read));
    add("writes", named(found.globals.written));
    add("jump tables", named(found.jump_tables));
    add("patched code", named(found.patched));
    for (const auto& [address, text] : found.unsupported) add("unsupported", {fmt::format("{:#x}  {}", address, text)});
    for (const std::string& correction : found.corrections) add("CORRECT", {correction});
    return fmt::format("\n{}: {:#x} to {:#x}, {}, {}\n{}", name, found.address, found.address + found.size,
                       counted(found.size, "byte"), counted(found.instructions, "instruction"),
                       harness::table(rows, "ll", "  "));
}

Json json_of(const std::vector<lifter::Writer>& writers, const Inspector& inspector) {
    Json list = Json::array();
    for (const lifter::Writer& writer : writers) {
        list.push_back({{"instruction", hex(writer.instruction)},
                        {"stores", writer.stores},
                        {"routine", writer.routine ? Json(inspector.name_of(*writer.routine)) : Json()}});
    }
    return list;
}

Json json_of(const std::string& name, const Inspection& found, const Inspector& inspector) {
    Json unsupported = Json::array(), tables = Json::array(), depth;
    for (const auto& [address, text] : found.unsupported)
        unsupported.push_back({{"address", hex(address)}, {"disassembly", text}});
    for (const auto& [table, writers] : found.zero_tables)
        tables.push_back(
            {{"address", hex(table.first)}, {"reader", hex(table.reader)}, {"writers", json_of(writers, inspector)}});
    if (found.x87_depth)
        depth = {
            {"inputs", found.x87_depth->inputs}, {"peak", found.x87_depth->peak}, {"growth", found.x87_depth->growth}};
    const lifter::Interface& interface = found.interface;
    return {{"name", name},
            {"address", hex(found.address)},
            {"size", found.size},
            {"sha256", found.sha256},
            {"instructions", found.instructions},
            {"uses", lifter::location_names(interface.reads, interface.stack_reads)},
            {"keeps", lifter::location_names(interface.kept)},
            {"pops", interface.pops.size() == 1 ? Json(*interface.pops.begin()) : Json()},
            {"complete", interface.is_complete},
            {"x87_depth", depth},
            {"slow_x87", found.slow_x87},
            {"signature", found.proposed_signature},
            {"callees", hex_list(found.callees)},
            {"globals_read", hex_list(found.globals.read)},
            {"globals_written", hex_list(found.globals.written)},
            {"jump_tables", hex_list(found.jump_tables)},
            {"patched", hex_list(found.patched)},
            {"unsupported", unsupported},
            {"zero_tables", tables},
            {"corrections", found.corrections}};
}

Status show_writers(const Arguments& arguments, const harness::Subject& subject, const Inspector& inspector) {
    const std::string typed = arguments.required("writers");
    const auto& globals = subject.manifest().globals;
    const Address address =
        globals.contains(typed) ? globals.at(typed) : parse_number("writers", typed, {0, 0xffffffff});
    const auto writers = inspector.writers_of(address, address + 3);
    print(fmt::format("{}: {}\n", inspector.name_of(address), inspector.writers_text(writers)));
    if (const auto path = arguments.text("json"))
        harness::write_report(*path, {}, {{"writers", json_of(writers, inspector)}});
    return Status::success;
}

Status inspect(const Arguments& arguments) {
    const auto subject = subject_of(arguments);
    Inspector inspector(*subject, case_options_of(arguments));
    if (arguments.has("writers")) return show_writers(arguments, *subject, inspector);
    const Json binary = show_identity(*subject);

    Json routines;
    Words absent, to_correct;
    bool has_failed = false;
    for (const harness::ListedRoutine& routine : subject->routines()) {
        if (!routine.address) {
            absent.push_back(fmt::format("  {}: {}\n", routine.name(), routine.obstacle->reason));
            routines.push_back({{"name", routine.name()}, {"address", nullptr}, {"reason", routine.obstacle->reason}});
            has_failed |= routine.obstacle->kind == harness::Obstacle::Kind::error;
            continue;
        }
        show_progress(routine.name(), routines.size(), subject->routines().size());
        const Inspection found = inspector.inspect(routine);
        print(text_of(routine.name(), found, inspector));
        routines.push_back(json_of(routine.name(), found, inspector));
        if (!found.corrections.empty()) to_correct.push_back(routine.name());
        has_failed |= found.has_failed;
    }
    if (!absent.empty()) print(fmt::format("\nNot inspected:\n{}", fmt::join(absent, "")));
    print(to_correct.empty() ? "\nNo entry needs correcting.\n"
                             : fmt::format("\nEntries to correct: {}\n", fmt::join(to_correct, ", ")));
    if (const auto path = arguments.text("json")) harness::write_report(*path, routines, {{"binary", binary}});
    return has_failed || absent.size() == subject->routines().size() ? Status::undecided : Status::success;
}

} // namespace

CommandSpec inspect_command() {
    return {"inspect",
            "Say what each routine reads, writes, calls and pops, and what to correct in its entry",
            {"BINARY"},
            with_subject_options({snapshot_option,
                                  seed_option,
                                  {"writers", "GLOBAL", "only find the code that writes this global or address"}}),
            "podlift inspect WINPOD.EXE -r clip_polygon",
            inspect};
}

} // namespace podlift::cli
