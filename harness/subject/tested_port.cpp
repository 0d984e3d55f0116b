#include "harness/subject/tested_port.hpp"

#include <algorithm>

#include "harness/subject/hand_ports.hpp"
#include "harness/subject/port/edits/edits.hpp"
#include "harness/subject/port/users_port.hpp"
#include "lifter/emit/names.hpp"
#include "lifter/emit/port_name.hpp"
#include "support/error.hpp"

namespace podlift::harness {
namespace {

std::shared_ptr<const UsersPort> read_users_port(const Subject& subject, const std::filesystem::path& folder) {
    std::set<u16> control_words{lifter::windows_control_word, lifter::linux_control_word};
    for (const lifter::RoutineEntry& entry : subject.manifest().routines)
        control_words.insert(entry.control_words.begin(), entry.control_words.end());
    const lifter::PortOptions options{.name = lifter::name_of_port(folder),
                                      .replaces_routines = !lifter::leaves_out_hand_ports(folder)};
    return std::make_shared<const UsersPort>(folder, subject.lift(options).sources, subject.image(), control_words);
}

// A hand port, or a call through a pointer, can come to any import that has a body.
std::set<Address> needed_instructions(const Subject& subject, const PortChoice& choice) {
    std::set<Address> needed = subject.runnable_instructions();
    const auto is_open = [&](Address address) { return subject.program().sites.at(address).is_open; };
    const auto has_hand_port = [](const lifter::RoutineEntry& entry) { return entry.hand_port.has_value(); };
    const bool has_hand_ports =
        !choice.hand_files.empty() || std::ranges::any_of(subject.manifest().routines, has_hand_port);
    if (!has_hand_ports && std::ranges::none_of(needed, is_open)) return needed;
    for (const lifter::Import& import : subject.image().imports) {
        if (!import.stubbed) continue;
        const std::set<Address>& body = subject.program().functions.at(import.address).body;
        needed.insert(body.begin(), body.end());
    }
    return needed;
}

} // namespace

TestedPort::TestedPort(const Subject& subject, PortChoice choice)
    : subject_(subject),
      choice_(std::move(choice)),
      users_(choice_.folder ? read_users_port(subject, *choice_.folder) : nullptr),
      lifted_(users_ ? lifter::Port() : subject.lift({.further_control_word = choice_.further_control_word})),
      index_(sources()) {}

const lifter::Sources& TestedPort::sources() const { return users_ ? users_->sources() : lifted_.sources; }

// The user's port may come from another build, whose addresses say nothing about this one's.
BuiltPort TestedPort::build(PortBuild build) const {
    return build_with(options_for(build, is_the_users()
                                             ? std::set<std::string>()
                                             : index_.files_without(needed_instructions(subject_, choice_))));
}

BuiltPort TestedPort::build(PortBuild build, const std::set<Address>& instructions) const {
    const bool knows_them_all =
        std::ranges::all_of(instructions, [&](Address address) { return index_.marks(address); });
    if (!knows_them_all) return this->build(build);
    std::set<std::string> unneeded = index_.files_without(instructions);
    // An edited file may have helpers that others call.
    if (users_) std::erase_if(unneeded, [&](const auto& name) { return !users_->folder().as_lifted.contains(name); });
    return build_with(options_for(build, std::move(unneeded)));
}

BuiltPort TestedPort::traced_for(const BuiltPort& tested, const std::set<Address>& instructions, u64 steps) const {
    constexpr u64 longest_short_case = 50'000;
    if (steps > longest_short_case) return build(PortBuild::traced, instructions);
    return is_quickly_traced(tested.build, tested.x87) ? tested : build(PortBuild::quickly_traced, instructions);
}

BuiltPort TestedPort::with_checkpoints(BuiltPort built) const {
    built.hand_ports = std::make_shared<const HandPorts>(subject_, choice_, built, true);
    return built;
}

const edits::Edits& TestedPort::edits(const BuiltPort& built) const {
    if (!edits_) edits_ = std::make_shared<const edits::Edits>(users_->without_edits(), built);
    return *edits_;
}

const BuiltPort* TestedPort::probed(const BuiltPort& built) const {
    if (!probed_) {
        BuildOptions options = options_for(built.build, {});
        edits(built).add_probes(options);
        try {
            probed_ = build_with(options);
        } catch (const Error&) {
            probed_.emplace();
        }
    }
    return probed_->library.empty() || !probed_->failures.empty() ? nullptr : &*probed_;
}

// The engine has the binary's image already, so a library needs only the bytes in which the port's differs.
BuildOptions TestedPort::options_for(PortBuild build, std::set<std::string> leave_out) const {
    BuildOptions options{build, choice_.jobs, std::move(leave_out), nullptr, choice_.progress};
    options.x87 = choice_.x87;
    options.warn = choice_.warn;
    options.leave_out.insert("image.cpp");
    if (!users_) return options;
    options.folder = &users_->folder();
    if (const std::vector<Patch>& own_bytes = users_->image().own_bytes; !own_bytes.empty())
        options.generated["podlift-own-bytes.cpp"] = own_bytes_source(own_bytes);
    return options;
}

BuiltPort TestedPort::build_with(const BuildOptions& options) const {
    BuiltPort port = build_port(sources(), options);
    if (!hand_ports_ && (choice_.uses_hand_ports || users_)) {
        // Only the whole of a folder shows which hand ports it calls.
        const BuildOptions whole =
            options_for(options.build == PortBuild::optimised ? options.build : PortBuild::quick, {});
        const bool is_enough = !users_ || options.leave_out == whole.leave_out;
        hand_ports_ =
            std::make_shared<const HandPorts>(subject_, choice_, is_enough ? port : build_port(sources(), whole));
    }
    port.hand_ports = hand_ports_;
    if (hand_ports_) port.failures.insert(hand_ports_->failures.begin(), hand_ports_->failures.end());
    return port;
}

void bind_routine(LiftedEngine& engine, const BuiltPort& port, const ListedRoutine& routine) {
    if (!engine.hand_runner) install_hand_ports(engine, port, routine);
    if (engine.bind(routine.start_name)) return;
    if (port.failures.empty()) throw Error("the port has no routine called {}", routine.start_name);
    const auto own = port.failures.find("routines/" + lifter::to_identifier(routine.start_name) + ".cpp");
    throw Error("the port does not compile:\n{}", (own == port.failures.end() ? port.failures.begin() : own)->second);
}

} // namespace podlift::harness
