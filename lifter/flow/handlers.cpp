#include "lifter/flow/handlers.hpp"

#include <algorithm>

#include "lifter/image/dispatcher.hpp"

namespace podlift::lifter {
namespace {

// Watcom's code reaches fs:[0] through a register that it has cleared.
bool writes_chain(const Site& site) {
    return site.instruction && std::ranges::any_of(site.instruction->visible(), [](const Operand& operand) {
               return operand.is_written && operand.memory.segment == reg::fs && operand.memory.displacement == 0;
           });
}

std::optional<Address> code_address_taken(const Image& image, const Program& program, const Site& site) {
    if (!site.instruction || site.instruction->visible().empty()) return std::nullopt;
    const Kind kind = site.instruction->kind;
    const Operand& source = site.instruction->visible().back();
    const bool is_taken = kind == Kind::lea ? source.memory.is_fixed()
                                            : source.is_immediate() && (kind == Kind::push || kind == Kind::mov);
    const Address address = kind == Kind::lea ? source.memory.displacement : source.value;
    const bool is_label = program.sites.contains(address) && !program.functions.contains(address);
    return is_taken && image.in_code_section(address) && !is_label ? std::optional(address) : std::nullopt;
}

} // namespace

HandlerUse find_handler_use(const Image& image, const Program& program) {
    HandlerUse use;
    if (!has_dispatcher(image)) return use;
    bool is_left_installed = false;
    for (const auto& [entry, function] : program.functions) {
        const auto stores = std::ranges::count_if(
            function.body, [&](Address address) { return writes_chain(program.sites.at(address)); });
        if (stores == 0) continue;
        is_left_installed |= stores == 1;
        use.functions.merge(program.call_tree(entry));
        for (const Address address : function.body) {
            if (const auto taken = code_address_taken(image, program, program.sites.at(address)))
                use.handlers.insert(*taken);
        }
    }
    if (use.handlers.empty()) return {};
    for (const auto& [entry, function] : program.functions) {
        if (is_left_installed) use.functions.insert(entry);
    }
    return use;
}

} // namespace podlift::lifter
