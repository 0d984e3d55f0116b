#include "lifter/analysis/references.hpp"

#include <algorithm>

#include "lifter/flow/code_references.hpp"
#include "lifter/flow/site_reader.hpp"

namespace podlift::lifter {
namespace {

constexpr std::size_t max_writers = 8;
constexpr int entries_to_try = 8;
// A loop that counts before it stores has a displacement just below its table.
constexpr u32 reach_below = 8;

// The instruction that holds the dword at `place`, among the code that an entry before it reaches without a call.
std::optional<std::pair<Address, Operation>> find_owner(const Image& image, const std::set<Address>& entries,
                                                        Address place) {
    auto entry = entries.upper_bound(place);
    for (int tries = 0; tries < entries_to_try && entry != entries.begin(); ++tries) {
        std::set<Address> seen;
        for (std::vector<Address> work{*--entry}; !work.empty() && seen.size() < 20'000;) {
            const Site site = read_site(image, work.back());
            work.pop_back();
            if (!site.instruction || !seen.insert(site.address).second) continue;
            if (site.address < place && place + 4 <= site.instruction->next())
                return std::pair(*entry, *site.instruction);
            if (site.continues || site.flow == Flow::call) work.push_back(site.instruction->next());
            if (site.flow != Flow::call) work.insert(work.end(), site.targets.begin(), site.targets.end());
        }
    }
    return std::nullopt;
}

std::optional<Writer> as_writer(const Operation& instruction, Address place, bool is_below) {
    const bool is_displacement = instruction.encoding.displacement.bits == 32 &&
                                 instruction.address + instruction.encoding.displacement.offset == place;
    const Kind kind = instruction.kind;
    for (const Operand& operand : instruction.visible()) {
        if (!operand.is_memory() || !is_displacement || !operand.is_written) continue;
        const bool is_indexed = !operand.memory.is_fixed();
        if (is_indexed || !is_below) return Writer{instruction.address, true};
    }
    const bool takes_address =
        is_displacement ? kind == Kind::lea : kind == Kind::mov || kind == Kind::push || kind == Kind::add;
    return takes_address && !is_below ? std::optional(Writer{instruction.address, false}) : std::nullopt;
}

} // namespace

Globals globals_of(const Image& image, const Program& program, const std::set<Address>& instructions) {
    Globals globals;
    for (const Address address : instructions) {
        for (const Operand& operand : program.sites.at(address).instruction->visible()) {
            const auto place = operand.memory.displacement;
            if (!operand.is_memory() || image.bytes_at(place).empty()) continue;
            if (operand.is_read) globals.read.insert(place);
            if (operand.is_written) globals.written.insert(place);
        }
    }
    return globals;
}

std::vector<Writer> find_writers(const Image& image, const std::set<Address>& listed, Address first, Address last) {
    constexpr u8 call_opcode = 0xe8;
    std::set<Address> entries = listed;
    std::vector<std::pair<Address, bool>> places;
    for_each_dword_of_code(image, [&](Address place, u32 value) {
        if (image.bytes_at(place - 1)[0] == call_opcode && image.in_code_section(place + 4 + value))
            entries.insert(place + 4 + value);
        if (value - (first - reach_below) <= last - (first - reach_below) && places.size() < 1000)
            places.emplace_back(place, value < first);
    });

    std::vector<Writer> writers;
    for (const auto& [place, is_below] : places) {
        std::optional<Writer> writer;
        if (const auto owner = find_owner(image, entries, place)) {
            writer = as_writer(owner->second, place, is_below);
            if (writer) writer->routine = owner->first;
        } else {
            // Code that no known entry reaches: any decoding that makes it a store will do.
            for (Address start = place - 1; start != place - 5; --start) {
                const auto instruction = decode(image.bytes_at(start), start);
                const auto candidate = instruction ? as_writer(*instruction, place, is_below) : std::nullopt;
                if (candidate && candidate->stores && !writer) writer = candidate;
            }
        }
        const auto is_known = [&](const Writer& other) {
            return other.routine && other.routine == writer->routine && other.stores >= writer->stores;
        };
        if (writer && std::ranges::none_of(writers, is_known)) writers.push_back(*writer);
    }
    std::ranges::stable_sort(writers, std::greater(), &Writer::stores);
    writers.resize(std::min(writers.size(), max_writers));
    return writers;
}

} // namespace podlift::lifter
