#include "lifter/emit/function_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lifter/analysis/x87_model.hpp"
#include "lifter/emit/heading.hpp"
#include "lifter/emit/x87_notes.hpp"
#include "lifter/flow/x87_guards.hpp"
#include "lifter/isa/x87_forms.hpp"

namespace podlift::lifter {
namespace {

// How a function or a part of one is defined.
struct Definition {
    std::string_view linkage;
    std::string name;
    std::string opening; // It comes before all else.
    std::string body;
};

std::string with_reference_x87(const Definition& function, bool has_mmx) {
    return fmt::format("{}void {}(Machine& machine) {{\n{}    PODLIFT_LOCALS(machine);\n{}\n{}}}\n", function.linkage,
                       function.name, function.opening, has_mmx ? "    PODLIFT_MMX_LOCALS();\n" : "", function.body);
}

std::string with_choice_of_x87(const Definition& function, const std::optional<X87Depth>& depth,
                               const std::vector<u16>& control_words) {
    const std::string stack =
        depth ? fmt::format("It finds {} on the x87 stack, and adds at most {}.", depth->inputs, depth->peak)
              : "The x87 stack has no fixed depth here.";
    const std::string choice =
        depth ? fmt::format("PODLIFT_FAST_X87({}, {}, {}", Names::body_of(function.name), depth->inputs, depth->peak)
              : fmt::format("PODLIFT_RING_X87({}", Names::body_of(function.name));
    return fmt::format(R"(template <class Fpu>
static void {}(Machine& machine) {{
    PODLIFT_LOCALS_WITH(machine, Fpu);

{}}}

// {} It is fastest under the control words that are listed.
{}void {}(Machine& machine) {{
{}    {}, {:#05x});
}}
)",
                       Names::body_of(function.name), function.body, stack, function.linkage, function.name,
                       function.opening, choice, fmt::join(control_words, ", "));
}

// The user's body for an import may leave a result on the x87 stack, which no analysis can foresee.
std::optional<X87Depth> with_room_for_imports(std::optional<X87Depth> depth, const Image& image, const Program& program,
                                              const Function& function) {
    if (!depth || depth->inputs + depth->peak == x87_registers) return depth;
    const auto is_import = [&](Address entry) { return image.import_at(entry) != nullptr; };
    if (std::ranges::any_of(program.call_tree(function.entry), is_import)) ++depth->peak;
    return depth;
}

// Such code is not worth compiling again for each control word.
bool has_little_x87(const Program& program, const Part& part) {
    const std::size_t count = std::ranges::count_if(part.body, [&](Address address) {
        const Site& site = program.sites.at(address);
        return site.instruction && x87_form(*site.instruction) != nullptr;
    });
    return count * 25 < part.body.size();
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
    const FunctionFacts facts{
        image_, program_, names_, function, flags_.of(function), note, vicinities_in(program_, function)};
    const auto define = [&](std::string_view linkage, const std::string& name, const std::string& first,
                            const Part& part) {
        Definition definition{linkage, name, first, part_text(facts, part, traps)};
        const X87Model model = x87_model_of(function);
        if (model == X87Model::none || model == X87Model::reference)
            return with_reference_x87(definition, function.has_mmx);
        if (!part.x87_guards.empty()) {
            definition.opening += fmt::format(
                "    // The depth differs by path. If a run should outgrow the fast model, the reference model takes "
                "over.\n"
                "    machine.cpu.eip = {:#x};\n",
                function.entry);
        }
        const auto listed = control_words_.find(function.entry);
        std::vector<u16> words = listed == control_words_.end() ? std::vector{windows_control_word} : listed->second;
        if (has_little_x87(program_, part)) words.resize(1);
        return with_choice_of_x87(definition, with_room_for_imports(part.fast_x87, image_, program_, function), words);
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
    return fmt::format("extern \"C\" PODLIFT_ROUTINE void {}(podlift_guest* guest);\n\n{}{}", hand_port->symbol,
                       heading, lifted_text(function, opening, never_reached));
}

} // namespace podlift::lifter
