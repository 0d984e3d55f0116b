#include "lifter/emit/function_text.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "lifter/emit/statements.hpp"
#include "lifter/emit/transfers.hpp"
#include "lifter/flow/x87_depth.hpp"

namespace podlift::lifter {
namespace {

constexpr std::size_t comment_column = 68;

bool stores_through_cs(const Instruction& instruction) {
    return std::ranges::any_of(instruction.operands, [](const ZydisDecodedOperand& operand) {
        return operand.type == ZYDIS_OPERAND_TYPE_MEMORY && operand.mem.segment == ZYDIS_REGISTER_CS &&
               (operand.actions & ZYDIS_OPERAND_ACTION_MASK_WRITE) != 0;
    });
}

// The name of the Reason for which this site always ends the run, or nothing.
const char* stop_reason(const Image& image, const Site& site) {
    if (const Import* import = image.import_at(site.address); import != nullptr && !import->stubbed) return "import";
    if (!site.instruction) return image.bytes_at(site.address).empty() ? "memory" : "invalid_opcode";
    const Instruction& instruction = *site.instruction;
    switch (instruction.restriction()) {
    case Restriction::privileged: return "protection";
    case Restriction::system_call: return "system_call";
    case Restriction::system_state: return "system_state";
    case Restriction::none: break;
    }
    if (instruction.mnemonic() == ZYDIS_MNEMONIC_INT3 || instruction.mnemonic() == ZYDIS_MNEMONIC_INT1)
        return "breakpoint";
    if (site.flow == Flow::stop) return "invalid_opcode";
    if (!instruction.is_supported()) return "unsupported";
    return stores_through_cs(instruction) ? "protection" : nullptr;
}

// `shape` is the x87 stack that the fast model is made for, if that model may be used.
std::string definition(std::string_view linkage, const std::string& name, const std::string& body, bool has_mmx,
                       const std::optional<X87Depth>& shape) {
    if (!shape) {
        return fmt::format("{}void {}(Machine& machine) {{\n    PODLIFT_LOCALS(machine);\n{}\n{}}}\n", linkage, name,
                           has_mmx ? "    PODLIFT_MMX_LOCALS();\n" : "", body);
    }
    return fmt::format(R"(template <class Fpu>
static void {4}(Machine& machine) {{
    PODLIFT_LOCALS_WITH(machine, Fpu);

{1}}}

// It finds {2} on the x87 stack, and adds at most {3}.
{5}void {0}(Machine& machine) {{
    using Fast = x87::Fast<{2}, {3}>;
    if (Fast::can_enter(machine.cpu.fpu)) return {4}<Fast>(machine);
    {4}<x87::Reference>(machine);
}}
)",
                       name, body, shape->inputs, shape->peak, Names::body_of(name), linkage);
}

class FunctionWriter {
public:
    FunctionWriter(const Image& image, const Program& program, const Names& names, const Function& function,
                   std::vector<Trap>& traps)
        : image_(image),
          program_(program),
          names_(names),
          function_(function),
          transfers_(names, function),
          traps_(traps) {}

    std::string text(const Annotator& annotate) {
        for (auto place = function_.body.begin(); place != function_.body.end(); ++place) {
            const Site& site = program_.sites.at(*place);
            std::string text = lines(site, annotate ? annotate(function_, site.address) : "");
            const auto following = std::next(place);
            const bool runs_on = site.continues && following != function_.body.end() &&
                                 *following == site.instruction->next() && !parts().contains(*following);
            if (site.continues && !runs_on)
                text += fmt::format("    {}\n", transfers_.go_to(site.address, site.instruction->next()));
            blocks_[transfers_.part_of(site.address).first].emplace_back(site.address, std::move(text));
        }
        if (parts().size() > 1) return in_parts();
        return definition("", names_.function(function_.entry), body(*function_.body.begin(), {function_.entry}),
                          function_.has_mmx, function_.fast_x87 ? function_.x87_depth : std::nullopt);
    }

private:
    const Names::Parts& parts() const { return names_.parts(function_.entry); }

    std::string in_parts() const {
        std::map<Address, std::set<Address>> ways_in{{transfers_.part_of(function_.entry).first, {function_.entry}}};
        for (const Address way : transfers_.ways_in()) ways_in[transfers_.part_of(way).first].insert(way);
        const X87Heights heights = x87_heights(program_, function_);

        std::string declarations, definitions;
        for (const auto& [first, name] : parts()) {
            declarations += fmt::format("static void {}(Machine& machine); // from {:#x}\n", name, first);
            definitions += "\n" + definition("static ", name, body(first, ways_in[first]), function_.has_mmx,
                                             shape_at(ways_in[first], heights));
        }
        return fmt::format(R"({}
// It is in parts, because one function of this length would take minutes to compile.
void {}(Machine& machine) {{
    machine.cpu.eip = {:#x};
    {}(machine);
}}
{})",
                           declarations, names_.function(function_.entry), function_.entry,
                           transfers_.part_of(function_.entry).second, definitions);
    }

    // Empty unless the x87 stack has one known height at them all.
    std::optional<X87Depth> shape_at(const std::set<Address>& ways_in, const X87Heights& heights) const {
        std::set<int> found;
        for (const Address way : ways_in) {
            if (heights.contains(way)) found.insert(heights.at(way));
        }
        if (found.size() != 1) return std::nullopt;
        return X87Depth{function_.x87_depth->inputs + *found.begin(), function_.x87_depth->peak - *found.begin()};
    }

    // Of the part that starts at `first`. It is entered at one of `ways_in`, which eip tells if there are several.
    std::string body(Address first, const std::set<Address>& ways_in) const {
        std::string head, text;
        for (const auto& [address, block] : blocks_.at(first)) {
            const bool is_way_in = address != first && ways_in.contains(address);
            if (is_way_in) {
                const bool is_only_one_left = !ways_in.contains(first) && address == *ways_in.rbegin();
                head += fmt::format("    {}goto loc_{:x};\n",
                                    is_only_one_left ? "" : fmt::format("if (eip == {:#x}) ", address), address);
            }
            if (is_way_in || transfers_.is_label(address)) text += fmt::format("loc_{:x}:\n", address);
            text += block;
        }
        return head + text;
    }

    // The comment goes on the first of a statement's lines.
    std::string lines(const Site& site, const std::string& annotation) {
        const std::string text = fmt::format("    at({:#x}); {}\n", site.address, statement(site));
        const std::size_t first_end = text.find('\n');
        return fmt::format("{:<{}} // {}{}{}", text.substr(0, first_end), comment_column, comment(site),
                           annotation.empty() ? "" : "  " + annotation, text.substr(first_end));
    }

    std::string comment(const Site& site) const {
        if (const Import* import = image_.import_at(site.address); import != nullptr && !import->stubbed) {
            return "the import " + to_identifier(import->name);
        }
        if (!site.instruction) return "no instruction";
        std::string text = site.instruction->text();
        if (site.patched_immediate || site.patched_displacement) text += " (patched at run time)";
        if (site.targets.size() == 1 && !site.instruction->direct_target()) {
            if (const Import* import = image_.import_at(*site.targets.begin()))
                text += " (" + to_identifier(import->name) + ")";
        }
        return text;
    }

    std::string statement(const Site& site) {
        std::string_view reason = "unsupported";
        if (const char* always = stop_reason(image_, site)) {
            reason = always;
        } else if (const OperandText operands(site, names_); site.flow != Flow::next) {
            if (site.flow != Flow::ret && site.targets.empty())
                traps_.push_back({site.address, "unknown pointer: " + comment(site)});
            return transfers_.statement(site, operands);
        } else {
            for (const auto family : {x87_statement, mmx_statement, string_statement, integer_statement}) {
                if (auto text = family(operands)) return *text;
            }
        }
        if (reason == "import") traps_.push_back({site.address, comment(site)});
        if (reason == "unsupported") traps_.push_back({site.address, "unsupported instruction: " + comment(site)});
        if (reason.starts_with("system"))
            traps_.push_back({site.address, "needs an operating system: " + comment(site)});
        return fmt::format("stop(Reason::{});", reason);
    }

    const Image& image_;
    const Program& program_;
    const Names& names_;
    const Function& function_;
    Transfers transfers_;
    std::vector<Trap>& traps_;
    std::map<Address, std::vector<std::pair<Address, std::string>>> blocks_; // of each part, an instruction each
};

} // namespace

std::string function_text(const Image& image, const Program& program, const Names& names, const Function& function,
                          const Annotator& annotate, std::vector<Trap>& traps) {
    return FunctionWriter(image, program, names, function, traps).text(annotate);
}

} // namespace podlift::lifter
