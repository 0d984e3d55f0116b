#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lifter/emit/entry_languages.hpp"

namespace podlift::lifter {
namespace {

std::string type_text(ValueType type) {
    if (type.kind == ValueType::Kind::pointer) return "podlift::Address";
    if (type.kind == ValueType::Kind::boolean) return "bool";
    if (type.kind != ValueType::Kind::floating) return "podlift::" + type.name();
    return type.bits == 32 ? "float" : type.bits == 64 ? "double" : "podlift::x87::Float80";
}

std::string place_text(const Place& place) {
    if (const auto* stack = std::get_if<OnStack>(&place))
        return fmt::format("podlift::place::Stack{{{}}}", stack->first);
    if (const auto* x87 = std::get_if<OnX87>(&place)) return fmt::format("podlift::place::St{{{}}}", x87->index);
    const std::vector<Location>& parts = std::get<InRegisters>(place).parts;
    if (parts.size() == 1) return "podlift::place::" + parts[0].name;
    return fmt::format("podlift::place::Pair{{podlift::place::{}, podlift::place::{}}}", parts[0].name, parts[1].name);
}

std::string prototype_text(const ExportedRoutine& routine) {
    const auto& [arguments, results] = *routine.signature;
    const std::string result = results.empty()       ? "void"
                               : results.size() == 1 ? type_text(results[0].type)
                                                     : routine.cpp_results;
    std::string text = fmt::format("{} {}(podlift::Process& process", result, routine.name.cpp);
    for (const Parameter& argument : arguments) text += fmt::format(", {} {}", type_text(argument.type), argument.name);
    return text + ")";
}

std::string declaration_text(const ExportedRoutine& routine) {
    std::string text = fmt::format("\n// {}\n", to_text(*routine.signature));
    if (!routine.cpp_results.empty()) {
        text += fmt::format("struct {} {{\n", routine.cpp_results);
        for (const Parameter& result : routine.signature->results)
            text += fmt::format("    {} {};\n", type_text(result.type), result.name);
        text += "};\n";
    }
    return text + prototype_text(routine) + ";\n";
}

std::string definition_text(const ExportedRoutine& routine, const std::string& port) {
    const Signature& signature = *routine.signature;
    std::string text = fmt::format("\n{} {{\n    podlift::TypedCall call(process, {}, {});\n", prototype_text(routine),
                                   signature.stack_dwords(), count_on_x87(signature.arguments));
    for (const Parameter& argument : signature.arguments)
        text += fmt::format("    call.put({}, {});\n", place_text(argument.place), argument.name);
    text += fmt::format("    call.run(::{}::{});\n", port, routine.name.cpp);
    std::vector<std::string> results;
    for (const Parameter& result : signature.results)
        results.push_back(fmt::format("call.get<{}>({})", type_text(result.type), place_text(result.place)));
    if (results.size() == 1) text += fmt::format("    return {};\n", results[0]);
    if (results.size() > 1) text += fmt::format("    return {{{}}};\n", fmt::join(results, ",\n            "));
    return text + "}\n";
}

} // namespace

void add_cpp_interface(Sources& sources, const EntryList& list) {
    std::string declarations, definitions;
    for (const ExportedRoutine& routine : list.routines) {
        if (!routine.signature) continue;
        declarations += declaration_text(routine);
        definitions += definition_text(routine, list.port);
    }
    sources["interface/entry_points.hpp"] =
        fmt::format(R"(// The routines that have a signature. Each throws podlift::Fault unless the routine returns.
#ifndef PODLIFT_ENTRY_POINTS_OF_{0}
#define PODLIFT_ENTRY_POINTS_OF_{0}

#include "runtime/access.hpp"
#include "runtime/process.hpp"

namespace {0} {{
{1}
}} // namespace {0}

#endif
)",
                    list.port, declarations);
    sources["interface/entry_points.cpp"] = fmt::format(R"(#include "port.hpp"

#include "interface/entry_points.hpp"
#include "runtime/typed_call.hpp"

namespace {0} {{
{1}
}} // namespace {0}
)",
                                                        list.port, definitions);
}

} // namespace podlift::lifter
