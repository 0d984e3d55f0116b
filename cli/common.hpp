#pragma once

#include <memory>
#include <set>

#include "cli/command.hpp"
#include "cli/terminal.hpp"
#include "harness/compare/oracle.hpp"
#include "harness/compare/verdict.hpp"
#include "harness/subject/case_source.hpp"
#include "harness/subject/tested_port.hpp"
#include "harness/tools/fuzz/campaign.hpp"

// Several commands share these options, and the functions that read them.
namespace podlift::cli {

inline constexpr Option manifest_option{
    "manifest,m", "FILE", "the manifest (default: ./routines.toml, else the one for POD)", FileUse::manifest};
inline constexpr Option routine_option{"routine,r", "NAME", "a routine or a group; may be repeated (default: all)"};
inline constexpr Option json_option{"json", "FILE", "write the report as JSON too", FileUse::output};
inline constexpr Option seed_option{"seed", "S", "the seed of the cases (default 1)", Range{0, ~u64{0}}};
inline constexpr Option cases_option{"cases", "N", "cases for each routine (default: the manifest's)",
                                     Range{1, u64{1} << 48}};
inline constexpr Option control_word_option{"cw", "WORD", "the x87 control word of every case, such as 0x27f",
                                            Range{0, 0xffff}};
inline constexpr Option case_option{"case", "FILE", "a saved case", FileUse::input};
inline constexpr Option snapshot_option{
    "snapshot", "FILE", "a core or minidump of the program, as the memory under every case", FileUse::input};
inline constexpr Option port_option{"port", "DIR", "use the sources in DIR as they are, instead of lifting",
                                    FileUse::port};
inline constexpr Option jobs_option{"jobs,j", "N", "processes at once (default: one for each core)", Range{1, 1024}};
inline constexpr Option html_option{"html", "FILE", "write the report as a web page too", FileUse::output};
inline constexpr Option oracle_option{"oracle", "NAME", "what to compare with: unicorn (default) or native"};
inline constexpr Option out_option{"out", "DIR", "where failing cases go (default: podlift-out)",
                                   FileUse::output_folder};
inline constexpr Option hand_option{"hand", "FILE", "hand ports in C, C++, Rust or a shared library; may be repeated",
                                    FileUse::input};
inline constexpr Option no_hand_option{"no-hand", nullptr,
                                       "test the lifted code, even where the manifest names a hand port"};
inline constexpr Option host_x87_option{"host-x87", nullptr, "build the port to use this x86 host's own x87"};

// Gives the options that `subject_of` reads, and --json, and then a command's own.
std::vector<Option> with_subject_options(std::vector<Option> own);

// Empty if the binary lacks the routine.
std::optional<Address> address_in(const lifter::Image& image, const lifter::RoutineEntry& entry);

lifter::Manifest manifest_of(const Arguments& arguments);
harness::CaseOptions case_options_of(const Arguments& arguments);
harness::PortChoice port_choice_of(const Arguments& arguments);
harness::PortChoice port_choice_with_hand_ports(const Arguments& arguments);
harness::X87Choice x87_choice_of(const Arguments& arguments);
harness::OracleKind oracle_of(const Arguments& arguments);
harness::EngineKind engine_of(const Arguments& arguments);
unsigned jobs_of(const Arguments& arguments);

// Reads I/N, where I counts from 1. Without the option, the one shard has everything.
harness::Shard shard_of(const Arguments& arguments, const std::string& option);

// A selection is what the arguments name. An address or a symbol that the manifest lacks has been given an entry.
struct Selection {
    lifter::Manifest manifest;
    lifter::Image image;
    std::vector<std::string> names; // Each names a routine or a group, and none means all.
    std::optional<std::filesystem::path> snapshot;
};

Selection selection_of(const Arguments& arguments);

// Both warn if the binary is not the manifest's. A saved case selects its own routine.
std::unique_ptr<harness::Subject> subject_of(Selection selection);
std::unique_ptr<harness::Subject> subject_of(const Arguments& arguments, const harness::CaseOptions& cases = {});

std::vector<const harness::ListedRoutine*> runnable_routines(const harness::Subject& subject);

// Success takes a match, and no verdict besides but `skipped`.
Status status_of(const std::set<harness::Verdict>& verdicts, bool was_interrupted = false);

// Calls `act` for each routine that can run, and reports the others, and any Error, without ending the command.
Status for_each_routine(const harness::Subject& subject,
                        const std::function<Status(const harness::ListedRoutine&)>& act);

} // namespace podlift::cli
