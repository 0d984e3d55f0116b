#include "lifter/emit/function_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "lifter/emit/statements.hpp"
#include "lifter/emit/transfers.hpp"
#include "lifter/flow/patches.hpp"
#include "lifter/flow/site_reader.hpp"
#include "lifter/image/dispatcher.hpp"
#include "lifter/manifest/toml_text.hpp"

namespace podlift::lifter {
namespace {

constexpr std::size_t comment_column = 68;

// The name of the Reason for which this site always ends the run, or nothing.
const char* stop_reason(const Image& image, const Site& site) {
    if (const Import* import = image.import_at(site.address); import != nullptr && !import->ships) return "import";
    if (!site.instruction && is_blank(image, site.address)) return "unknown_variant";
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

// Whether memory holds this form of a patched instruction.
std::string form_condition(const Site& form) {
    const std::vector<Address> bytes = fixed_bytes(form);
    std::vector<std::string> comparisons;
    for (std::size_t i = 0; i < bytes.size();) {
        u32 size = 4;
        while (i + size > bytes.size() || bytes[i + size - 1] != bytes[i] + size - 1) size /= 2;
        u32 value = 0;
        std::memcpy(&value, &form.instruction->bytes()[bytes[i] - form.address], size);
        comparisons.push_back(fmt::format("mem.u{}({:#x}) == {:#x}", 8 * size, bytes[i], value));
        i += size;
    }
    return fmt::format("{}", fmt::join(comparisons, " && "));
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
            const auto following = std::next(place);
            const Address next = following == part_.body.end() ? 0 : *following;
            const std::string annotation = annotate ? annotate(function_, site.address) : "";
            std::string text = site.patched_opcode ? choice_of_form(site, annotation, next)
                                                   : lines(site, annotation) + way_on(site, next, "    ");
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

    // The comment goes on the first of the lines.
    static std::string commented(const std::string& text, const std::string& comment,
                                 const std::string& annotation = "") {
        const std::size_t first_end = text.find('\n');
        return fmt::format("{:<{}} // {}{}{}", text.substr(0, first_end), comment_column, comment,
                           annotation.empty() ? "" : "  " + annotation, text.substr(first_end));
    }

    std::string lines(const Site& site, const std::string& annotation) {
        return commented(fmt::format("    at({:#x}); {}\n", site.address, statement(site)), comment(site), annotation);
    }

    // Nothing if the text of the instruction at `next` follows anyway.
    std::string way_on(const Site& site, Address next, std::string_view indent) {
        if (!site.continues || site.after() == next) return "";
        return fmt::format("{}{}\n", indent, transfers_.go_to(site.after()));
    }

    std::string choice_of_form(const Site& site, const std::string& annotation, Address next) {
        std::string text = commented(fmt::format("    at({:#x});\n", site.address),
                                     site.instruction->text() + " (its opcode is patched at run time)", annotation);
        for (const Site* form : site.forms()) {
            text += fmt::format("    {}if ({}) {{\n", form == &site ? "" : "} else ", form_condition(*form));
            text += commented(fmt::format("        {}\n", statement(*form)), comment(*form));
            text += way_on(*form, next, "        ");
        }
        return text +
               fmt::format("    }} else {{\n        stop(Reason::unknown_variant, {:#x});\n    }}\n", site.address);
    }

    std::string comment(const Site& site) const {
        if (const Import* import = image_.import_at(site.address); import != nullptr && !import->ships) {
            return "the import " + toml_key(import->name) + (import->stubbed ? ", which has only a test stub" : "");
        }
        if (!site.instruction) return is_blank(image_, site.address) ? "zeros in the file" : "no instruction";
        std::string text = site.instruction->text();
        if (site.patched_immediate || site.patched_displacement) text += " (patched at run time)";
        if (site.targets.size() == 1 && !site.instruction->direct_target() && !site.raises) {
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
            const bool is_handler = site.address == dispatcher::handler_call;
            if (site.is_open)
                traps_.push_back(
                    {site.address, is_handler ? "an unknown exception handler" : "unknown pointer: " + comment(site)});
            return transfers_.statement(site, operands);
        } else if (site.instruction->is_port_access()) {
            return port_statement(operands, names_.function(port_import(image_, *site.instruction)));
        } else if (site.raises) {
            return fmt::format("{}\n    {}", transfers_.divide_error(site, operands), *integer_statement(operands));
        } else {
            for (const auto family : {x87_statement, mmx_statement, string_statement, integer_statement}) {
                if (auto text = family(operands)) return *text;
            }
        }
        if (reason == "import") traps_.push_back({site.address, missing_import(site)});
        if (reason == "protection" && site.instruction->needs_io_privilege())
            traps_.push_back({site.address, "needs `io_privilege = true` under [binary]: " + comment(site)});
        if (reason == "unknown_variant") traps_.push_back({site.address, "code that is made at run time"});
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
