#include "harness/tools/fuzz/spelled_out.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "harness/subject/port/port_flags.hpp"
#include "lifter/emit/instruction_text.hpp"

namespace podlift::harness {
namespace {

std::string bare(std::string text) {
    std::erase_if(text, [](u8 letter) { return std::isspace(letter) != 0; });
    return text;
}

std::string first_line_of_code(const std::string& text) {
    return bare(text.substr(0, std::min(text.find("//"), text.find('\n'))));
}

} // namespace

SpelledOut::SpelledOut(const Subject& subject, const SourceIndex& index, const std::set<Address>& functions,
                       const std::set<Address>& reached)
    : subject_(subject),
      index_(index),
      names_(subject.image(), subject.program(), subject.named(), subject.manifest().globals) {
    for (const Address entry : functions) {
        const lifter::Function& function = subject.program().functions.at(entry);
        if (is_spelled_out(function, reached)) continue;
        for (const Address address : function.body) statements_.erase(address);
    }
}

bool SpelledOut::is_spelled_out(const lifter::Function& function, const std::set<Address>& reached) {
    lifter::FlagPlan::Uses all_flags;
    for (const Address address : function.body) all_flags[address] = {};
    const lifter::FunctionFacts facts{subject_.image(), subject_.program(), names_, function, all_flags};
    const lifter::Part whole{{function.entry}, function.body};
    lifter::Transfers transfers(facts, whole);
    std::vector<lifter::Trap> traps;
    lifter::InstructionText text(facts, transfers, traps);
    const PortFlags flags(subject_.flag_uses(), index_);

    for (const Address address : function.body) {
        const lifter::Site& site = subject_.program().sites.at(address);
        const std::string statement = fmt::format("at({:#x}); {}", address, text.statement(site));
        statements_[address] = bare(statement);
        // A condition that is spelled out needs the flags of the statements before it.
        if (flags.dropped_at(site) != 0) return false;
        const auto is_reached = [&](Address each) { return reached.contains(each) || !function.body.contains(each); };
        if (is_reached(address) && std::ranges::all_of(site.successors(), is_reached)) continue;
        const SourceLine* const line = index_.find(address, function.entry);
        if (line == nullptr || first_line_of_code(line->text) != first_line_of_code(statement)) return false;
    }
    return true;
}

bool SpelledOut::excuses(const edits::Change& change, const std::string& line) const {
    if (change.own_text.empty() || bare(line).find(bare(change.own_text)) == std::string::npos) return false;
    // This is what PODLIFT_FAST_X87 comes to when the stack does not fit.
    if (!change.address)
        return bare(line).ends_with("_with<x87::Reference>(machine);") && line.find(';') + 1 == line.size();
    const auto statement = statements_.find(*change.address);
    if (statement == statements_.end()) return false;
    if (change.kind == edits::Change::Kind::lost) return true;
    const auto successors = subject_.program().sites.at(*change.address).successors();
    const auto is_a_successor = [&](Address target) { return std::ranges::count(successors, target) != 0; };
    return statement->second.find(bare(line)) != std::string::npos &&
           std::ranges::all_of(change.leads_to, is_a_successor);
}

} // namespace podlift::harness
