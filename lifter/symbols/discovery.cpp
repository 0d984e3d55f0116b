#include "lifter/symbols/discovery.hpp"

#include <algorithm>
#include <iterator>
#include <set>

#include <fmt/format.h>

#include "lifter/flow/image_memory.hpp"
#include "lifter/flow/site_reader.hpp"
#include "lifter/match/survey.hpp"

namespace podlift::lifter {
namespace {

// Data soon reads as an instruction that no program has, or as a jump out of the code.
bool reads_as_code(const Image& image, Address entry) {
    constexpr std::size_t instructions_tried = 100;
    std::set<Address> seen{entry};
    for (std::vector<Address> work{entry}; !work.empty() && seen.size() < instructions_tried;) {
        const Site site = read_site(image, work.back());
        work.pop_back();
        if (!site.instruction || !image.in_code_section(site.address) || image.read(site.address, 2) == Bytes(2))
            return false;
        const Operation& instruction = *site.instruction;
        const bool is_rare = instruction.restriction() == Restriction::privileged || instruction.is_far ||
                             instruction.kind == Kind::arpl || instruction.kind == Kind::bound;
        if (site.flow == Flow::stop && site.address == entry) return false;
        if (is_rare && instruction.kind != Kind::hlt) return false;
        if (!std::ranges::all_of(site.targets, [&](Address target) { return image.in_code_section(target); }))
            return false;
        for (const Address next : site.successors()) {
            if (seen.insert(next).second) work.push_back(next);
        }
    }
    return true;
}

} // namespace

std::vector<Address> discover_routines(const Image& image) {
    match::Code code(image, image);
    const match::Survey found = match::survey(code);
    std::vector<Address> entries(found.entries.begin(), found.entries.end());
    std::erase_if(entries, [&](Address entry) {
        return is_in_plt(image, entry) ||
               (entry != image.entry && !found.called.contains(entry) && !reads_as_code(image, entry));
    });
    std::ranges::sort(entries);
    return entries;
}

void add_discovered_routines(const Image& image, std::vector<Symbol>& symbols) {
    std::set<Address> named;
    for (const Symbol& symbol : symbols) named.insert(symbol.address);
    for (const Address entry : discover_routines(image)) {
        if (!named.contains(entry)) symbols.push_back({fmt::format("sub_{:x}", entry), entry, true, true});
    }
}

std::vector<Symbol> take_labels(const Image& image, std::vector<Symbol>& symbols) {
    const auto is_local_code = [](const Symbol& symbol) { return symbol.code && !symbol.exported; };
    if (std::ranges::none_of(symbols, is_local_code)) return {};
    const std::vector<Address> entries = discover_routines(image);
    const auto is_label = [&](const Symbol& symbol) {
        return is_local_code(symbol) && !std::ranges::binary_search(entries, symbol.address);
    };
    std::vector<Symbol> labels;
    std::ranges::copy_if(symbols, std::back_inserter(labels), is_label);
    std::erase_if(symbols, is_label);
    return labels;
}

} // namespace podlift::lifter
