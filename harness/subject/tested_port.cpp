#include "harness/subject/tested_port.hpp"

#include <algorithm>

#include "harness/hand/runner.hpp"
#include "lifter/emit/names.hpp"
#include "lifter/support/error.hpp"

namespace podlift::harness {

TestedPort::TestedPort(const Subject& subject, PortChoice choice)
    : subject_(subject),
      choice_(std::move(choice)),
      sources_(choice_.folder ? lifter::read_port(*choice_.folder) : subject.lift().sources),
      index_(sources_) {}

// The user's port may come from another build, whose addresses say nothing about this one's.
BuiltPort TestedPort::build(PortBuild build) const {
    return build_without(
        build, is_the_users() ? std::set<std::string>() : index_.files_without(subject_.runnable_instructions()));
}

BuiltPort TestedPort::build(PortBuild build, const std::set<Address>& instructions) const {
    const bool knows_them_all =
        std::ranges::all_of(instructions, [&](Address address) { return index_.marks(address); });
    return knows_them_all ? build_without(build, index_.files_without(instructions)) : this->build(build);
}

BuiltPort TestedPort::build_without(PortBuild build, std::set<std::string> files) const {
    if (choice_.uses_hand_ports && !hand_ports_) hand_ports_ = build_hand_ports(subject_, choice_.hand_files);
    BuiltPort port =
        build_port(sources_, {build, choice_.jobs, std::move(files), choice_.folder.value_or(""), choice_.progress});
    port.hand_ports = hand_ports_;
    return port;
}

void bind_routine(LiftedEngine& engine, const BuiltPort& port, const Routine& routine) {
    if (port.hand_ports && !engine.hand_runner)
        engine.hand_runner = HandRunner::make(engine, *port.hand_ports, routine);
    if (engine.bind(routine.start_name)) return;
    if (port.failures.empty()) throw Error("the port has no routine called {}", routine.start_name);
    const auto own = port.failures.find("routines/" + lifter::to_identifier(routine.start_name) + ".cpp");
    throw Error("the port does not compile:\n{}", (own == port.failures.end() ? port.failures.begin() : own)->second);
}

} // namespace podlift::harness
