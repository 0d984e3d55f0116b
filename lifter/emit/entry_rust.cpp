#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lifter/emit/entry_languages.hpp"

namespace podlift::lifter {
namespace {

constexpr auto hand_ports_script = "hand_ports/build.rs";
constexpr auto no_hand_ports = R"(/// This port has no hand ports.
fn hand_port_objects(_out: &Path, _compiler: &dyn Fn() -> Command) -> Vec<PathBuf> {
    Vec::new()
})";

std::string type_text(ValueType type) {
    if (type.kind == ValueType::Kind::pointer) return "u32";
    return type.bits == 80 ? "Float80" : type.name();
}

// One item stands alone, and any other number make a tuple.
std::string tuple_text(const std::vector<std::string>& items) {
    return items.size() == 1 ? items[0] : fmt::format("({})", fmt::join(items, ", "));
}

std::string function_text(const ExportedRoutine& routine) {
    std::string parameters, values;
    for (const Parameter& argument : routine.signature->arguments) {
        parameters += fmt::format(", {}: {}", argument.name, type_text(argument.type));
        values += ", " + argument.name;
    }
    std::string pointers, locals;
    std::vector<std::string> result_names, result_types;
    for (const Parameter& result : routine.signature->results) {
        pointers += fmt::format(", {}: *mut {}", result.name, type_text(result.type));
        locals += fmt::format("    let mut {} = Default::default();\n", result.name);
        values += ", &mut " + result.name;
        result_names.push_back(result.name);
        result_types.push_back(type_text(result.type));
    }
    return fmt::format(R"(
/// `{signature}`
pub fn {rust}(process: &Process{parameters}) -> Result<{result}, Fault> {{
    extern "C" {{
        fn {c}(process: process::Handle{parameters}{pointers}) -> process::Outcome;
    }}
{locals}    unsafe {{ {c}(process.handle{values}) }}.into_result(){map}
}}
)",
                       fmt::arg("signature", to_text(*routine.signature)), fmt::arg("rust", routine.name.rust),
                       fmt::arg("c", routine.name.c), fmt::arg("parameters", parameters),
                       fmt::arg("result", tuple_text(result_types)), fmt::arg("pointers", pointers),
                       fmt::arg("locals", locals), fmt::arg("values", values),
                       fmt::arg("map", locals.empty() ? "" : fmt::format(".map(|()| {})", tuple_text(result_names))));
}

std::string items_text(const EntryList& list) {
    std::string text = "\n/// The addresses of the manifest's globals.\npub mod globals {\n";
    for (const ExportedName& global : list.globals)
        text += fmt::format("    pub const {}: u32 = {:#x};\n", global.rust, global.address);
    text += "}\n\n/// Every routine, for [`Process::call`].\npub mod routines {\n";
    for (const ExportedRoutine& routine : list.routines) {
        text += fmt::format("    pub const {}: crate::Routine = crate::Routine {{ address: {:#x} }};\n",
                            routine.name.rust, routine.name.address);
    }
    text += "}\n";
    for (const ExportedRoutine& routine : list.routines) {
        if (routine.signature) text += function_text(routine);
    }
    return text;
}

} // namespace

void add_rust_interface(Sources& sources, const EntryList& list) {
    const std::string hand_ports =
        sources.contains(hand_ports_script) ? fmt::format("include!(\"{}\");", hand_ports_script) : no_hand_ports;
    sources["Cargo.toml"] = fill_template("Cargo.toml", {{"port", list.port}});
    sources["build.rs"] = fill_template("build.rs", {{"port", list.port}, {"hand_ports", hand_ports}});
    sources["interface/lib.rs"] = fill_template("lib.rs", {{"port", list.port}, {"generated", items_text(list)}});
    for (const std::string name : {"process.rs", "guest.rs"})
        sources["interface/" + name] = fill_template(name, {{"port", list.port}});
}

} // namespace podlift::lifter
