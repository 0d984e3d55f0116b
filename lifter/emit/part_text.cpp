#include "lifter/emit/part_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "lifter/emit/instruction_text.hpp"
#include "lifter/emit/listing.hpp"
#include "lifter/emit/structure.hpp"

namespace podlift::lifter {
namespace {

// The values of the register for which a jump through a table goes to this target, such as "eax = 2, 5".
std::string indexes_of(const Image& image, const Site& jump, Address target) {
    constexpr std::size_t most_shown = 8;
    const Operand* const operand = jump.instruction->visible_memory();
    if (operand == nullptr || operand->memory.base || operand->memory.scale != 4) return "";
    const Address table = operand->memory.displacement;
    std::vector<u32> indexes;
    for (u32 i = 0; jump.tables.contains(table) && jump.targets.contains(image.dword_at(table + 4 * i).value_or(0));
         ++i) {
        if (image.dword_at(table + 4 * i) == target) indexes.push_back(i);
    }
    const bool has_more = indexes.size() > most_shown;
    if (has_more) indexes.resize(most_shown);
    if (indexes.empty()) return "";
    return fmt::format("{} = {}{}", operand->memory.index.name(), fmt::join(indexes, ", "), has_more ? "..." : "");
}

class PartWriter {
public:
    PartWriter(const FunctionFacts& facts, const Part& part, std::vector<Trap>& traps)
        : facts_(facts),
          part_(part),
          positions_(structure_of(facts.program, part)),
          transfers_(facts, part),
          text_(facts, transfers_, traps) {}

    std::string write() {
        choose_way_in();
        for (auto position = positions_.begin(); position != positions_.end(); ++position) {
            next_ = position + 1 == positions_.end() ? std::nullopt : std::optional(position[1].site->address);
            begin(*position);
            prepare_for(position->site->address);
            add(*position);
            const Role role = position->role;
            runs_on_ = position->site->continues || role == Role::falls_through || role == Role::closes_loop;
        }
        return listing_.text(transfers_.labels());
    }

private:
    void choose_way_in() {
        for (const auto& [address, need] : part_.x87_guards)
            listing_.add(fmt::format("if (cpu.takes_over_at({:#x})) {}", address, transfers_.go_to(address)));
        const Address usual = *part_.ways_in.begin();
        for (const Address way : part_.ways_in) {
            if (way != usual) listing_.add(fmt::format("if (eip == {:#x}) {}", way, transfers_.go_to(way)));
        }
        if (usual != *part_.body.begin()) listing_.add(transfers_.go_to(usual));
    }

    void begin(const Position& position) {
        const Site& site = *position.site;
        for (int left = position.ends; left > 0; --left)
            listing_.close(left == 1 && position.starts_else ? "} else {" : "}");
        if (position.case_of) {
            if (runs_on_ || position.ends > 0) listing_.add("[[fallthrough]];");
            listing_.add_case(fmt::format("case {:#x}:", site.address),
                              {indexes_of(facts_.image, facts_.program.sites.at(*position.case_of), site.address)});
        }
        const bool ends_do = position.role == Role::closes_loop && site.flow == Flow::branch;
        listing_.add_label(site.address, ends_do && position.loop_ends.empty());
        for (const Site* last : position.loop_ends)
            listing_.open(last->flow == Flow::branch ? "do {" : "while (true) {");
    }

    void prepare_for(Address address) {
        if (const auto guard = part_.x87_guards.find(address); guard != part_.x87_guards.end()) {
            listing_.add(fmt::format("if (!cpu.x87_allows({}, {})) return cpu.go_on({}<x87::Reference>, {:#x});",
                                     guard->second.inputs, guard->second.peak,
                                     Names::body_of(facts_.names.function(facts_.function.entry)), address));
        }
        for (auto [each, end] = facts_.vicinities.equal_range(address); each != end; ++each) {
            const auto& [base, offset, is_written] = each->second;
            listing_.add(fmt::format("mem.will_{}({}{});", is_written ? "write" : "read", base.name(),
                                     offset == 0 ? "" : " - " + number_text(-offset)));
        }
    }

    void add(const Position& position) {
        const Site& site = *position.site;
        const std::string mark = fmt::format("at({:#x}); ", site.address);
        const Listing::Comment comment{text_.disassembly(site), facts_.note(site.address)};
        const auto condition = [&](bool jumps) { return text_.condition(site, jumps == position.is_turned_round); };
        const auto if_taken = [&](const std::string& statement) {
            return site.flow == Flow::branch ? fmt::format("if ({}) {}", condition(true), statement) : statement;
        };
        switch (position.role) {
        case Role::plain:
            if (site.patched_opcode) return add_forms(site);
            if (position.is_turned_round) return listing_.add(mark + if_taken(transfers_.go_to(site.after())), comment);
            listing_.add(mark + text_.statement(site), comment);
            return go_on_from(site);
        case Role::opens_if: return listing_.open(fmt::format("{}if ({}) {{", mark, condition(false)), comment);
        case Role::opens_switch: return open_switch(position, mark, comment);
        case Role::closes_loop:
            if (site.flow == Flow::branch)
                return listing_.close(fmt::format("}} while (at({:#x}), {});", site.address, condition(true)), comment);
            listing_.add(mark, comment);
            return listing_.close();
        case Role::breaks: return listing_.add(mark + if_taken("break;"), comment);
        case Role::continues: return listing_.add(mark + if_taken("continue;"), comment);
        case Role::opens_else:
        case Role::falls_through: return listing_.add(mark, comment);
        }
    }

    void go_on_from(const Site& site) {
        if (site.continues && site.after() != next_) listing_.add(transfers_.go_to(site.after()));
    }

    // Targets in other functions are found by the machine.
    void open_switch(const Position& position, const std::string& mark, const Listing::Comment& comment) {
        const Site& jump = *position.site;
        const std::string target = near_target(jump, OperandText(jump, facts_.names));
        text_.note_if_open(jump);
        listing_.open(fmt::format("{}switch ({}) {{", mark, target), comment);
        listing_.add_case(fmt::format("default: return cpu.jump({});", target));
        for (const Address each : jump.targets) {
            const bool has_label = std::ranges::any_of(positions_, [&](const Position& other) {
                return other.site->address == each && other.case_of == jump.address;
            });
            if (has_label || !facts_.function.body.contains(each)) continue;
            const std::string way = position.breaking_targets.contains(each) ? "break;" : transfers_.go_to(each);
            listing_.add_case(fmt::format("case {:#x}: {}", each, way), {indexes_of(facts_.image, jump, each)});
        }
    }

    void add_forms(const Site& site) {
        listing_.add(fmt::format("at({:#x});", site.address),
                     {site.instruction->text() + " (its opcode is patched at run time)", facts_.note(site.address)});
        for (const Site* form : site.forms()) {
            const std::string head = fmt::format("if ({}) {{", form_condition(*form));
            form == &site ? listing_.open(head) : listing_.close("} else " + head);
            const std::string statement = text_.statement(*form);
            listing_.add(statement.empty() ? " " : statement, {text_.disassembly(*form)});
            go_on_from(*form);
        }
        listing_.close("} else {");
        listing_.add(fmt::format("stop(Reason::unknown_variant, {:#x});", site.address));
        listing_.close();
    }

    const FunctionFacts& facts_;
    const Part& part_;
    std::vector<Position> positions_;
    Transfers transfers_;
    InstructionText text_;
    Listing listing_;
    std::optional<Address> next_; // the instruction whose text follows
    bool runs_on_ = false;        // Control can run from the text so far into a case label.
};

} // namespace

std::string part_text(const FunctionFacts& facts, const Part& part, std::vector<Trap>& traps) {
    return PartWriter(facts, part, traps).write();
}

} // namespace podlift::lifter
