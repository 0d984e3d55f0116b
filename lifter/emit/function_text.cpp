#include "lifter/emit/function_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lifter/emit/heading.hpp"
#include "lifter/emit/x87_notes.hpp"

namespace podlift::lifter {
namespace {

// `opening` comes before all else in the function.
std::string definition(std::string_view linkage, const std::string& name, const std::string& opening,
                       const std::string& body, bool has_mmx, const std::optional<X87Depth>& fast_x87) {
    if (!fast_x87) {
        return fmt::format("{}void {}(Machine& machine) {{\n{}    PODLIFT_LOCALS(machine);\n{}\n{}}}\n", linkage, name,
                           opening, has_mmx ? "    PODLIFT_MMX_LOCALS();\n" : "", body);
    }
    return fmt::format(R"(template <class Fpu>
static void {4}(Machine& machine) {{
    PODLIFT_LOCALS_WITH(machine, Fpu);

{1}}}

// It finds {2} on the x87 stack, and adds at most {3}.
{5}void {0}(Machine& machine) {{
{6}    using Fast = x87::Fast<{2}, {3}>;
    if (Fast::can_enter(machine.cpu.fpu)) return {4}<Fast>(machine);
    {4}<x87::Reference>(machine);
}}
)",
                       name, body, fast_x87->inputs, fast_x87->peak, Names::body_of(name), linkage, opening);
}

// The user's body for an import may leave a result on the x87 stack, which no analysis can foresee.
std::optional<X87Depth> with_room_for_imports(std::optional<X87Depth> depth, const Image& image, const Program& program,
                                              const Function& function) {
    constexpr int x87_registers = 8;
    if (!depth || depth->inputs + depth->peak == x87_registers) return depth;
    const auto is_import = [&](Address entry) { return image.import_at(entry) != nullptr; };
    if (std::ranges::any_of(program.call_tree(function.entry), is_import)) ++depth->peak;
    return depth;
}

} // namespace

std::string FunctionWriter::lifted_text(const Function& function, const std::string& opening,
                                        std::vector<Trap>& traps) const {
    const std::map<Address, std::string> stack_notes = x87_notes(program_, function);
    const auto note = [&](Address address) {
        const std::string stack = stack_notes.contains(address) ? stack_notes.at(address) : "";
        const std::string more = annotate_ ? annotate_(function, address) : "";
        return stack.empty() || more.empty() ? stack + more : stack + "  " + more;
    };
    const FunctionFacts facts{image_, program_, names_, function, flags_.of(function), note};
    const auto define = [&](std::string_view linkage, const std::string& name, const std::string& first,
                            const Part& part) {
        return definition(linkage, name, first, part_text(facts, part, traps), function.has_mmx,
                          with_room_for_imports(part.fast_x87, image_, program_, function));
    };
    const std::vector<Part> parts = parts_of(program_, function);
    if (parts.size() == 1) return define("", names_.function(function.entry), opening, parts[0]);

    std::string declarations, definitions;
    for (const Part& part : parts) {
        const std::string& name = names_.part(function.entry, *part.ways_in.begin());
        declarations += fmt::format("static void {}(Machine& machine); // from {:#x}\n", name, *part.body.begin());
        definitions += "\n" + define("static ", name, "", part);
    }
    return fmt::format(R"({}
// It is in parts, because one function of this length would be slow to compile.
void {}(Machine& machine) {{
{}    machine.cpu.eip = {:#x};
    {}(machine);
}}
{})",
                       declarations, names_.function(function.entry), opening, function.entry,
                       names_.part(function.entry, function.entry), definitions);
}

std::string FunctionWriter::text(const Function& function, const std::optional<Script>& signature,
                                 const std::optional<HandPortCall>& hand_port) {
    const bool is_import = image_.import_at(function.entry) != nullptr;
    const std::string heading = is_import ? "" : heading_of(function, interfaces_.of(function.entry), signature);
    if (!hand_port) return heading + lifted_text(function, "", traps_);
    const std::string opening = fmt::format(
        "    // A hand port takes this routine's place. The lifted code runs only if you remove the next line.\n"
        "    if (machine.run_hand_port({:#x}, {}{})) return;\n",
        function.entry, hand_port->symbol, hand_port->pops == 0 ? "" : fmt::format(", {}", hand_port->pops));
    std::vector<Trap> never_reached;
    return fmt::format("extern \"C\" PODLIFT_ROUTINE void {}(podlift_guest* guest);\n\n{}{}", hand_port->symbol, heading,
                       lifted_text(function, opening, never_reached));
}

} // namespace podlift::lifter
