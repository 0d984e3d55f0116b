#include "lifter/emit/heading.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "lifter/analysis/signatures.hpp"

namespace podlift::lifter {
namespace {

// A long list of stack arguments would not fit on the line.
constexpr std::size_t most_listed = 16;

std::string list_of(std::vector<std::string> items) {
    if (items.size() > most_listed) *items.erase(items.begin() + most_listed - 1, items.end() - 2) = "...";
    return items.empty() ? "nothing" : fmt::format("{}", fmt::join(items, ", "));
}

std::string places_of(const std::vector<Parameter>& parameters, bool has_real_names) {
    std::vector<std::string> places;
    for (const Parameter& each : parameters) {
        const bool is_named = has_real_names && !each.name.empty();
        places.push_back(is_named ? fmt::format("{} in {}", each.name, to_text(each.place)) : to_text(each.place));
    }
    return list_of(places);
}

} // namespace

std::string heading_of(const Function& function, const Interface& interface, const std::optional<Script>& listed) {
    const Signature signature = listed ? parse_signature(*listed) : propose_signature(interface, function.x87_depth);
    std::string results = function.returns ? places_of(signature.results, listed.has_value()) : "never";
    if (interface.pops.size() == 1 && *interface.pops.begin() != 0)
        results += fmt::format(", and pops {} bytes", *interface.pops.begin());
    const std::string clobbers =
        function.returns ? fmt::format("// Clobbers: {}\n", list_of(location_names(clobbered(interface, signature))))
                         : "";
    return fmt::format(
        "// Takes:    {}\n// Returns:  {}\n{}{}", places_of(signature.arguments, listed.has_value()), results, clobbers,
        interface.is_complete ? "" : "// Not all of its code could be followed, so there may be more.\n");
}

} // namespace podlift::lifter
