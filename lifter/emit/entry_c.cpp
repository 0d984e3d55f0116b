#include <fmt/format.h>

#include "lifter/emit/entry_languages.hpp"

namespace podlift::lifter {
namespace {

using Kind = ValueType::Kind;

bool is_f80(ValueType type) { return type.bits == 80; }

std::string type_text(ValueType type) {
    if (type.kind == Kind::boolean) return "bool";
    if (type.kind == Kind::floating) return is_f80(type) ? "podlift_float80" : type.bits == 64 ? "double" : "float";
    return fmt::format("{}int{}_t", type.kind == Kind::signed_integer ? "" : "u", type.bits);
}

std::string accessors_text(const std::string& port) {
    std::vector<ValueType> types;
    for (const unsigned bits : {8, 16, 32, 64}) {
        types.push_back({Kind::unsigned_integer, bits});
        types.push_back({Kind::signed_integer, bits});
    }
    for (const unsigned bits : {32, 64, 80}) types.push_back({Kind::floating, bits});

    std::string text;
    for (const ValueType type : types) {
        text += fmt::format(R"(
static inline podlift_outcome {0}_load_{1}(const {0}_process* process, uint32_t address, {2}* value) {{
    return {0}_load_bytes(process, address, value, {3});
}}
static inline podlift_outcome {0}_store_{1}({0}_process* process, uint32_t address, {2} value) {{
    return {0}_store_bytes(process, address, &value, {3});
}}
)",
                            port, type.name(), type_text(type), type.bits / 8);
    }
    return text;
}

std::string prototype_text(const ExportedRoutine& routine, const std::string& port) {
    std::string text = fmt::format("podlift_outcome {}({}_process* process", routine.name.c, port);
    for (const Parameter& argument : routine.signature->arguments)
        text += fmt::format(", {} {}", type_text(argument.type), argument.name);
    for (const Parameter& result : routine.signature->results)
        text += fmt::format(", {}* {}", type_text(result.type), result.name);
    return text + ")";
}

std::string definition_text(const ExportedRoutine& routine, const std::string& port) {
    const auto& [arguments, results] = *routine.signature;
    std::string call = fmt::format("::{}::{}(*process", port, routine.name.cpp);
    for (const Parameter& argument : arguments)
        call += ", " + (is_f80(argument.type) ? fmt::format("podlift::c::from_c({})", argument.name) : argument.name);
    call += ")";

    std::string body = fmt::format("        {}{};\n", results.empty() ? "" : "const auto outcome = ", call);
    for (const Parameter& result : results) {
        body += fmt::format("        podlift::c::give({}, outcome{});\n", result.name,
                            results.size() == 1 ? "" : "." + result.name);
    }
    return fmt::format("\n{} {{\n    return podlift::c::attempt([&] {{\n{}    }});\n}}\n",
                       prototype_text(routine, port), body);
}

} // namespace

std::string c_header_text(const std::string& port, const std::string& generated) {
    return fill_template("port.h", {{"port", port}, {"accessors", accessors_text(port)}, {"generated", generated}});
}

void add_c_interface(Sources& sources, const EntryList& list) {
    std::string constants, declarations, definitions;
    if (!list.globals.empty()) constants += "\n/* The addresses of the manifest's globals. */\n";
    for (const ExportedName& global : list.globals)
        constants += fmt::format("#define {} {:#x}u\n", global.c, global.address);
    constants += fmt::format("\n/* The addresses of the routines, for {}_process_call. */\n", list.port);
    for (const ExportedRoutine& routine : list.routines) {
        constants += fmt::format("#define {} {:#x}u\n", routine.c_address, routine.name.address);
        if (!routine.signature) continue;
        declarations +=
            fmt::format("\n/* {} */\n{};\n", to_text(*routine.signature), prototype_text(routine, list.port));
        definitions += definition_text(routine, list.port);
    }
    if (!declarations.empty())
        declarations.insert(0, "\n/* The routines that have a signature. A pointer for a result may be null. */\n");
    sources["port.h"] = c_header_text(list.port, constants + declarations);
    sources["interface/c_interface.cpp"] =
        fill_template("c_interface.cpp", {{"port", list.port}, {"generated", definitions}});
}

} // namespace podlift::lifter
