#include "lifter/emit/function_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lifter/emit/statements.hpp"
#include "lifter/emit/transfers.hpp"
#include "lifter/flow/explorer.hpp"
#include "lifter/manifest/toml_text.hpp"

namespace podlift::lifter {
namespace {

constexpr std::size_t comment_column = 68;

// The name of the Reason for which this site always ends the run, or nothing.
const char* stop_reason(const Image& image, const Site& site) {
    if (const Import* import = image.import_at(site.address); import != nullptr && !import->ships) return "import";
    if (!site.instruction) return image.bytes_at(site.address).empty() ? "memory" : "invalid_opcode";
    const Operation& instruction = *site.instruction;
    if (unset_variable_used_by(image, instruction) != nullptr) return "import";
    switch (instruction.restriction()) {
    case Restriction::privileged: return "protection";
    case Restriction::system_call: return "system_call";
    case Restriction::system_state: return "system_state";
    case Restriction::none: break;
    }
    if (instruction.kind == Kind::int3 || instruction.kind == Kind::int1) return "breakpoint";
    if (site.flow == Flow::stop) return "invalid_opcode";
    if (!instruction.is_supported()) return "unsupported";
    return instruction.stores_through_cs() ? "protection" : nullptr;
}

class PartWriter {
public:
    PartWriter(const Image& image, const Names& names, const Function& function, const Part& part,
               std::vector<Trap>& traps)
        : image_(image),
          names_(names),
          function_(function),
          part_(part),
          transfers_(names, function, part),
          traps_(traps) {}

    std::string body(const Program& program, const Annotator& annotate) {
        std::string head = choice_of_way_in();
        std::vector<std::pair<Address, std::string>> blocks;
        for (auto place = part_.body.begin(); place != part_.body.end(); ++place) {
            const Site& site = program.sites.at(*place);
            std::string text = lines(site, annotate ? annotate(function_, site.address) : "");
            const auto following = std::next(place);
            if (site.continues && (following == part_.body.end() || *following != site.instruction->next())) {
                text += fmt::format("    {}\n", transfers_.go_to(site.instruction->next()));
            }
            blocks.emplace_back(site.address, std::move(text));
        }
        for (const auto& [address, text] : blocks) {
            if (transfers_.is_label(address)) head += fmt::format("loc_{:x}:\n", address);
            head += text;
        }
        return head;
    }

private:
    std::string choice_of_way_in() {
        std::string text;
        const Address usual = *part_.ways_in.begin();
        for (const Address way : part_.ways_in) {
            if (way != usual) text += fmt::format("    if (eip == {:#x}) {}\n", way, transfers_.go_to(way));
        }
        return usual == *part_.body.begin() ? text : fmt::format("{}    {}\n", text, transfers_.go_to(usual));
    }

    // The comment goes on the first of a statement's lines.
    std::string lines(const Site& site, const std::string& annotation) {
        const std::string text = fmt::format("    at({:#x}); {}\n", site.address, statement(site));
        const std::size_t first_end = text.find('\n');
        return fmt::format("{:<{}} // {}{}{}", text.substr(0, first_end), comment_column, comment(site),
                           annotation.empty() ? "" : "  " + annotation, text.substr(first_end));
    }

    std::string comment(const Site& site) const {
        if (const Import* import = image_.import_at(site.address); import != nullptr && !import->ships) {
            return "the import " + toml_key(import->name) + (import->stubbed ? ", which has only a test stub" : "");
        }
        if (!site.instruction) return "no instruction";
        std::string text = site.instruction->text();
        if (site.patched_immediate || site.patched_displacement) text += " (patched at run time)";
        if (site.targets.size() == 1 && !site.instruction->direct_target()) {
            if (const Import* import = image_.import_at(*site.targets.begin()))
                text += " (" + toml_key(import->name) + ")";
        }
        return text;
    }

    std::string missing_import(const Site& site) const {
        const Import* variable = site.instruction ? unset_variable_used_by(image_, *site.instruction) : nullptr;
        if (variable == nullptr) return comment(site);
        return fmt::format("the import {}, a variable that has no value: {}", toml_key(variable->name), comment(site));
    }

    std::string statement(const Site& site) {
        std::string_view reason = "unsupported";
        if (const char* always = stop_reason(image_, site)) {
            reason = always;
        } else if (const OperandText operands(site, names_); site.flow != Flow::next) {
            if (site.is_open) traps_.push_back({site.address, "unknown pointer: " + comment(site)});
            return transfers_.statement(site, operands);
        } else {
            for (const auto family : {x87_statement, mmx_statement, string_statement, integer_statement}) {
                if (auto text = family(operands)) return *text;
            }
        }
        if (reason == "import") traps_.push_back({site.address, missing_import(site)});
        if (reason == "unsupported") traps_.push_back({site.address, "unsupported instruction: " + comment(site)});
        if (reason.starts_with("system"))
            traps_.push_back({site.address, "needs an operating system: " + comment(site)});
        return fmt::format("stop(Reason::{});", reason);
    }

    const Image& image_;
    const Names& names_;
    const Function& function_;
    const Part& part_;
    Transfers transfers_;
    std::vector<Trap>& traps_;
};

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

std::string lifted_text(const Image& image, const Program& program, const Names& names, const Function& function,
                        const std::string& opening, const Annotator& annotate, std::vector<Trap>& traps) {
    const auto define = [&](std::string_view linkage, const std::string& name, const std::string& first,
                            const Part& part) {
        return definition(linkage, name, first, PartWriter(image, names, function, part, traps).body(program, annotate),
                          function.has_mmx, with_room_for_imports(part.fast_x87, image, program, function));
    };
    const std::vector<Part> parts = parts_of(program, function);
    if (parts.size() == 1) return define("", names.function(function.entry), opening, parts[0]);

    std::string declarations, definitions;
    for (const Part& part : parts) {
        const std::string& name = names.part(function.entry, *part.ways_in.begin());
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
                       declarations, names.function(function.entry), opening, function.entry,
                       names.part(function.entry, function.entry), definitions);
}

} // namespace

std::string function_text(const Image& image, const Program& program, const Names& names, const Function& function,
                          const Annotator& annotate, std::vector<Trap>& traps,
                          const std::optional<HandPortCall>& hand_port) {
    if (!hand_port) return lifted_text(image, program, names, function, "", annotate, traps);
    const std::string opening = fmt::format(
        "    // A hand port takes this routine's place. The lifted code runs only if you remove the next line.\n"
        "    if (machine.run_hand_port({:#x}, {}{})) return;\n",
        function.entry, hand_port->symbol, hand_port->pops == 0 ? "" : fmt::format(", {}", hand_port->pops));
    std::vector<Trap> never_reached;
    return fmt::format("extern \"C\" PODLIFT_ROUTINE void {}(podlift_guest* guest);\n\n{}", hand_port->symbol,
                       lifted_text(image, program, names, function, opening, annotate, never_reached));
}

} // namespace podlift::lifter
