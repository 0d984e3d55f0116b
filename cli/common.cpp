#include "cli/common.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>

#include "harness/cases/case_file.hpp"
#include "lifter/emit/existing_port.hpp"
#include "lifter/emit/runtime_copy.hpp"
#include "lifter/manifest/identity.hpp"
#include "support/addresses.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace podlift::cli {
namespace {

namespace fs = std::filesystem;

fs::path installed_manifest() { return data_dir() / "routines.toml"; }

void check_identity(const lifter::Manifest& manifest, const lifter::Image& image) {
    using enum lifter::Identity::Kind;
    const lifter::Identity identity = identify(manifest, image);
    if (identity.kind == expected || identity.kind == patched) return;
    const std::string wanted = manifest.name ? *manifest.name : "the binary";
    if (identity.kind == unknown && manifest.path == installed_manifest()) {
        return warn(
            fmt::format("there is no routines.toml here, so the manifest of {} is used, and {} is not that. "
                        "`podlift init` writes a manifest for another program, and `podlift match` carries this "
                        "one over to another build",
                        wanted, image.path.string()));
    }
    warn(fmt::format(
        "{} is {}not {} that {} describes, so its addresses may be wrong. `podlift inspect` shows what differs, "
        "and `podlift match` carries a manifest over to another build",
        image.path.string(), identity.kind == other ? identity.build + ", " : "", wanted, manifest.path.string()));
}

std::vector<Address> addresses_of(const Arguments& arguments) {
    std::vector<Address> addresses;
    for (const std::string& typed : arguments.all("address")) {
        const auto address = parse_hex_address(typed);
        addresses.push_back(address ? *address : parse_number("address", typed, {0, ~Address{0}}));
    }
    return addresses;
}

std::optional<std::string> lifted_folder_of(const Arguments& arguments) {
    const auto folder = arguments.text("port");
    return folder && fs::exists(fs::path(*folder) / "port.cpp") ? folder : std::nullopt;
}

// A routine is tested by its name, so one that is chosen by its address takes the name that the port has for it.
std::string name_for(const Arguments& arguments, Address address) {
    std::string name = fmt::format("sub_{:x}", address);
    if (const auto folder = lifted_folder_of(arguments)) {
        const std::vector<lifter::ExistingPort::Function> functions = lifter::ExistingPort(*folder).functions();
        const auto found = std::ranges::find(functions, address, &lifter::ExistingPort::Function::address);
        if (found != functions.end()) name = found->name;
    }
    return name;
}

std::vector<std::string> select_routines(const Arguments& arguments, lifter::Manifest& manifest,
                                         const lifter::Image& image) {
    std::vector<std::string> names = arguments.all("routine");
    const auto add = [&](lifter::RoutineEntry entry) {
        const Address address = lifter::locate(entry, image);
        const auto is_named_alike = [&](const lifter::RoutineEntry& other) {
            return entry.symbol && other.symbol.value_or(other.name) == entry.symbol;
        };
        auto listed = std::ranges::find_if(manifest.routines, is_named_alike);
        if (listed == manifest.routines.end())
            listed = std::ranges::find_if(manifest.routines,
                                          [&](const auto& other) { return address_in(image, other) == address; });
        if (listed != manifest.routines.end()) return names.push_back(listed->name);
        if (manifest.find(entry.name) != nullptr)
            throw Error("{}: '{}' is the name of another routine there", manifest.path.string(), entry.name);
        names.push_back(entry.name);
        manifest.routines.push_back(std::move(entry));
    };
    for (const Address address : addresses_of(arguments))
        add({.name = name_for(arguments, address), .address = address});
    for (const std::string& symbol : arguments.all("symbol")) add({.name = symbol, .symbol = symbol});
    return names;
}

lifter::Manifest usual_manifest() {
    if (fs::exists("routines.toml")) return lifter::read_manifest("routines.toml");
    lifter::Manifest installed = lifter::read_manifest(installed_manifest());
    installed.learned_file = "routines.learned.toml"; // the installed folder is not the user's to write
    return installed;
}

// An address needs no manifest, so one that is broken, or is another binary's, is passed over.
std::optional<lifter::Manifest> usual_manifest_if_it_lists(const std::vector<Address>& addresses,
                                                           const fs::path& binary) {
    if (addresses.empty()) return std::nullopt;
    try {
        lifter::Manifest manifest = usual_manifest();
        const lifter::Image image = lifter::load_image(binary, manifest.load);
        const auto is_wanted = [&](const lifter::RoutineEntry& entry) {
            return std::ranges::any_of(addresses, [&](Address address) { return address_in(image, entry) == address; });
        };
        const bool is_for_it = identify(manifest, image).kind != lifter::Identity::Kind::unknown;
        if (is_for_it && std::ranges::any_of(manifest.routines, is_wanted)) return manifest;
    } catch (const Error&) {
        return std::nullopt;
    }
    return std::nullopt;
}

lifter::Manifest find_manifest(const Arguments& arguments) {
    if (const auto path = arguments.text("manifest")) return lifter::read_manifest(*path);
    if (arguments.has("routine") || (!arguments.has("address") && !arguments.has("symbol"))) return usual_manifest();
    return usual_manifest_if_it_lists(addresses_of(arguments), arguments.required("BINARY"))
        .value_or(lifter::Manifest{.path = "the command line", .learned_file = "routines.learned.toml"});
}

// Saved cases and fixtures hold all the memory that they need, so the manifest's snapshot is not for them.
std::optional<fs::path> snapshot_of(const Arguments& arguments, const lifter::Manifest& manifest) {
    if (const auto path = arguments.text("snapshot")) return *path;
    const bool makes_cases = !arguments.has("case") && !arguments.has("FIXTURE...") && !arguments.has("dry-run");
    return arguments.can_have("snapshot") && makes_cases ? manifest.snapshot : std::nullopt;
}

// This is said before the work starts, since such a port may fail in any way.
void warn_of_outdated_port(const Arguments& arguments) {
    const auto folder = lifted_folder_of(arguments);
    if (!folder || lifter::has_current_runtime(*folder)) return;
    Command upgrade{"podlift", "upgrade", arguments.required("BINARY"), "--port", *folder};
    if (const auto manifest = arguments.text("manifest")) upgrade.insert(upgrade.end(), {"-m", *manifest});
    std::ranges::copy(arguments.words_for({"symbol", "address"}), std::back_inserter(upgrade));
    warn(fmt::format("the runtime in {} is not this podlift's. `{}` renews it, and keeps your edited routines", *folder,
                     quote_command(upgrade)));
}

} // namespace

std::vector<Option> with_subject_options(std::vector<Option> own) {
    own.insert(own.begin(), {manifest_option,
                             routine_option,
                             {"address", "ADDRESS", "a routine that needs no manifest; may be repeated"},
                             {"symbol", "NAME", "the same, by its symbol"},
                             json_option});
    return own;
}

std::optional<Address> address_in(const lifter::Image& image, const lifter::RoutineEntry& entry) {
    try {
        return lifter::locate(entry, image);
    } catch (const Error&) {
        return std::nullopt;
    }
}

lifter::Manifest manifest_of(const Arguments& arguments) {
    lifter::Manifest manifest = find_manifest(arguments);
    for (const lifter::RoutineEntry& entry : manifest.routines) keep_on_one_line(entry.name);
    for (const auto& [name, address] : manifest.globals) keep_on_one_line(name);
    return manifest;
}

harness::CaseOptions case_options_of(const Arguments& arguments) {
    harness::CaseOptions options;
    options.generator.seed = arguments.number("seed").value_or(1);
    options.generator.control_word = arguments.number("cw");
    if (const auto path = arguments.text("case")) options.saved = harness::read_case(*path);
    if (options.saved && options.generator.control_word)
        throw Error("--cw cannot be used with --case, which holds its own control word");
    return options;
}

harness::OracleKind oracle_of(const Arguments& arguments) {
    using enum harness::OracleKind;
    return arguments.choice("oracle", {"unicorn", "native"}) == "native" ? native : unicorn;
}

harness::EngineKind engine_of(const Arguments& arguments) {
    using enum harness::EngineKind;
    const std::string name = arguments.choice("engine", {"lifted", "unicorn", "native"});
    if (name == "lifted") return lifted;
    return name == "native" ? native : unicorn;
}

unsigned jobs_of(const Arguments& arguments) {
    cpu_set_t cores{};
    sched_getaffinity(0, sizeof cores, &cores);
    return arguments.number("jobs").value_or(std::max(CPU_COUNT(&cores), 1));
}

harness::Shard shard_of(const Arguments& arguments, const std::string& option) {
    const std::string typed = arguments.text(option).value_or("1/1");
    const std::size_t slash = typed.find('/');
    if (slash == std::string::npos) throw Error("--{}: '{}' is not of the form I/N, such as 2/8", option, typed);
    const u64 count = parse_number(option, typed.substr(slash + 1), {1, 1 << 20});
    return {parse_number(option, typed.substr(0, slash), {1, count}) - 1, count};
}

harness::X87Choice x87_choice_of(const Arguments& arguments) {
    if (!arguments.has("host-x87")) return harness::X87Choice::portable;
#ifdef __x86_64__
    return harness::X87Choice::host;
#else
    throw Error("--host-x87 needs an x86-64 host");
#endif
}

harness::PortChoice port_choice_of(const Arguments& arguments) {
    warn_of_outdated_port(arguments);
    return {.folder = arguments.text("port"),
            .jobs = jobs_of(arguments),
            .progress = show_progress,
            .x87 = x87_choice_of(arguments),
            .warn = warn};
}

harness::PortChoice port_choice_with_hand_ports(const Arguments& arguments) {
    harness::PortChoice port = port_choice_of(arguments);
    port.uses_hand_ports = !arguments.has("no-hand");
    for (const std::string& file : arguments.all("hand")) {
        if (!port.uses_hand_ports) throw Error("--hand cannot be used with --no-hand");
        if (!fs::is_regular_file(file)) throw Error("--hand: {} is not a file", file);
        port.hand_files.emplace_back(file);
    }
    return port;
}

Selection selection_of(const Arguments& arguments) {
    lifter::Manifest manifest = manifest_of(arguments);
    lifter::Image image = lifter::load_image(arguments.required("BINARY"), manifest.load);
    std::vector<std::string> names = select_routines(arguments, manifest, image);
    std::optional<fs::path> snapshot = snapshot_of(arguments, manifest);
    return {std::move(manifest), std::move(image), std::move(names), std::move(snapshot)};
}

std::unique_ptr<harness::Subject> subject_of(Selection selection) {
    auto subject = std::make_unique<harness::Subject>(std::move(selection.manifest), std::move(selection.image),
                                                      selection.names, selection.snapshot);
    if (subject->routines().empty()) warn(fmt::format("{} lists no routine", subject->manifest().path.string()));
    check_identity(subject->manifest(), subject->image());
    for (const std::string& warning : unused_import_tables(subject->manifest(), subject->image())) warn(warning);
    return subject;
}

std::unique_ptr<harness::Subject> subject_of(const Arguments& arguments, const harness::CaseOptions& cases) {
    Selection selection = selection_of(arguments);
    if (cases.saved) {
        const lifter::Manifest& manifest = selection.manifest;
        const std::string& own = cases.saved->routine;
        if (manifest.find(own) == nullptr)
            throw Error("{}: its routine, '{}', is not in {}; give the -m, --symbol or --address that `fuzz` had",
                        *arguments.text("case"), own, manifest.path.string());
        if (std::ranges::count(manifest.select(selection.names), manifest.find(own)) == 0)
            throw Error("{}: it is a case of '{}', which -r leaves out", *arguments.text("case"), own);
        selection.names = {own};
    }
    auto subject = subject_of(std::move(selection));
    if (cases.saved && cases.saved->is_direct) subject->select_direct_calls();
    return subject;
}

std::vector<const harness::ListedRoutine*> runnable_routines(const harness::Subject& subject) {
    std::vector<const harness::ListedRoutine*> routines;
    for (const harness::ListedRoutine& routine : subject.routines()) {
        if (!routine.obstacle) routines.push_back(&routine);
    }
    return routines;
}

Status status_of(const std::set<harness::Verdict>& verdicts, bool was_interrupted) {
    using enum harness::Verdict;
    if (verdicts.contains(mismatch)) return Status::mismatch;
    if (was_interrupted) return Status::interrupted;
    const bool is_decided = verdicts.contains(match) && !verdicts.contains(inconclusive) && !verdicts.contains(error);
    return is_decided ? Status::success : Status::undecided;
}

Status for_each_routine(const harness::Subject& subject,
                        const std::function<Status(const harness::ListedRoutine&)>& act) {
    bool has_run = false, has_error = false, has_mismatch = false;
    for (const harness::ListedRoutine& routine : subject.routines()) {
        try {
            if (routine.obstacle && routine.obstacle->kind == harness::Obstacle::Kind::error)
                throw Error("{}", routine.obstacle->reason);
            if (routine.obstacle) {
                warn(fmt::format("{} is skipped: {}", routine.name(), routine.obstacle->reason));
                continue;
            }
            const Status status = act(routine);
            has_run = true;
            has_error |= status == Status::undecided;
            has_mismatch |= status == Status::mismatch;
        } catch (const Error& error) {
            print_error(fmt::format("{}: {}", routine.name(), error.what()));
            has_error = true;
        }
    }
    return has_mismatch ? Status::mismatch : has_error || !has_run ? Status::undecided : Status::success;
}

} // namespace podlift::cli
